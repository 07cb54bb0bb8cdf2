package batch

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// The kinds of pass.
const (
	KindApply   = "apply"
	KindRetry   = "retry"
	KindPublish = "publish"
)

// ErrBusy means that a batch's last run is still going.
var ErrBusy = errors.New("has not finished")

func busy(run Run) error {
	return fmt.Errorf("run %d of the batch %s %w; follow it with: mm-submit batch wait %[2]s, or stop it with: mm-submit batch cancel %[2]s", run.Number, run.Name, ErrBusy)
}

// ErrHeld means that a schedule's time has come while the batch's dry run holds changes that are not published.
var ErrHeld = errors.New("holds changes that are not published")

// ApplyOptions are the parts of a run that are not in its spec.
type ApplyOptions struct {
	DryRun bool
	// Due is set by a schedule. Each time starts one run at most, whoever asks and however late.
	Due time.Time
}

// maxSpec is what fits in a document of the shared store, in bytes of JSON.
const maxSpec = 650 << 10

// CheckSize says whether a spec can be stored whole.
func CheckSize(b config.Batch) error {
	data, err := json.Marshal(b)
	if err == nil && len(data) > maxSpec {
		err = fmt.Errorf("the batch %s takes %d KiB to store, and the limit is %d; name an organisation, or split its list", b.Name, len(data)>>10, maxSpec>>10)
	}
	return err
}

// Apply stores a new run, and reports whether it did. If the same is going
// already, or the time that is due has had its run, it returns the batch's run as it is.
func (s Store) Apply(ctx context.Context, b config.Batch, opts ApplyOptions) (run Run, started bool, err error) {
	whole, err := json.Marshal(b)
	if err != nil {
		return run, false, err
	}
	fresh := Run{
		Name: b.Name, DryRun: opts.DryRun, Spec: rand.Text(), Digest: kv.Name(string(whole)), Pool: b.Job.Pool, Started: time.Now().UTC(),
	}
	// Looking first saves writing data in vain. The answer that counts is the one inside the change.
	if run, _, err = kv.Get[Run](ctx, kv.Of(s.Queue), runKey(b.Name)); err != nil {
		return run, false, err
	}
	if err := run.yields(fresh, opts.Due); errors.Is(err, kv.ErrUnchanged) {
		return run, false, nil
	} else if err != nil {
		return run, false, err
	}
	if err := s.retire(ctx, run, opts); err != nil {
		return run, false, err
	}
	seen := run.Pass.Number
	if fresh.Repos, err = s.putSpec(ctx, fresh, b); err != nil {
		return run, false, err
	}
	run, err = kv.Change(ctx, kv.Of(s.Queue), runKey(b.Name), func(run *Run) error {
		if err := run.yields(fresh, opts.Due); err != nil {
			return err
		}
		if !opts.Due.IsZero() && run.DryRun && run.Pass.Number != seen {
			return busy(*run) // it came and went since it was looked at
		}
		old := *run
		*run = fresh
		run.Number, run.Due, run.Litter = old.Number+1, cmp.Or(opts.Due, old.Due), old.Litter
		run.Pass = newPass(old.Pass, KindApply, b.Limits, fresh.Repos, opts.DryRun)
		run.discard(old.Spec, old.Repos.ID, old.Pass.Tasks.ID)
		return nil
	})
	if started = err == nil && run.Spec == fresh.Spec; !started && (err == nil || errors.Is(err, ErrBusy)) {
		err = cmp.Or(s.abandon(ctx, b.Name, fresh.Spec, fresh.Repos.ID), err)
	}
	return run, started, err
}

// retire keeps the report of a run that is about to be replaced.
func (s Store) retire(ctx context.Context, run Run, opts ApplyOptions) error {
	if run.Number == 0 {
		return nil
	}
	report, err := s.Report(ctx, run.Name)
	if err != nil || report.Run != run.Number {
		return err
	}
	if err := s.spares(ctx, report, opts); err != nil {
		return err
	}
	return s.keep(ctx, report)
}

// spares returns an ErrHeld if a schedule would replace a dry run that is still to be published. Only a person may.
func (s Store) spares(ctx context.Context, report Report, opts ApplyOptions) error {
	if opts.Due.IsZero() || !report.DryRun || report.Dropped() {
		return nil
	}
	for _, row := range report.Repos {
		// A publish that failed can be retried, and a question answered.
		if !row.Publishable() && row.State != queue.Waiting && (row.Publishes == "" || row.State != queue.Failed) {
			continue
		}
		if _, err := s.Queue.Get(ctx, row.Job); !errors.Is(err, queue.ErrNotFound) {
			return cmp.Or(err, fmt.Errorf("dry run %d %w", report.Run, ErrHeld))
		}
	}
	return nil
}

// yields returns nil if a fresh run may replace this one, and kv.ErrUnchanged if there is no need.
func (r Run) yields(fresh Run, due time.Time) error {
	same := r.Pass.Kind == KindApply && r.Pass.Stop != StopCancelled && r.Digest == fresh.Digest && r.DryRun == fresh.DryRun
	switch {
	case r.Spec == fresh.Spec, !due.IsZero() && !due.After(r.Due), r.Going() && due.IsZero() && same:
		return kv.ErrUnchanged
	case r.Going():
		return busy(r)
	}
	return nil
}

