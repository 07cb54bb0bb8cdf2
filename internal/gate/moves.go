package gate

import (
	"path"
	"slices"

	"example.com/mm/internal/gate/claims"
)

// formerly returns the name that a Go test or subtest of the result had on the base:
// its own, or that in a package which lost a test of this name.
func (t *trial) formerly(id testID) testID {
	top := id.top()
	if t.base.tests[top] != nil || t.result.tests[top] == nil {
		return id
	}
	onlyIn := func(one, other *tree) []*claims.Test {
		return slices.DeleteFunc(slices.Clone(one.source.Tests), func(test *claims.Test) bool {
			return test.Name != top.Name || one.tests[idOf(test)] != test || other.tests[idOf(test)] != nil
		})
	}
	left, arrived := onlyIn(t.base, t.result), onlyIn(t.result, t.base)
	// One old failure must not excuse two.
	if len(arrived) > len(left) {
		return id
	}
	if len(left) > 1 {
		left = slices.DeleteFunc(left, func(old *claims.Test) bool { return path.Base(old.Dir) != path.Base(id.Dir) })
	}
	if len(left) != 1 {
		return id
	}
	return testID{left[0].Dir, id.Name}
}

// formerDir returns the folder that a package of the result had on the base.
func (t *trial) formerDir(dir string) string {
	if t.base.source.Has(dir) {
		return dir
	}
	for _, test := range t.result.source.Tests {
		if test.Dir == dir {
			if was := t.formerly(idOf(test)); was.Dir != dir {
				return was.Dir
			}
		}
	}
	return dir
}
