package batch

import (
	"context"
	"errors"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/patch"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Outcome is what a batch keeps of a job, which retention may delete.
type Outcome struct {
	Job     string        `json:"job"`
	State   queue.State   `json:"state"`
	Skipped queue.Skip    `json:"skipped"`
	Reason  queue.Reason  `json:"reason"`
	Verdict queue.Verdict `json:"verdict"`
	// Detail is the job's, or its question, or the start of the answer that was expected.
	Detail string `json:"detail"`
	// NoChange is set if it needs review because the model changed nothing.
	NoChange bool `json:"no_change,omitempty"`
	// Parts is set on a job that has any.
	Parts report.PartCount `json:"parts,omitzero"`
	// WaitsFor is set while it is queued.
	WaitsFor *queue.Wait `json:"waits_for,omitempty"`
	Files    int         `json:"files"`
	Usage    queue.Usage `json:"usage"`
	// Held is set on a dry run's job, and Publishes on the job that publishes one.
	Held      bool   `json:"held"`
	Publishes string `json:"publishes,omitempty"`
	// Cause says why it failed or needs review.
	Cause string `json:"cause"`
	// Digest is the same for two jobs whose patches change the same lines of the same files.
	Digest string    `json:"digest,omitempty"`
	Ended  time.Time `json:"ended,omitzero"`
	// Commit is what it published.
	Commit string `json:"commit,omitempty"`
	// Repeats is set if it left the repository as an earlier job had. Worked is set if it got as far as a result of its own.
	Repeats bool `json:"repeats,omitempty"`
	Worked  bool `json:"worked,omitempty"`
}

// The states that a batch shows besides those of jobs.
const (
	Pending queue.State = "pending"
	Skipped queue.State = "skipped"
)

// OutcomeOf sums a job up.
func OutcomeOf(job queue.Job) Outcome {
	o := Outcome{
		Job: job.ID, State: job.State, Skipped: job.Skipped, Reason: job.Reason, Verdict: job.Verdict, Detail: job.Detail,
		WaitsFor: job.WaitsFor, Files: len(job.Files), Usage: job.Usage, Held: job.Spec.Hold, Publishes: job.Spec.Publishes,
		Parts: report.CountParts(job.Parts), Cause: report.Why(job), Ended: job.Ended,
	}
	if job.Delivery != nil {
		o.Commit = job.Delivery.Commit
	}
	switch left := job.Standing; {
	case job.Skipped != "":
		o.Repeats = job.Skipped == queue.SkipUnchanged || job.Skipped == queue.SkipTouched
	case job.State == queue.Failed && left != nil:
		o.Repeats, o.Worked = left.Job != job.ID, left.Job == job.ID && left.Work != ""
	default:
		o.Worked = job.State == queue.Succeeded || job.State == queue.NeedsReview
	}
	switch {
	case job.State == queue.Waiting:
		o.Detail = safetext.Line(job.Question, 1000)
	case job.State == queue.NeedsReview && verdict.Has(job.Findings, verdict.NoChange):
		o.NoChange, o.Detail = true, "the model changed nothing"
	case job.State == queue.Succeeded && job.Skipped != "":
		o.State = Skipped
	case job.State == queue.Succeeded && job.Spec.Expect == queue.ExpectAnswer:
		o.Detail = safetext.Line(job.Answer, 1000)
	}
	return o
}

// outcomeOf is OutcomeOf with the Digest.
func (s Store) outcomeOf(ctx context.Context, job queue.Job) (Outcome, error) {
	o := OutcomeOf(job)
	if o.Files == 0 || !job.State.Ended() {
		return o, nil
	}
	text, err := s.Queue.Patch(ctx, job.ID)
	if errors.Is(err, queue.ErrNotFound) || err == nil && len(text) == 0 {
		return o, nil
	}
	o.Digest = patch.Digest(string(text))
	return o, err
}

// Done reports whether the job has ended.
func (o Outcome) Done() bool { return o.State.Ended() || o.State == Skipped }

// LeftParts reports whether the job has ended with parts that are still to do.
func (o Outcome) LeftParts() bool { return o.State.Ended() && o.Parts.LeftOut > 0 }

// Retriable reports whether the job left work to do.
func (o Outcome) Retriable() bool { return o.State == queue.Failed || o.NoChange || o.LeftParts() }

// proves reports whether the job shows that the change works. Among hundreds of parts a few may
// never pass, and they must not stop a batch at its canary every night.
func (o Outcome) proves() bool {
	mostly := o.State == queue.NeedsReview && o.Verdict == verdict.Green && o.LeftParts() && o.Parts.Done > o.Parts.LeftOut
	return o.Files > 0 && (o.State == queue.Succeeded || mostly)
}

// idle reports whether the job found that there is nothing to change.
func (o Outcome) idle() bool { return o.State == queue.Succeeded && o.Files == 0 && o.Parts.Total == 0 }

// Publishable reports whether this is a dry run's change that would have been published.
func (o Outcome) Publishable() bool {
	return o.Held && o.Files > 0 && (o.State == queue.Succeeded || o.State == queue.NeedsReview)
}

// memory is what a batch knows of one repository.
type memory struct {
	config.BatchRepo
	// Last is the latest job, which was part of that Run and Pass.
	Run  int     `json:"run"`
	Pass int     `json:"pass"`
	Last Outcome `json:"last"`
	// Made is the latest job that Worked, and Pushed the latest that published, of any run but a dry one.
	Made   Outcome `json:"made,omitzero"`
	Pushed Outcome `json:"pushed,omitzero"`
	// Tokens is what the run's earlier jobs here used.
	Tokens   int             `json:"tokens,omitempty"`
	Standing *queue.Standing `json:"standing,omitempty"`
	// Proven is set if the work succeeded when it was last done and not held.
	Proven bool `json:"proven,omitempty"`
	// Pull is the address of the latest pull request. Merged saves asking after it again.
	Pull   string `json:"pull,omitempty"`
	Merged bool   `json:"merged,omitempty"`
	// Over is when that was found merged or closed. It is set once its own record is gone.
	Over time.Time `json:"over,omitzero"`
}

// unfinished reports whether the last job outlived its pass, by asking a question.
func (m memory) unfinished() bool { return m.Last.Job != "" && !m.Last.Done() }

// note makes a job of the run's latest pass the last one.
func (m *memory) note(run Run, repo config.BatchRepo, job queue.Job, o Outcome) {
	if m.Run != run.Number {
		m.Tokens = 0
	} else if m.Last.Job != job.ID {
		m.Tokens += m.Last.Usage.Tokens()
	}
	m.BatchRepo, m.Run, m.Pass = repo, run.Number, run.Pass.Number
	m.learn(job, o)
}

func (m *memory) learn(job queue.Job, o Outcome) {
	// A dry run that holds nothing has done all that a real one would, but must not hide the result of one.
	if job.Spec.Hold && job.Standing != nil && o.idle() && (m.Made.Job == "" || m.Made.idle()) {
		m.Standing = job.Standing
	}
	if m.Last = o; job.Spec.Hold || !job.State.Ended() {
		return
	}
	if o.Worked {
		m.Made = o
	}
	if o.Commit != "" {
		m.Pushed = o
	}
	if job.Standing != nil {
		m.Standing = job.Standing
	} else if job.Parts != nil && job.Spec.Standing != nil {
		// It left the branch alone, but it has the latest work of the parts, on which the next job is to build.
		m.Standing = &queue.Standing{Job: job.ID, Ours: job.Spec.Standing.Ours}
		if job.Skipped == queue.SkipUnchanged {
			m.Standing.Base = job.Base.Commit
		}
	}
	if job.Skipped != queue.SkipUnchanged {
		m.Proven = m.Last.proves()
	}
	if job.Delivery != nil && job.Delivery.URL != "" {
		m.Pull, m.Merged, m.Over = job.Delivery.URL, false, time.Time{}
	}
}

func memoryKey(name string, repo config.BatchRepo) string {
	return repoPrefix + kv.Name(name) + "." + kv.Name(RepoKey(repo.Repo))
}

// remember notes a slot's job. A process that is late with it changes nothing.
func (s Store) remember(ctx context.Context, run Run, repo config.BatchRepo, job queue.Job) (memory, error) {
	o, err := s.outcomeOf(ctx, job)
	if err != nil {
		return memory{}, err
	}
	return kv.Change(ctx, kv.Of(s.Queue), memoryKey(run.Name, repo), func(m *memory) error {
		if m.Pass > run.Pass.Number || m.Pass == run.Pass.Number && m.Last.Done() {
			return kv.ErrUnchanged
		}
		m.note(run, repo, job, o)
		return nil
	})
}

func (s Store) recall(ctx context.Context, name string, repo config.BatchRepo) (memory, error) {
	m, _, err := kv.Get[memory](ctx, kv.Of(s.Queue), memoryKey(name, repo))
	if err != nil {
		return m, err
	}
	return s.catchUp(ctx, name, m)
}

// recallAll returns the memories of a batch, by each repository's key.
func (s Store) recallAll(ctx context.Context, name string) (map[string]memory, error) {
	stored, err := kv.List[memory](ctx, kv.Of(s.Queue), repoPrefix+kv.Name(name)+".*")
	if err != nil {
		return nil, err
	}
	all := make(map[string]memory, len(stored))
	for _, m := range stored {
		if all[RepoKey(m.Repo)], err = s.catchUp(ctx, name, m); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// catchUp looks at what has become of an unfinished job.
func (s Store) catchUp(ctx context.Context, name string, m memory) (memory, error) {
	if !m.unfinished() {
		return m, nil
	}
	job, err := s.job(ctx, m.Last.Job, m.Last.Held)
	if err != nil {
		return m, err
	}
	o, err := s.outcomeOf(ctx, job)
	if err != nil || !job.State.Ended() {
		m.learn(job, o)
		return m, err
	}
	return kv.Change(ctx, kv.Of(s.Queue), memoryKey(name, m.BatchRepo), func(m *memory) error {
		if m.Last.Job != job.ID || m.Last.Done() {
			return kv.ErrUnchanged
		}
		m.learn(job, o)
		return nil
	})
}

// job takes a job that is gone for a failed one, so that no run waits for it.
func (s Store) job(ctx context.Context, id string, held bool) (queue.Job, error) {
	job, err := s.Queue.Get(ctx, id)
	if errors.Is(err, queue.ErrNotFound) {
		return refusedJob(id, held, "the job was deleted before the batch saw its end; make the workers' retention longer"), nil
	}
	return job, err
}

func refusedJob(id string, held bool, why string) queue.Job {
	return queue.Job{ID: id, State: queue.Failed, Reason: queue.ReasonPolicy, Detail: why, Spec: queue.Spec{Hold: held}}
}
