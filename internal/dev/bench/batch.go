package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const batchConcurrency = 4

// batchScript makes the change $2 in each repository that $1 lists, $3 at a time.
const batchScript = `xargs -P "$3" -I{} bash -ec 'cd "$(mktemp -d work.XXXXXX)"; git clone -q "$1" .; eval "$2"
` + goChecks + commitAndPush + `' bash {} "$2" <<< "$1"`

// tinyBatches leave mm nothing to keep: each change rebuilds the whole repository.
func tinyBatches(ctx context.Context, r *rig) ([]figure, error) {
	return batches(ctx, r, "1 package", "sum.go", tinyModule, 1.25, 0.9)
}

func widerBatches(ctx context.Context, r *rig) ([]figure, error) {
	return batches(ctx, r, "5 packages", "p04/lines.go", func() files { return wideModule(5) }, 1.1, 0.4)
}

// batches times three nights of one batch, embedded, that changes a file in each repository.
func batches(ctx context.Context, r *rig, size, path string, content func() files, first, next float64) (figures []figure, err error) {
	s, err := r.newSite("")
	if err != nil {
		return nil, err
	}
	repos := make([]repo, 1+r.batch)
	for i := range repos {
		if repos[i], err = r.newRepo(ctx, content()); err != nil {
			return nil, err
		}
	}
	edit := appendTo(path, goLine)
	// The script's Go cache is warm, so the standard library is built beforehand for mm too.
	if _, _, err := s.raceBatch(ctx, "warm-up", edit, repos[:1], "succeeded"); err != nil {
		return nil, err
	}
	for _, night := range []struct {
		work, ends string
		target     float64
		moves      bool
	}{
		{fmt.Sprintf("a `run` batch over %d repositories of %s, never seen", r.batch, size), "succeeded", first, true},
		{"the next batch over them, after a commit to each", "succeeded", next, false},
		{"the same, with nothing changed", "skipped", 0.05, false},
	} {
		ours, theirs, err := s.raceBatch(ctx, "nightly", edit, repos[1:], night.ends)
		if err == nil && night.moves {
			err = r.commitTo(ctx, repos[1:], path)
		}
		if err != nil {
			return figures, err
		}
		figures = append(figures, compared(night.work, times{ours}, times{theirs}, night.target))
	}
	return figures, nil
}

func (r *rig) commitTo(ctx context.Context, repos []repo, path string) error {
	for _, in := range repos {
		if _, err := r.shell(ctx, in.checkout, appendTo(path, `\nvar News = %d\n`)+`; git commit -qam News; git push -q "$1" main`, in.url); err != nil {
			return err
		}
	}
	return nil
}

// raceBatch fails unless every job ends in the given state, and green if it is not skipped.
func (s *site) raceBatch(ctx context.Context, name, edit string, repos []repo, ends string) (ours, theirs time.Duration, err error) {
	var urls []string
	for _, in := range repos {
		urls = append(urls, in.url)
	}
	spec := filepath.Join(s.home, name+".yaml")
	text := fmt.Appendf(nil, "name: %s\nrepos: ['%s']\nrun: %q\ntitle: Add a variable\nconcurrency: %d\n", name, strings.Join(urls, "', '"), edit, batchConcurrency)
	if err := os.WriteFile(spec, text, 0o644); err != nil {
		return 0, 0, err
	}
	if theirs, err = s.inNewFolder(ctx, batchScript, strings.Join(urls, "\n"), edit, fmt.Sprint(batchConcurrency)); err != nil {
		return 0, 0, fmt.Errorf("the script fails: %w", err)
	}
	began := time.Now()
	out, err := output(s.mm(ctx, "mm-submit", "batch", "apply", "--json", spec))
	if ours = time.Since(began); err != nil {
		return 0, 0, err
	}
	var report struct {
		Repos []struct{ State, Verdict string }
	}
	err, right := json.Unmarshal(out, &report), 0
	for _, row := range report.Repos {
		if row.State == ends && (ends == "skipped" || row.Verdict == "green") {
			right++
		}
	}
	if err == nil && right != len(repos) {
		err = fmt.Errorf("only %d jobs ended as %s: %.3000s", right, ends, out)
	}
	return ours, theirs, err
}
