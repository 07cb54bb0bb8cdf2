package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const batchRepos, batchConcurrency = 100, 4

// batchScript makes the change $2 in each repository that the file $1 lists, $3 at a time, with the gate's checks.
const batchScript = `xargs -P "$3" -I{} bash -ec 'cd "$(mktemp -d work.XXXXXX)"; git clone -q "$1" .; eval "$2"
go build ./...
go test -count=1 ./...
git commit -qam "Add a variable"
git push -q origin "HEAD:refs/heads/script-$RANDOM$RANDOM"' bash {} "$2" < "$1"`

// tinyBatches leave mm nothing to keep: each change rebuilds the whole repository.
func tinyBatches(ctx context.Context, r *rig) ([]figure, error) {
	return batches(ctx, r, "1 package", "sum.go", tinyModule)
}

func widerBatches(ctx context.Context, r *rig) ([]figure, error) {
	return batches(ctx, r, "5 packages", "p04/lines.go", func() files { return wideModule(5) })
}

// batches times two batches, embedded, that change a file in the same repositories.
func batches(ctx context.Context, r *rig, size, path string, content func() files) (figures []figure, err error) {
	s, err := r.newSite("")
	if err != nil {
		return nil, err
	}
	var urls []string
	for range 1 + batchRepos {
		in, err := r.newRepo(ctx, content())
		if err != nil {
			return nil, err
		}
		urls = append(urls, in.url)
	}
	// The script's Go cache is warm, so the standard library is built beforehand for mm too.
	if _, _, err := s.raceBatch(ctx, path, urls[:1]); err != nil {
		return nil, err
	}
	for _, work := range []string{fmt.Sprintf("a `run` batch over %d repositories of %s, never seen", batchRepos, size), "a second batch over them"} {
		ours, theirs, err := s.raceBatch(ctx, path, urls[1:])
		if err != nil {
			return figures, err
		}
		figures = append(figures, compared(work, times{ours}, times{theirs}, 1))
	}
	return figures, nil
}

func (s *site) raceBatch(ctx context.Context, path string, urls []string) (ours, theirs time.Duration, err error) {
	dir, err := s.folder("batch")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	edit := func() string { return fmt.Sprintf(`printf '\nvar Bench%[1]d = %[1]d\n' >> %[2]s`, rand.Int32(), path) }
	list, spec := filepath.Join(dir, "repos.txt"), filepath.Join(dir, "batch.yaml")
	for name, text := range map[string]string{
		list: strings.Join(urls, "\n") + "\n",
		spec: fmt.Sprintf("name: bench-%d\nrepos: {file: repos.txt}\nrun: %q\ntitle: Add a variable\nconcurrency: %d\n", rand.Int32(), edit(), batchConcurrency),
	} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			return 0, 0, err
		}
	}
	if theirs, err = s.shell(ctx, dir, batchScript, list, edit(), fmt.Sprint(batchConcurrency)); err != nil {
		return 0, 0, fmt.Errorf("the script fails: %w", err)
	}
	began := time.Now()
	out, err := output(s.mm(ctx, "mm-submit", "batch", "apply", spec))
	ours = time.Since(began)
	if err == nil && strings.Count(string(out), " green") != len(urls) {
		err = fmt.Errorf("not every job was green: %s", out)
	}
	return ours, theirs, err
}
