package gate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem/known"
)

// memoLife bounds how long a base's results are trusted, since no key can
// cover all that tests depend on: the date, a database, a package source.
const memoLife = 24 * time.Hour

// remembered returns the base's results for these checks, running them if need be.
func (t *trial) remembered(ctx context.Context, checks []check) (*run, error) {
	key := t.memoKey(checks)
	if r := t.recalled(key); r != nil {
		return r, nil
	}
	return t.observeBase(ctx, key, checks)
}

func (t *trial) observeBase(ctx context.Context, key string, checks []check) (*run, error) {
	r, err := t.observe(ctx, runSpec{tree: t.base, checks: checks, label: "base: ", watch: true, rerun: true})
	if err == nil && r.repeatable() {
		t.remember(key, r)
		t.baseRuns[key] = r
	}
	return r, err
}

// recalled returns a run of the base by this job or an earlier one, or nil.
func (g *Gate) recalled(key string) *run {
	if g.baseRuns[key] == nil {
		g.baseRuns[key] = g.recall(key)
	}
	return g.baseRuns[key]
}

// repeatable reports whether the run ended for reasons that lie in the tree.
func (r *run) repeatable() bool {
	return r.Setup == nil && !slices.ContainsFunc(r.Outcomes, func(o *outcome) bool { return o.slow() || o.saysFull() || o.Installs && !o.Passed })
}

// ranOutOfRoom goes by what the sandbox saw, or else by a check's own words if
// little room is left: a test may well print such words on a disk that is empty.
func (t *trial) ranOutOfRoom(r *run) bool {
	const little = 1 << 30
	free, err := space.Free(t.scratch)
	return slices.ContainsFunc(append([]*outcome{r.Setup}, r.Outcomes...), func(o *outcome) bool {
		return o != nil && o.failedAtAll() && (space.SaysFull(o.Limit) || err == nil && free < little && o.saysFull())
	})
}

func (o *outcome) failedAtAll() bool { return !o.Passed || o.troubled() }

// saysFull reports whether the check failed and told of a full disk.
func (o *outcome) saysFull() bool {
	texts := []string{o.output}
	for _, p := range o.Suites {
		texts = slices.AppendSeq(append(texts, p.BuildOutput), maps.Values(p.Output))
	}
	for _, f := range o.Flaky {
		texts = append(texts, f.output)
	}
	return o.failedAtAll() && slices.ContainsFunc(texts, space.SaysFull)
}

// Remembered lists what the memo in dir holds, for the worker that keeps it under a cap.
// An entry needs no lock: it is one file, which is read whole or not found.
func Remembered(dir string) []space.Entry {
	var entries []space.Entry
	for _, name := range space.Names(dir) {
		e := space.Entry{Path: filepath.Join(dir, name)}
		e.Leftover = time.Since(e.Used()) > memoLife
		entries = append(entries, e)
	}
	return entries
}

// memoKey covers all that the gate knows to bear on a base's results.
func (g *Gate) memoKey(checks []check) string {
	hash := sha256.New()
	base, c := g.Repo.Base(), g.Config
	fmt.Fprintf(hash, "%q %s %#v\n", base, g.base.hash, checks)
	fmt.Fprintf(hash, "%q %q %q\n", c.Setup, c.Env, c.KnownFailing)
	fmt.Fprintf(hash, "%q %q %d\n", g.Sandbox.Mode(), g.Environment, os.Getuid())
	self, _ := os.Executable()
	variables, programs, files := []string{"PATH"}, []string{"make", "cc"}, []string{self}
	for _, t := range known.Traits() {
		variables, programs = append(variables, t.Variables...), append(programs, t.Programs...)
		// Looking takes time, so a language's installs count only if a check may use them.
		mayUse := func(c check) bool { return !c.Default || c.Language == t.Name }
		if t.Installed != nil && (len(c.Setup) > 0 || slices.ContainsFunc(checks, mayUse)) {
			files = append(files, t.Installed()...)
		}
	}
	for _, name := range variables {
		fmt.Fprintf(hash, "%q\n", os.Getenv(name))
	}
	for _, program := range programs {
		path, _ := exec.LookPath(program)
		files = append(files, path)
	}
	fmt.Fprint(hash, space.Versions(files...))
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (g *Gate) recall(key string) *run {
	path := filepath.Join(g.Memo, key)
	if g.Memo == "" || !space.Fresh(path, memoLife) {
		return nil
	}
	var r run
	if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &r) != nil {
		return nil
	}
	return &r
}

// remember stores a run and drops stale ones. A memo that cannot be written only costs time.
func (g *Gate) remember(key string, r *run) {
	if g.Memo == "" {
		return
	}
	for _, e := range Remembered(g.Memo) {
		if e.Leftover {
			_ = os.Remove(e.Path)
		}
	}
	// What tests printed may hold a secret. Failures has the part that is of later use, redacted.
	for _, o := range r.Outcomes {
		for _, p := range o.Suites {
			p.Output, p.BuildOutput = nil, g.Redact(p.BuildOutput)
		}
	}
	if text, err := json.Marshal(r); err == nil {
		_ = space.Save(filepath.Join(g.Memo, key), text)
	}
}
