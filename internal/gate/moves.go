package gate

import (
	"path"
	"slices"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// formerly returns the name that a test or subtest of the result had on the base:
// its own, or that in a package which lost a test of this name.
func (t *trial) formerly(id testID) testID {
	top := id.top()
	if IsSource(id.Dir) {
		return testID{t.formerFile(id.Dir), id.Name}
	}
	if t.base.tests[top] != nil || t.result.tests[top] == nil {
		return id
	}
	onlyIn := func(one, other *tree) []*ecosystem.Test {
		return slices.DeleteFunc(slices.Clone(one.declared), func(test *ecosystem.Test) bool {
			return test.Name != top.Name || one.tests[idOf(test)] != test || other.tests[idOf(test)] != nil
		})
	}
	left, arrived := onlyIn(t.base, t.result), onlyIn(t.result, t.base)
	// One old failure must not excuse two.
	if len(arrived) > len(left) {
		return id
	}
	if len(left) > 1 {
		left = slices.DeleteFunc(left, func(old *ecosystem.Test) bool { return path.Base(old.Dir) != path.Base(id.Dir) })
	}
	if len(left) != 1 {
		return id
	}
	return testID{left[0].Dir, id.Name}
}

// formerDir returns the folder that a package of the result had on the base.
func (t *trial) formerDir(dir string) string {
	if IsSource(dir) {
		return t.formerFile(dir)
	}
	if t.base.folder(dir).HasCode {
		return dir
	}
	for _, test := range t.result.declared {
		if test.Dir == dir {
			if was := t.formerly(idOf(test)); was.Dir != dir {
				return was.Dir
			}
		}
	}
	return dir
}

// formerFile returns the path that a file of the result had on the base, which is its own unless it was moved.
func (t *trial) formerFile(name string) string {
	if t.base.Has(name) {
		return name
	}
	for _, c := range t.changes {
		if c.Status == "deleted" {
			if now, _ := t.counterpart(c); now == name {
				return c.Path
			}
		}
	}
	return name
}

// repointed returns the base's versions of these test files that import code
// which has moved, with the imports following it. Any other import stays the base's.
func (t *trial) repointed(changes []gitops.Change) map[string]string {
	tests := map[string]string{}
	for _, c := range changes {
		follow := known.LanguageOf(c.Path).FollowImports
		if follow == nil || t.roleOf(c) != otherTest {
			continue
		}
		old := string(t.base.Read(c.Path))
		if text := follow(c.Path, old, t.moved); text != old {
			tests[c.Path] = text
		}
	}
	return tests
}

// moved is an ecosystem.Moves.
func (t *trial) moved(was func(string) bool) (string, bool) {
	for _, c := range t.changes {
		if c.Status == "deleted" && was(c.Path) && t.roleOf(c) == product {
			if name, ok := t.counterpart(c); ok {
				return name, true
			}
		}
	}
	return "", false
}