// putSpec stores a spec, and apart from it any list of repositories, so that a step need not read that.
func (s Store) putSpec(ctx context.Context, run Run, b config.Batch) (list, error) {
	tasks := tasksFor(b.Repos, run.DryRun)
	b.Repos = nil
	if err := CheckSize(b); err != nil {
		return list{}, err
	}
	if err := putData(ctx, s, run.Spec, 0, b); err != nil || b.Org != nil {
		return list{}, err
	}
	return s.putList(ctx, tasks)
}

func tasksFor(repos []config.BatchRepo, hold bool) []task {
	return phrase.Each(repos, func(repo config.BatchRepo) task { return task{BatchRepo: repo, Hold: hold} })
}

func newPass(last Pass, kind string, limits config.BatchLimits, tasks list, held bool) Pass {
	if kind != KindApply {
		// A person has seen how these went, and chose to go on.
		limits.Canary, limits.FailureRate = 0, 0
	}
	if held {
		limits.OpenPulls = 0
	}
	resumes := kind == KindApply && (last.Stop == StopTokens || last.Stop == StopOpenPulls)
	return Pass{
		Number: last.Number + 1, Kind: kind, Limits: limits, Tasks: tasks, Resumes: resumes,
		Ready: tasks.ID != "" && limits.OpenPulls == 0 && !resumes, Started: time.Now().UTC(),
	}
}

// Retry runs again the jobs of a batch's run that failed, whose model changed nothing, or that left parts out.
func (s Store) Retry(ctx context.Context, name string) (Run, error) {
	return s.again(ctx, name, KindRetry, func(report Report) (tasks []task, err error) {
		for _, row := range report.Repos {
			next := task{BatchRepo: row.repo, Hold: row.Held, Publishes: row.Publishes, RetryOf: row.Job}
			if row.Publishes != "" && row.State == queue.NeedsReview {
				next.Hold, next.Publishes = true, "" // that is out, and the rest is new work of the dry run
			}
			if row.Retriable() {
				tasks = append(tasks, next)
			}
		}
		if len(tasks) == 0 {
			return nil, fmt.Errorf("no job of the batch %s has failed or left parts out, so there is nothing to retry", name)
		}
		return tasks, nil
	})
}

// Publish publishes what a dry run holds for the repositories named, or with none for all.
func (s Store) Publish(ctx context.Context, name string, repos []string) (Run, error) {
	return s.again(ctx, name, KindPublish, func(report Report) (tasks []task, err error) {
		rows, err := report.Pick(repos)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if row.Publishable() {
				tasks = append(tasks, task{BatchRepo: row.repo, Publishes: row.Job})
			} else if len(repos) > 0 {
				return nil, fmt.Errorf("no change is held for %s, whose state is %s; see: mm-submit batch status %s", row.Name, row.State, name)
			}
		}
		if len(tasks) == 0 {
			return nil, fmt.Errorf("the batch %s holds no change to publish; make some with: mm-submit batch apply --dry-run FILE", name)
		}
		return tasks, nil
	})
}

// again begins another pass over a run that has ended.
func (s Store) again(ctx context.Context, name, kind string, choose func(Report) ([]task, error)) (Run, error) {
	report, err := s.Report(ctx, name)
	seen := report.run
	if err != nil {
		return seen, err
	}
	if seen.Going() {
		return seen, busy(seen)
	}
	tasks, err := choose(report)
	if err != nil {
		return seen, err
	}
	b, err := s.spec(ctx, seen)
	if err != nil {
		return seen, err
	}
	stored, err := s.putList(ctx, tasks)
	if err != nil {
		return seen, err
	}
	held := !slices.ContainsFunc(tasks, func(t task) bool { return !t.Hold })
	run, err := kv.Change(ctx, kv.Of(s.Queue), runKey(name), func(run *Run) error {
		if run.Pass.Tasks == stored {
			return kv.ErrUnchanged
		}
		if run.Pass.Number != seen.Pass.Number {
			return busy(*run)
		}
		run.Pass = newPass(seen.Pass, kind, b.Limits, stored, held)
		run.discard(seen.Pass.Tasks.ID)
		return nil
	})
	if errors.Is(err, ErrBusy) {
		err = cmp.Or(s.abandon(ctx, name, stored.ID), err)
	}
	return run, err
}

// Cancel starts no more of a batch's jobs, and cancels those that have not begun to publish.
// A dry run then no longer holds up a schedule.
func (s Store) Cancel(ctx context.Context, name string) (Run, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return run, err
	}
	if _, err = s.changePass(ctx, run, func(run *Run) error {
		run.Pass.Stop, run.Pass.Detail = StopCancelled, ""
		return nil
	}); err != nil {
		return run, err
	}
	if _, err = kv.Change(ctx, kv.Of(s.Queue), runKey(name), func(now *Run) error {
		if now.Number != run.Number || !now.DryRun || now.Dropped {
			return kv.ErrUnchanged
		}
		now.Dropped = true
		return nil
	}); err != nil {
		return run, err
	}
	if run, err = s.Step(ctx, name, nil); err != nil {
		return run, err
	}
	all, err := s.recallAll(ctx, name)
	for _, m := range all {
		if !m.unfinished() {
			continue
		}
		if _, err := s.Queue.Cancel(ctx, m.Last.Job); err != nil && !errors.Is(err, queue.ErrRefused) {
			return run, err
		}
	}
	return run, err
}
