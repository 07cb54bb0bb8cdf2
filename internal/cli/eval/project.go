package eval

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/lazy"
)

// project is a repository whose history is read.
type project struct {
	repo *gitops.Repo
	// name starts the names of its cases.
	name string
	// module is the go.mod and go.sum for the commits that have none.
	module tree
}

// logEntry is a commit that is no merge.
type logEntry struct {
	hash, tree string
	// parentTree is empty for the first commit, and at the edge of a shallow clone.
	parentTree   string
	touchesTests bool
}

func (p project) caseName(c logEntry) string { return p.name + "-" + c.hash[:7] }

var notInName = lazy.Regexp(`[^A-Za-z0-9_.-]+`)

// describe names a project after the module at its tip, since a folder may be called anything, or else after its address.
func describe(tip fs.FS, address string) (name string, moduleFiles tree) {
	clean := func(p string) string {
		return cmp.Or(strings.Trim(notInName().ReplaceAllString(path.Base(p), "-"), ".-"), "repo")
	}
	text, _ := fs.ReadFile(tip, "go.mod") // none is as good as one that does not parse
	mod, err := modfile.Parse("go.mod", text, nil)
	if err != nil || mod.Module == nil {
		name = clean(strings.TrimSuffix(strings.TrimSuffix(address, ".git"), "/"))
		modulePath := address
		if module.CheckPath(modulePath) != nil {
			modulePath = "example.com/" + name
		}
		return name, tree{"go.mod": {[]byte("module " + modulePath + "\n\ngo 1.16\n"), 0o644}}
	}
	// Before modules, a package imported its neighbours without a suffix such as /v2.
	modulePath := mod.Module.Mod.Path
	if prefix, major, _ := module.SplitPathVersion(modulePath); strings.HasPrefix(major, "/") && mod.AddModuleStmt(prefix) == nil {
		modulePath, text = prefix, modfile.Format(mod.Syntax)
	}
	moduleFiles = tree{"go.mod": {text, 0o644}}
	if sums, err := fs.ReadFile(tip, "go.sum"); err == nil {
		moduleFiles["go.sum"] = file{sums, 0o644}
	}
	return clean(modulePath), moduleFiles
}

// log lists the commits that are no merges, newest first. It uses dir, which must not exist.
func (p project) log(ctx context.Context, dir string) ([]logEntry, error) {
	if p.repo.Base().Commit == "" {
		return nil, nil
	}
	// A checkout of no files still has the history.
	checkout, err := p.repo.Checkout(ctx, dir, gitops.EmptyTree)
	if err != nil {
		return nil, err
	}
	defer checkout.Close()
	all, err := git(ctx, dir, "log", "--format=%H %T %P", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	withTests, err := git(ctx, dir, "rev-list", "--no-merges", "--full-history", "HEAD", "--", "*_test.go")
	if err != nil {
		return nil, err
	}
	touchesTests, trees := map[string]bool{}, map[string]string{}
	for hash := range strings.FieldsSeq(withTests) {
		touchesTests[hash] = true
	}
	for line := range strings.Lines(all) {
		fields := strings.Fields(line)
		trees[fields[0]] = fields[1]
	}
	var entries []logEntry
	for line := range strings.Lines(all) {
		fields := strings.Fields(line)
		if parents := fields[2:]; len(parents) <= 1 {
			entries = append(entries, logEntry{fields[0], fields[1], trees[strings.Join(parents, "")], touchesTests[fields[0]]})
		}
	}
	return entries, nil
}
