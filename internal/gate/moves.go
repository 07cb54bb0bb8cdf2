package gate

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testtext"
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

// counterpart returns what became of a base file: itself, or the added file that it was moved to.
func (t *trial) counterpart(c gitops.Change) (name string, ok bool) {
	if c.Status != "deleted" {
		return c.Path, true
	}
	if _, ok := t.movedTo[c.Path]; !ok {
		t.movedTo[c.Path] = t.mostLike(c)
	}
	return t.movedTo[c.Path], t.movedTo[c.Path] != ""
}

// maxCompared bounds the added files whose lines are compared with those of a deleted one.
const maxCompared = 50

// mostLike returns the added file with a deleted one's content, or else its name, or else most of its code; "" if there is none.
func (t *trial) mostLike(c gitops.Change) (name string) {
	old, role := t.base.Read(c.Path), t.roleOf(c)
	var others []string
	for _, other := range t.changes {
		switch {
		case other.Status != "added" || t.roleOf(other) != role:
		case other.Size == int64(len(old)) && bytes.Equal(t.result.Read(other.Path), old):
			return other.Path
		case path.Base(other.Path) == path.Base(c.Path):
			name = other.Path
		case IsSource(c.Path) && path.Ext(other.Path) == path.Ext(c.Path) && len(others) < maxCompared:
			others = append(others, other.Path)
		}
	}
	if name != "" {
		return name
	}
	lines, best := testtext.Lines(string(old)), 0.5
	for _, other := range others {
		if likeness := testtext.Likeness(lines, testtext.Lines(string(t.result.Read(other)))); likeness >= best {
			name, best = other, likeness
		}
	}
	return name
}

// renames returns the names that the change replaced in the code under test, those of its files included.
func (t *trial) renames() testtext.Renames {
	if t.renamed != nil {
		return t.renamed
	}
	t.renamed = testtext.Renames{}
	stem := func(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
	for _, c := range t.changed(product) {
		if name, ok := t.counterpart(c); ok && c.Status != "added" && IsSource(name) && !known.IsVendored(name) {
			t.renamed.Learn(nil, stem(c.Path), stem(name))
			t.renamed.Learn(syntaxOf(name), string(t.base.Read(c.Path)), string(t.result.Read(name)))
		}
	}
	return t.renamed
}

func syntaxOf(name string) *testtext.Syntax {
	if idioms := known.LanguageOf(name).Idioms; idioms != nil {
		return idioms.Syntax
	}
	return nil
}

// repointed returns the base's versions of these test files that use code which has moved
// or has a new name, made to follow it. All else in them stays the base's.
func (t *trial) repointed(changes []gitops.Change) map[string]string {
	tests := map[string]string{}
	for _, c := range changes {
		if t.roleOf(c) != otherTest {
			continue
		}
		language, old := known.LanguageOf(c.Path), string(t.base.Read(c.Path))
		text := old
		if language.FollowImports != nil {
			text = language.FollowImports(c.Path, text, t.moved)
		}
		if name, ok := t.counterpart(c); ok {
			text = t.renames().Follow(syntaxOf(name), text, string(t.result.Read(name)))
		}
		if text != old {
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
