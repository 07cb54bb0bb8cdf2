package gate

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// tree is a git tree, with its projects read.
type tree struct {
	*ecosystem.Tree
	hash     string
	projects []ecosystem.Projects
	scripted []ecosystem.Scripted
	parsed   []ecosystem.Parsed
	// declared are the tests in the parsed code, and tests has the one that counts for each name.
	declared []*ecosystem.Test
	tests    map[testID]*ecosystem.Test
}

// testID names a test by its package's folder, which outlasts a module's renaming.
type testID struct{ Dir, Name string }

func idOf(t *ecosystem.Test) testID { return testID{t.Dir, t.Name} }

func (id testID) top() testID {
	name, _, _ := strings.Cut(id.Name, "/")
	return testID{id.Dir, name}
}

// where names a suite in a sentence.
func where(dir string) string {
	if IsSource(dir) {
		return dir
	}
	if dir == "." {
		return "the root package"
	}
	return "package " + dir
}

func readTree(repo *gitops.Repo, hash string) (*tree, error) {
	files, err := repo.FS(hash)
	if err != nil {
		return nil, err
	}
	t, err := loadTree(files)
	if err != nil {
		return nil, fmt.Errorf("read tree %s: %w", hash, err)
	}
	t.hash = hash
	return t, nil
}

func loadTree(files fs.FS) (*tree, error) {
	listed, err := ecosystem.ListTree(files)
	if err != nil {
		return nil, err
	}
	t := &tree{Tree: listed, tests: map[testID]*ecosystem.Test{}}
	for _, e := range known.All {
		t.projects = append(t.projects, e.Read(listed))
	}
	t.scripted, t.parsed = ecosystem.Those[ecosystem.Scripted](t.projects), ecosystem.Those[ecosystem.Parsed](t.projects)
	for _, p := range t.parsed {
		t.declared = append(t.declared, p.Tests()...)
	}
	for _, test := range t.declared {
		// Of versions for several systems, the one for this system counts.
		if t.tests[idOf(test)] == nil || test.Built {
			t.tests[idOf(test)] = test
		}
	}
	return t, nil
}

// dirOf returns the folder of a suite, or its name if it is not the tree's.
func (t *tree) dirOf(suite string) string {
	for _, p := range ecosystem.Those[ecosystem.Reporting](t.projects) {
		if dir, own := p.DirOf(suite); own {
			return dir
		}
	}
	return suite
}

// folder returns what a folder is to the first parsed language that knows it.
func (t *tree) folder(dir string) (f ecosystem.Folder) {
	for _, p := range t.parsed {
		f = cmp.Or(f, p.Folder(dir))
	}
	return f
}

func (t *tree) isFixture(name string, byFolder bool) bool {
	return slices.ContainsFunc(t.parsed, func(p ecosystem.Parsed) bool { return p.Fixture(name, byFolder) })
}
