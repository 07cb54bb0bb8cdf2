package eval

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/lazy"
)

// The bounds of a small fix. They count only Go files that are not tests.
const (
	maxFixFiles = 3
	maxFixLines = 60
)

// dropped is why a commit makes no case.
type dropped string

func (d dropped) Error() string { return string(d) }

const (
	noParent      dropped = "there is no parent commit"
	noTests       dropped = "no Go test changes"
	noCode        dropped = "no Go code changes besides tests"
	onlyAdds      dropped = "no existing declaration changes"
	unreadable    dropped = "the files do not fit in a case"
	doesNotBuild  dropped = "the tests do not build or pass vet without the fix"
	failsWithFix  dropped = "the suite fails with the fix"
	passesWithBug dropped = "the tests pass without the fix"
)

var tooLarge = dropped(fmt.Sprintf("over %d files or %d lines of Go code change", maxFixFiles, maxFixLines))

// role is what a file is to a case.
type role int

const (
	// roleOther goes back with the fix, since a changelog or a manual could give the fix away.
	roleOther role = iota
	roleCode
	roleTest
	// roleFixture is data that tests read.
	roleFixture
	roleDependency
)

var fixtureFolder = lazy.Regexp(`(?i)(^|[/_.-])(test(s|data|files|cases)?|fixtures?|goldens?|snapshots?)[/_.-]`)

func roleOf(name string) role {
	dir, base := path.Split(name)
	folders := strings.Split(dir, "/")
	switch {
	case slices.Contains(folders, "testdata"):
		return roleFixture
	case slices.Contains(folders, "vendor"), slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, base):
		return roleDependency
	case strings.HasSuffix(base, "_test.go"):
		return roleTest
	case strings.HasSuffix(base, ".go"):
		return roleCode
	case fixtureFolder().MatchString(dir):
		return roleFixture
	}
	return roleOther
}

// isCode reports whether a slash-separated path is a repository's own Go code, and no test.
func isCode(name string) bool { return roleOf(name) == roleCode }

// split is a commit's changes, sorted into the fix and what stays.
type split struct {
	// fix has all paths that are taken back, and code those of them that are Go code.
	fix, code []string
	// packages are the folders of the changed tests and code.
	packages []string
}

// splitChanges drops a commit that is no small change of code with tests.
func splitChanges(changes []gitops.Change) (split, error) {
	var s split
	var tests, lines int
	for _, change := range changes {
		role := roleOf(change.Path)
		if role == roleCode || role == roleOther {
			s.fix = append(s.fix, change.Path)
		}
		if role == roleCode {
			s.code = append(s.code, change.Path)
			lines += change.Added + change.Deleted
		}
		changedTest := role == roleTest && change.Status != "deleted"
		if changedTest {
			tests++
		}
		if dir := path.Dir(change.Path); (changedTest || role == roleCode && change.Status == "modified") && !slices.Contains(s.packages, dir) {
			s.packages = append(s.packages, dir)
		}
	}
	switch {
	case tests == 0:
		return s, noTests
	case len(s.code) == 0:
		return s, noCode
	case len(s.code) > maxFixFiles || lines > maxFixLines:
		return s, tooLarge
	}
	return s, nil
}

// candidate is a case that has yet to be tried in the sandbox.
type candidate struct {
	Case
	packages []string
}

// takeBack makes a case of a commit without its fix. It runs nothing of the repository.
func (p project) takeBack(ctx context.Context, c logEntry) (candidate, error) {
	switch {
	case c.parentTree == "":
		return candidate{}, noParent
	case !c.touchesTests:
		return candidate{}, noTests
	}
	changes, err := p.repo.Changes(c.parentTree, c.tree)
	if err != nil {
		return candidate{}, err
	}
	s, err := splitChanges(changes)
	if err != nil {
		return candidate{}, err
	}
	if len(changed(p.declarations(c.parentTree, s.code), p.declarations(c.tree, s.code))) == 0 {
		return candidate{}, onlyAdds
	}
	buggy, err := p.repo.Graft(c.tree, c.parentTree, s.fix)
	if err != nil {
		return candidate{}, unreadable
	}
	files, err := p.files(buggy)
	if err != nil {
		return candidate{}, unreadable
	}
	patch, err := p.repo.Patch(ctx, buggy, c.tree)
	if err != nil {
		return candidate{}, err
	}
	return candidate{fixCase(p.caseName(c), files, patch), s.packages}, nil
}

// declarations skips the paths that the tree lacks.
func (p project) declarations(treeHash string, paths []string) (found []Declaration) {
	fsys, err := p.repo.FS(treeHash)
	if err != nil {
		return nil
	}
	for _, name := range paths {
		if source, err := fs.ReadFile(fsys, name); err == nil {
			found = append(found, declarations(source)...)
		}
	}
	return found
}

// files returns a tree's files, with a go.mod if it is older than modules.
func (p project) files(treeHash string) (tree, error) {
	fsys, err := p.repo.FS(treeHash)
	if err != nil {
		return nil, err
	}
	files := tree{}
	if err := files.addFolder(fsys, "."); err != nil {
		return nil, err
	}
	if len(files.modules()) == 0 {
		maps.Copy(files, p.module)
	}
	return files, nil
}
