// Package workspace is the checkout that a job's command or model changes. Each
// state of it is a snapshot in the job's log, from which any worker can build it again.
package workspace

import (
	"context"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Workspace is a checkout in its sandbox.
type Workspace struct {
	// Close closes it before the attempt ends, with all that was opened after it.
	Close func()

	job      attempt.Clone
	checkout *gitops.Checkout
	box      *sandbox.Box
	// start is the workspace before the job touched it, and saved as last logged.
	start, saved gitops.Snapshot
	// setUp is the tree that setup left; "" until that is known.
	setUp string
	// keptHead, if set, is the last of the agent's commits that counts. Later ones were given up.
	keptHead *string
}

// Open builds the workspace, as an earlier attempt left it if there was one. It is closed with the attempt.
func Open(ctx context.Context, job attempt.Clone) (*Workspace, error) {
	return open(ctx, job, job.Log())
}

// OpenBare builds one that only commands run in, and that is not in the log.
func OpenBare(ctx context.Context, job attempt.Clone) (*Workspace, error) { return open(ctx, job, nil) }

func open(ctx context.Context, job attempt.Clone, log attempt.Log) (_ *Workspace, err error) {
	began := time.Now()
	w := &Workspace{job: job, Close: job.Scope()}
	if w.checkout, err = job.Repo.Checkout(ctx, job.Path("work"), job.BaseTree()); err != nil {
		return nil, attempt.FailAs(queue.ReasonRepo, err)
	}
	job.OnClose(func() { w.checkout.Close() })
	job.Step("checked out", time.Since(began))
	if err := w.warm(ctx); err != nil {
		return nil, err
	}
	if err := w.loadSnapshots(ctx, log); err != nil {
		return nil, err
	}
	if err := job.CheckUncommitted(ctx, w.start.Tree); err != nil {
		return nil, err
	}
	if w.saved != (gitops.Snapshot{Tree: job.BaseTree(), Head: job.Base().Commit}) {
		if err := w.checkout.Restore(ctx, w.saved); err != nil {
			return nil, err
		}
	}
	if logged := log.SnapshotAfter(joblog.AfterSetup); logged != nil {
		w.setUp = logged.Tree
	} else if len(job.Config.Setup) == 0 {
		w.setUp = w.start.Tree
	}
	w.checkout.Sift(gitops.Sieve{Start: w.start.Tree, Pick: w.largeScratch})
	if w.box, err = startBox(ctx, job, w.checkout); err != nil {
		return nil, err
	}
	job.OnClose(func() { w.box.Close() })
	return w, nil
}

func startBox(ctx context.Context, job attempt.Clone, checkout *gitops.Checkout) (*sandbox.Box, error) {
	spec := sandbox.Around(checkout)
	spec.Env = job.Env()
	return job.Host.Sandbox.Start(ctx, spec)
}

// warm fills the repository's caches while the checkout is still the clean base.
func (w *Workspace) warm(ctx context.Context) error {
	began := time.Now()
	bounded, cancel := context.WithTimeout(ctx, w.job.Config.Validate.Timeout)
	defer cancel()
	// The job's env stays out: the caches serve every job of the repository.
	if err := w.job.Host.Sandbox.Warm(bounded, sandbox.Around(w.checkout)); err != nil && ctx.Err() == nil {
		w.job.Warn("the caches could not be warmed, so builds may be slow: " + err.Error())
	}
	w.job.Step("warmed the caches", time.Since(began))
	return context.Cause(ctx)
}

// loadSnapshots loads the objects of the submitter's uncommitted changes and of every
// logged snapshot, and sets start and saved.
func (w *Workspace) loadSnapshots(ctx context.Context, log attempt.Log) (err error) {
	w.start = gitops.Snapshot{Tree: w.job.FirstTree(), Head: w.job.Base().Commit}
	if w.start.Tree != w.job.BaseTree() {
		// As a commit, or else `git restore` would undo the work of others.
		if w.start.Head, err = w.job.Repo.Stage(w.start.Tree); err != nil {
			return err
		}
	}
	var packs []string
	if uncommitted := w.job.Spec.Uncommitted; uncommitted != nil {
		w.start.Tree, packs = uncommitted.Tree, []string{uncommitted.Pack}
	}
	w.saved = w.start
	for _, entry := range log {
		if s := entry.Snapshot; s != nil {
			w.saved, packs = gitops.Snapshot{Tree: s.Tree, Head: s.Head}, append(packs, s.Pack)
		}
	}
	return w.job.Unpack(ctx, packs...)
}

// Start returns the workspace as it was before the job touched it.
func (w *Workspace) Start() gitops.Snapshot { return w.start }

// Saved returns the workspace as it was last logged.
func (w *Workspace) Saved() gitops.Snapshot { return w.saved }

// Box returns the sandbox around the workspace.
func (w *Workspace) Box() *sandbox.Box { return w.box }

// Place returns the workspace as a place for an agent.
func (w *Workspace) Place(cfg config.Job) setup.Place {
	return setup.Place{Settings: w.job.Host.Settings, Job: cfg, Secrets: w.job.Secrets, Dir: w.checkout.Dir(), Box: w.box, Warn: w.job.Warn}
}

// Snapshot stores the workspace's new objects, and returns what the next log
// entry must carry for the workspace to be restored; nil if nothing changed.
func (w *Workspace) Snapshot(ctx context.Context) (*joblog.Snapshot, error) {
	now, pack, err := w.checkout.Snapshot(ctx, w.box)
	if w.keptHead != nil {
		now.Head = *w.keptHead
	}
	if err != nil || now == w.saved && pack == nil {
		return nil, err
	}
	snapshot := &joblog.Snapshot{Tree: now.Tree, Head: now.Head}
	if pack != nil {
		if snapshot.Pack, err = w.job.Claim.Put(ctx, pack); err != nil {
			return nil, err
		}
	}
	w.saved = now
	return snapshot, nil
}

// checkpoint logs a step of the worker's own with the workspace that it left.
// With after set, the snapshot is there even if nothing changed.
func (w *Workspace) checkpoint(ctx context.Context, text, after string, began time.Time) error {
	snapshot, err := w.Snapshot(ctx)
	if err != nil || snapshot == nil && after == "" {
		return err
	}
	if snapshot == nil {
		snapshot = &joblog.Snapshot{Tree: w.saved.Tree, Head: w.saved.Head}
	}
	snapshot.After = after
	return w.job.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: text, Seconds: time.Since(began).Seconds(), Snapshot: snapshot})
}

// Save logs what changed since the agent's last call, by the hand of a process that it left running.
func (w *Workspace) Save(ctx context.Context) error {
	return w.checkpoint(ctx, "saved the workspace", "", time.Now())
}

// Move changes the files in which two trees differ, and returns the Snapshot of that.
func (w *Workspace) Move(ctx context.Context, from, to string) (*joblog.Snapshot, error) {
	if err := w.checkout.Move(ctx, w.box, from, to); err != nil {
		return nil, err
	}
	return w.Snapshot(ctx)
}

// GoBack returns to an earlier state for good, and logs that as a step.
func (w *Workspace) GoBack(ctx context.Context, to gitops.Snapshot, step string) error {
	began := time.Now()
	if err := w.Save(ctx); err != nil {
		return err
	}
	if err := w.checkout.Move(ctx, w.box, w.saved.Tree, to.Tree); err != nil {
		return err
	}
	w.keptHead = &to.Head
	return w.checkpoint(ctx, step, joblog.AfterGoingBack, began)
}
