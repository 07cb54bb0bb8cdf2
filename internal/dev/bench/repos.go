package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
)

// files maps paths to contents.
type files map[string]string

// repo is a bare repository, and a checkout of it that no measured work touches.
type repo struct{ url, checkout string }

// newRepo commits the files on the branch main.
func (r *rig) newRepo(ctx context.Context, content files) (repo, error) {
	tree := fstest.MapFS{}
	for name, text := range content {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return r.newRepoOf(ctx, tree)
}

func (r *rig) newRepoOf(ctx context.Context, tree fs.FS) (repo, error) {
	dir, err := r.folder("repo")
	if err == nil {
		err = os.CopyFS(filepath.Join(dir, "checkout"), tree)
	}
	if err != nil {
		return repo{}, err
	}
	_, err = r.shell(ctx, dir, `git init -q --bare -b main remote.git; cd checkout; git init -q -b main
		git add -A; git -c gc.auto=0 commit -qm 'Start the project'; git push -q ../remote.git main`)
	return repoIn(dir), err
}

// given copies the repository that the user has named for a row. Its name is "" if there is none.
func (r *rig) given(ctx context.Context, row string) (in repo, name string, err error) {
	source := r.repoFor(row)
	if source == "" {
		return in, "", nil
	}
	in, err = r.copyRepo(ctx, source)
	return in, strings.TrimSuffix(filepath.Base(source), ".git"), err
}

// givenOr makes a repository of these files if the user gave none.
func (r *rig) givenOr(ctx context.Context, row string, generated files) (in repo, name string, err error) {
	if r.repoFor(row) != "" {
		return r.given(ctx, row)
	}
	in, err = r.newRepo(ctx, generated)
	return in, "a generated repository", err
}

// copyRepo copies the user's repository, so that nothing is pushed to it.
func (r *rig) copyRepo(ctx context.Context, source string) (repo, error) {
	dir, err := r.folder("repo")
	if err != nil {
		return repo{}, err
	}
	// Reaching it may take the user's own git settings.
	clone := r.command(ctx, "", "git", "clone", "-q", "--bare", "--single-branch", "--no-local", "--", source, filepath.Join(dir, "remote.git"))
	clone.Env = nil
	if _, err := output(clone); err != nil {
		return repo{}, err
	}
	_, err = r.shell(ctx, dir, "git clone -q remote.git checkout")
	return repoIn(dir), err
}

func repoIn(dir string) repo {
	return repo{url: "file://" + filepath.Join(dir, "remote.git"), checkout: filepath.Join(dir, "checkout")}
}

// newModulePath is one that no cache knows. Repositories with the same tree would share the results of their base.
func newModulePath() string { return "example.com/" + strings.ToLower(rand.Text()) }

func tinyModule() files {
	return files{
		"go.mod": "module " + newModulePath() + "\n\ngo 1.26\n",
		"sum.go": "package tiny\n\nfunc Sum(a, b int) int { return a + b }\n",
		"sum_test.go": "package tiny\n\nimport \"testing\"\n\n" +
			"func TestSum(t *testing.T) {\n\tif got := Sum(2, 3); got != 5 {\n\t\tt.Fatalf(\"got %d\", got)\n\t}\n}\n",
	}
}

// wideModule has packages of 400 lines, each with a test. Their imports form a binary tree.
func wideModule(packages int) files {
	const functions = 40
	module := newModulePath()
	content := files{"go.mod": "module " + module + "\n\ngo 1.26\n"}
	for p := range packages {
		name, imports, seed := fmt.Sprintf("p%02d", p), "", "1"
		if p > 0 {
			parent := fmt.Sprintf("p%02d", (p-1)/2)
			imports, seed = "\n\n\t\""+module+"/"+parent+"\"", "len("+parent+`.Line0("a", 1))`
		}
		source := fmt.Sprintf("package %s\n\nimport (\n\t\"fmt\"\n\t\"strings\"%s\n)\n\nvar seed = %s\n", name, imports, seed)
		for f := range functions {
			source += fmt.Sprintf(wideFunction, f, p)
		}
		content[name+"/lines.go"], content[name+"/lines_test.go"] = source, fmt.Sprintf(wideTest, name)
	}
	return content
}

const wideFunction = `
func Line%[1]d(word string, times int) string {
	var parts []string
	for i := range times {
		if (i+seed)%%2 == 0 || times < 3 {
			parts = append(parts, fmt.Sprintf("%%s-%%d", word, i+%[1]d*%[2]d))
		}
	}
	return strings.Join(parts, " ")
}
`

const wideTest = `package %s

import "testing"

func TestLine(t *testing.T) {
	if got := Line0("a", 2); got != "a-0 a-1" {
		t.Fatalf("got %%q", got)
	}
}
`

// manyFiles is the tiny module beside 10,000 files of about 4 KB, twenty to a folder.
func manyFiles() files {
	random := mathrand.New(mathrand.NewPCG(1, 1))
	content := files{}
	for i := range 10_000 {
		var text strings.Builder
		for range 80 {
			fmt.Fprintf(&text, "the value of setting %d is %d by default\n", random.IntN(1000), random.Uint32())
		}
		content[fmt.Sprintf("docs/part%d/chapter%d/page%d.txt", i/400, i/20, i)] = text.String()
	}
	maps.Copy(content, tinyModule())
	return content
}
