package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/safetext"
)

// secretScan times the detector on a large transcript, and with -repo counts the commits of that repository that it would stop.
func secretScan(ctx context.Context, r *rig) ([]figure, error) {
	text, err := sourceText(ctx, 20<<20)
	if err != nil {
		return nil, err
	}
	secrets := safetext.NewRedactor("made-up-model-key-4711", "made-up-forge-token-4711", "made-up-http-token-4711")
	var took times
	for range r.runs {
		began := time.Now()
		secrets.Redact(text)
		took = append(took, time.Since(began))
	}
	figures := []figure{{work: "masking a transcript of 20 MB", measured: took.String()}}
	source := r.repoFor("secrets")
	if source == "" {
		return figures, nil
	}
	stopped, err := stoppedCommits(ctx, source, secrets)
	return append(figures, stopped...), err
}

// sourceText stands for a transcript, which is mostly code. It starts with Go's cryptography, which is full of keys.
func sourceText(ctx context.Context, size int) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "env", "GOROOT").Output()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	files := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	for _, dir := range []string{"crypto", "net", "cmd"} {
		if err := fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || text.Len() >= size || entry.IsDir() || !strings.HasSuffix(name, ".go") {
				return err
			}
			data, err := fs.ReadFile(files, name)
			text.Write(data)
			return err
		}); err != nil {
			return "", err
		}
	}
	if text.Len() < size {
		return "", fmt.Errorf("%s has only %d bytes of source", root, text.Len())
	}
	return text.String()[:size], nil
}

// stoppedCommits takes each of the last 200 commits for a job's change to its parent, and then for one that was given with --uncommitted.
func stoppedCommits(ctx context.Context, path string, secrets *safetext.Redactor) ([]figure, error) {
	log, err := exec.CommandContext(ctx, "git", "-C", path, "log", "--no-merges", "--min-parents=1", "-200", "--format=%H %T %P").Output()
	if err != nil {
		return nil, fmt.Errorf("list the commits of %s: %w", path, err)
	}
	scratch, err := os.MkdirTemp("", "mm-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	remote, err := gitops.ParseRemote(path, "")
	if err != nil {
		return nil, err
	}
	cache, commits, stopped := gitops.NewCache(gitops.Options{Dir: scratch}), 0, [3]int{}
	for line := range strings.Lines(string(log)) {
		ids := strings.Fields(line)
		// Opening the commit itself brings its files into the mirror.
		var repo *gitops.Repo
		for _, commit := range []string{ids[0], ids[2]} {
			if repo, err = cache.Open(ctx, remote, gitops.Base{Commit: commit}, filepath.Join(scratch, ids[0]+commit)); err != nil {
				return nil, err
			}
			defer repo.Close()
		}
		leaks, err := leaksOf(ctx, secrets, repo, ids[1])
		if err != nil {
			return nil, err
		}
		for i, what := range leaks {
			if what != "" {
				stopped[i]++
			}
			if what != "" && i != anywhere {
				fmt.Fprintf(os.Stderr, "%.7s: %s\n", ids[0], what)
			}
		}
		commits++
	}
	count := func(way int) string { return fmt.Sprintf("%d of %d", stopped[way], commits) }
	return []figure{
		{work: "commits stopped as a job's change, beside those that add anything like a secret", measured: count(byJob), baseline: count(anywhere), target: "none", met: stopped[byJob] == 0},
		{work: "the same, given with --uncommitted", measured: count(byPerson), baseline: count(anywhere)},
	}, nil
}

// The ways to judge a change. The last excuses no test and nothing that the base tracks elsewhere.
const (
	byJob = iota
	byPerson
	anywhere
)

// leaksOf returns what would stop a change, for each way to judge it.
func leaksOf(ctx context.Context, secrets *safetext.Redactor, repo *gitops.Repo, tree string) (leaks [3]string, err error) {
	_, err = repo.Differing(repo.Base().Tree, tree, func(item gitops.Item) (err error) {
		for way := range leaks {
			var what string
			if way == anywhere {
				change := safetext.Change{Path: item.Path, Before: item.Before, After: item.Data, Personal: true}
				what, err = secrets.Leak(change, func([]string) ([]string, error) { return nil, nil })
			} else {
				what, err = setup.Leak(ctx, secrets, repo, item, way == byPerson)
			}
			if err != nil {
				return err
			}
			if what != "" {
				leaks[way] = item.Path + " holds " + what
			}
		}
		return nil
	})
	return leaks, err
}
