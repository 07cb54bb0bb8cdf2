package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem"
)

// language is how people edit, install and test a project that is not in Go.
type language struct {
	name string
	// source matches the files to choose from, and line is added to one, with a number in it.
	source, line string
	checks       string
}

var (
	python = language{"Python", `^(src/)?\w+/[a-z]\w*\.py$`, `\n\nBENCH = %d\n`,
		`if [ -e uv.lock ]; then uv sync -q --frozen; else uv venv -q; uv pip install -q -e . pytest; fi; .venv/bin/python -m pytest -q`}
	typeScript = language{"TypeScript", `^(src|source|lib)/\w+\.ts$`, `// Build %d.\n`,
		`if [ -e package-lock.json ]; then npm ci --prefer-offline --no-audit; else npm install --prefer-offline --no-audit; fi
		npm run build --if-present; CI=1 npm test`}
	rust = language{"Rust", `^src/lib\.rs$`, `\n/// A word.\npub const BENCH: &str = "%d";\n`, `cargo test -q`}
	java = language{"Java", `^src/main/java/.*/[A-Z]\w*\.java$`, `// Build %d.\n`, `mvn -B -q test`}
)

// beside times jobs with no model on the row's repository, and a script that makes the same change there.
func (l language) beside(ctx context.Context, r *rig) ([]figure, error) {
	work := "a warm job in " + l.name
	in, name, err := r.given(ctx, strings.ToLower(l.name))
	if err != nil || name == "" {
		return []figure{{work: work, measured: "not measured without its repository"}}, err
	}
	file, err := r.firstFile(ctx, in, l.source)
	if err != nil {
		return nil, err
	}
	s, err := r.newWorkingSite(ctx)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := r.inTurns(s.appending(ctx, in, file, l.line), func() (time.Duration, error) {
		return r.inNewFolder(ctx, `git clone -q "$1" .; eval "$2"; eval "$3"`+"\n"+commitAndPush, in.url, appendTo(file, l.line), l.checks)
	})
	if err != nil {
		return nil, err
	}
	return []figure{compared(work+", in "+name, ours, theirs, 0.7)}, nil
}

// oneModule sets a change to one module of many beside the same where that module is all the repository.
func oneModule(ctx context.Context, r *rig) ([]figure, error) {
	whole, name, err := r.givenOr(ctx, "modules", manyModules(12))
	if err != nil {
		return nil, err
	}
	manifests, err := r.filesLike(ctx, whole, `(^|/)go\.mod$`)
	if err != nil {
		return nil, err
	}
	dir, err := r.standsAlone(ctx, whole, manifests)
	if err != nil {
		return nil, err
	}
	alone, err := r.newRepoOf(ctx, os.DirFS(filepath.Join(whole.checkout, dir)))
	if err != nil {
		return nil, err
	}
	file, err := r.firstFile(ctx, alone, `^[a-z0-9]+\.go$`)
	if err != nil {
		return nil, err
	}
	s, err := r.newWorkingSite(ctx)
	if err != nil {
		return nil, err
	}
	s.baseFails = true // among many modules, some example is often broken
	among, apart, err := r.inTurns(s.appending(ctx, whole, path.Join(dir, file), goLine), s.appending(ctx, alone, file, goLine))
	if err != nil {
		return nil, err
	}
	return []figure{compared(fmt.Sprintf("a change to %s, one of %d modules in %s", dir, len(manifests), name), among, apart, 1.5)}, nil
}

// standsAlone returns the first module below the root that has tests, and passes them with no other's help.
func (r *rig) standsAlone(ctx context.Context, in repo, manifests []string) (string, error) {
	for _, name := range manifests {
		dir := path.Dir(name)
		if _, err := r.inNewFolder(ctx, `cp -r "$1"/. .; ls *_test.go; go test ./...`, filepath.Join(in.checkout, dir)); err == nil && dir != "." {
			return dir, nil
		}
	}
	return "", errors.New("no module below the root passes its tests alone")
}

func manyModules(n int) files {
	content := files{}
	for i := range n {
		for name, text := range tinyModule() {
			content[fmt.Sprintf("m%02d/%s", i, name)] = text
		}
	}
	return content
}

const goLine = `\nvar Bench = %d\n`

// appendTo returns a command that adds a line, with a number that no cache has seen, to a file.
func appendTo(file, line string) string {
	return fmt.Sprintf("printf '"+line+"' >> %s", rand.Int32(), ecosystem.ShellWord(file))
}

// appending returns a function that times such a job.
func (s *site) appending(ctx context.Context, in repo, file, line string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		_, took, err := s.submit(ctx, "--repo", in.url, "--run", appendTo(file, line))
		return took, errors.Join(err, s.settle(ctx))
	}
}

func (r *rig) filesLike(ctx context.Context, in repo, pattern string) ([]string, error) {
	out, err := output(r.command(ctx, in.checkout, "git", "ls-files", "-z"))
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(strings.Split(string(out), "\x00"), func(name string) bool { return !wanted.MatchString(name) }), err
}

// firstFile leaves out tests and docs.
func (r *rig) firstFile(ctx context.Context, in repo, pattern string) (string, error) {
	names, err := r.filesLike(ctx, in, pattern)
	if names = slices.DeleteFunc(names, regexp.MustCompile(`test|^docs?\b|^examples?/`).MatchString); len(names) == 0 {
		return "", errors.Join(err, fmt.Errorf("the repository has no file like %s", pattern))
	}
	return names[0], err
}
