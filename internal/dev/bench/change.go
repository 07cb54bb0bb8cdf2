package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

// change adds to a Go file an exported variable that no cache has seen.
type change struct {
	repo
	path, old, new string
	// result is the whole file afterwards.
	result string
}

func newChange(in repo, path string) (change, error) {
	source, err := os.ReadFile(filepath.Join(in.checkout, path))
	if err != nil {
		return change{}, err
	}
	for paragraph := range strings.SplitSeq(string(source), "\n\n") {
		start, _, _ := strings.Cut(paragraph, "\n")
		if old := "\n\n" + start + "\n"; strings.Contains("\n"+paragraph, "\nfunc ") && start[0] != '\t' && strings.Count(string(source), old) == 1 {
			c := change{repo: in, path: path, old: old, new: fmt.Sprintf("\n\nvar Bench%[1]d = %[1]d%s", rand.Int32(), old)}
			c.result = strings.Replace(string(source), c.old, c.new, 1)
			return c, nil
		}
	}
	return change{}, fmt.Errorf("%s has no function to put a variable before", path)
}

const (
	// goChecks are the gate's, which vets only the package that changed.
	goChecks = `go build ./...
go vet "./$(dirname "$(git diff --name-only)")"
go test -count=1 ./...
`
	commitAndPush = `git commit -qam "Add a variable"
git push -q origin "HEAD:refs/heads/script-$RANDOM$RANDOM"`
	// script does all that a job does.
	script = `git clone -q "$1" .
printf %s "$3" > "$2"
go test ./...
` + goChecks + commitAndPush
)

// editor is a site whose model makes one change at a time: it reads, edits, runs the tests and answers.
type editor struct {
	*site

	mu     sync.Mutex
	change change
	asked  time.Time // when the job's first request came
}

func (r *rig) newEditor() (e *editor, err error) {
	e = &editor{}
	e.site, err = r.newSite(r.startModel(e.reply))
	return e, err
}

// newWorkingEditor has a long-running worker too.
func (r *rig) newWorkingEditor(ctx context.Context) (*editor, error) {
	e, err := r.newEditor()
	if err == nil {
		_, err = e.startWorker(ctx)
	}
	return e, err
}

func (e *editor) reply(turn int, _ scripted.Request) scripted.Step {
	e.mu.Lock()
	defer e.mu.Unlock()
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text) // strings always encode
		return quoted
	}
	switch c := e.change; turn {
	case 0:
		e.asked = time.Now()
		return scripted.Use("read_file", fmt.Sprintf(`{"path": %s}`, quote(c.path)))
	case 1:
		return scripted.Use("edit_file", fmt.Sprintf(`{"path": %s, "edits": [{"old": %s, "new": %s}]}`, quote(c.path), quote(c.old), quote(c.new)))
	case 2:
		return scripted.Use("bash", `{"command": "go test ./...", "timeout": 600}`)
	}
	// Unless the tests ran and passed, the job was not the script's equal.
	return scripted.Step{Say: "Added the variable.", Expect: "ok  \t"}
}

// lap is one job, timed from the start of mm-submit.
type lap struct {
	job queue.Job
	// asked is until the first request to the model, took until mm-submit ended, and tidied until the worker had cleared up.
	asked, took, tidied time.Duration
}

func (e *editor) byJob(ctx context.Context, c change) (l lap, err error) {
	e.mu.Lock()
	e.change = c
	e.mu.Unlock()
	began := time.Now()
	if l.job, l.took, err = e.submit(ctx, "--repo", c.url, "Add a variable to "+c.path); err != nil {
		return l, err
	}
	err = e.settle(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	l.asked, l.tidied = e.asked.Sub(began), time.Since(began)
	return l, err
}

// race is the runs of a job and of the script, taken in turns.
type race struct{ asked, took, tidied, script times }

// race measures after one run of each that does not count. For each run, next names the file to change.
func (e *editor) race(ctx context.Context, next func(run int) (repo, string, error)) (r race, err error) {
	for run := range 1 + e.runs {
		in, path, err := next(max(0, run-1))
		if err != nil {
			return r, err
		}
		ours, err1 := newChange(in, path)
		theirs, err2 := newChange(in, path)
		if err := errors.Join(err1, err2); err != nil {
			return r, err
		}
		script, err := e.inNewFolder(ctx, script, theirs.url, theirs.path, theirs.result)
		if err != nil {
			return r, fmt.Errorf("the script fails: %w", err)
		}
		l, err := e.byJob(ctx, ours)
		if err != nil {
			return r, err
		}
		if run > 0 {
			r = race{append(r.asked, l.asked), append(r.took, l.took), append(r.tidied, l.tidied), append(r.script, script)}
		}
	}
	return r, nil
}
