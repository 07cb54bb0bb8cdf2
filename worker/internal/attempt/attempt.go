// Package attempt is what every stage of a job is given: the job as it was
// claimed, its log, its repository, and the errors by which a stage ends it.
package attempt

import (
	"context"
	"slices"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/host"
)

// Attempt is one worker's turn at a job.
type Attempt struct {
	*Journal
	// Spec has its request, background and title masked, since they go to the model, into commits and onto the forge.
	Spec  queue.Spec
	Host  *host.Host
	Queue *queue.Queue
	Claim *queue.Claim

	scratch  *host.Scratch // nil before the first fetch
	mirrored bool          // whether a mirror has been opened
	sealed   bool
	closers  []func()
}

var partName = lazy.Regexp(`\$MM_PART\b|\$\{MM_PART\}`)

// Worded returns a job's request as a title or a branch's name is made of it.
func Worded(spec queue.Spec) string {
	if spec.Each == "" {
		return spec.Request
	}
	return partName().ReplaceAllLiteralString(spec.Request, "each part")
}

// New starts an attempt. Close it once the claim has ended.
func New(h *host.Host, q *queue.Queue, claim *queue.Claim) *Attempt {
	spec := claim.Job().Spec
	secrets := setup.Secrets(h.Settings, setup.OwnEnv(spec))
	if spec.Part != nil {
		spec.Request = partName().ReplaceAllLiteralString(spec.Request, spec.Part.Name)
	}
	secrets.Asked(spec.Request + spec.Background)
	spec.Request = secrets.Redact(spec.Request)
	spec.Background = secrets.Redact(spec.Background)
	spec.Title = secrets.Redact(spec.Title)
	journal := newJournal(h, claim, secrets)
	return &Attempt{
		Journal: journal, Spec: spec, Host: h, Queue: q, Claim: claim,
		sealed: claim.IsSealed(), closers: []func(){func() { journal.endStage() }},
	}
}

// Claimed returns the job as the attempt found it.
func (a *Attempt) Claimed() queue.Job {
	job := a.Claim.Job()
	job.Spec = a.Spec
	return job
}

// Seal fixes what the job will publish.
func (a *Attempt) Seal(ctx context.Context, plan []byte) error {
	err := a.Claim.Seal(ctx, plan)
	a.sealed = a.sealed || err == nil
	return err
}

// Sealed reports whether what the job will publish is fixed.
func (a *Attempt) Sealed() bool { return a.sealed }

// Path returns the place of a name in the attempt's own folder.
func (a *Attempt) Path(name string) string { return a.scratch.Path(name) }

// LostItsCache reports whether someone has deleted the attempt's folder, or the mirrors, under it.
func (a *Attempt) LostItsCache() bool {
	return a.scratch != nil && a.scratch.Gone() || a.mirrored && a.Host.MirrorsGone()
}

// OnClose adds to what Close does. What was added last is done first.
func (a *Attempt) OnClose(closer func()) { a.closers = append(a.closers, closer) }

// Scope returns a function that does at once all that is given to OnClose from now on.
func (a *Attempt) Scope() (closeAll func()) {
	from := len(a.closers)
	return func() { a.closeFrom(from) }
}

// Close lets go of all that the stages opened.
func (a *Attempt) Close() { a.closeFrom(0) }

func (a *Attempt) closeFrom(first int) {
	for _, closer := range slices.Backward(a.closers[first:]) {
		closer()
	}
	a.closers = a.closers[:first]
}
