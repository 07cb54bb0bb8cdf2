package gate

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"example.com/mm/internal/sandbox"
)

// warm has the base's versions of some checks' projects compiled into the repository's caches, unless they are there.
func (t *trial) warm(ctx context.Context, checks []check) error {
	var projects []string
	for _, c := range checks {
		if c.Project != "" && t.base.Holds(c.Project) {
			projects = append(projects, c.Project)
		}
	}
	base := sandbox.Spec{Repo: t.Repo.Key(), Tree: t.Repo.Base().Tree}
	if t.cold || len(projects) == 0 || t.Sandbox.Compiled(base, projects) {
		return nil
	}
	began := time.Now()
	dir, err := os.MkdirTemp(t.scratch, "warm")
	if err != nil {
		return err
	}
	checkout, err := t.Repo.Checkout(ctx, filepath.Join(dir, "tree"), base.Tree)
	if err != nil {
		return err
	}
	defer checkout.Close()
	bounded, cancel := context.WithTimeout(ctx, t.Config.Timeout)
	defer cancel()
	// The checks compile for themselves what this could not.
	if err := t.Sandbox.Compile(bounded, sandbox.Around(checkout), projects); err == nil {
		t.step("warmed the caches", time.Since(began))
	} else if ctx.Err() == nil {
		t.cold = true
		t.step(t.Redact("the caches could not be warmed, so builds may be slow: "+err.Error()), time.Since(began))
	}
	return ctx.Err()
}
