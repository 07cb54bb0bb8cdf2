package attempt

import (
	"context"
	"errors"
	"strings"

	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// wentOnMark starts the step that ends what a job has inherited. The words that came with it follow on the next lines.
const wentOnMark = "goes on from job "

// Inherit gives a job that continues another the workspace and the conversation that this ended with,
// and returns the base that they rest on. Once that is done, the job needs nothing of the other's.
func (a *Attempt) Inherit(ctx context.Context, fixed queue.Base) (queue.Base, error) {
	id := a.Spec.Continues
	if _, done := a.Whole().WentOn(); id == "" || done && fixed != (queue.Base{}) {
		return fixed, nil
	}
	old, err := a.Queue.Get(ctx, id)
	var entries Log
	if err == nil {
		entries, err = joblog.Read(ctx, a.Queue, id)
	}
	if errors.Is(err, queue.ErrNotFound) || err == nil && old.Spec.Repo != a.Spec.Repo {
		return fixed, Failf(queue.ReasonSetup, "job %s is gone, so there is nothing to go on from; submit the job anew", id)
	} else if _, done := a.Whole().WentOn(); err != nil || done {
		return old.Base, err
	}
	// In a try of its own, since an earlier attempt may have copied some of it.
	copies := Log{{Kind: joblog.KindStep, Text: "copied the work of job " + id, Try: &joblog.Try{Number: a.Whole().Try().Number + 1}}}
	for _, entry := range joblog.Kept(entries) {
		if entry.Agent == nil && entry.Snapshot == nil {
			continue
		}
		if entry, err = a.inherited(ctx, id, entry); err != nil {
			return fixed, err
		}
		copies = append(copies, entry)
	}
	words := strings.TrimSpace(strings.TrimPrefix(a.Spec.Request, a.Redact(old.Spec.Request)))
	text := strings.TrimSpace(wentOnMark + id + "\n" + phrase.Paragraphs(words, shortfall(old)))
	return old.Base, a.Write(ctx, append(copies, joblog.Entry{Kind: joblog.KindStep, Text: text})...)
}

// shortfall says what the gate last held against a job's change.
func shortfall(old queue.Job) string {
	if old.Verdict != queue.VerdictRed && old.Verdict != queue.VerdictSuspect {
		return ""
	}
	lines := phrase.Each(old.Findings[:min(len(old.Findings), 5)], func(f queue.Finding) string { return f.Subject + ": " + f.Detail })
	return "The checks last found this:\n" + strings.Join(lines, "\n")
}

// inherited returns an entry as the next job has it: without what guided work decided, and with its objects.
func (a *Attempt) inherited(ctx context.Context, owner string, entry joblog.Entry) (joblog.Entry, error) {
	entry.Inherited, entry.Guided = true, nil
	s := entry.Snapshot
	if s != nil && s.After == joblog.AfterGoingBack {
		s.After = ""
	}
	if s == nil || s.Pack == "" {
		return entry, nil
	}
	pack, err := a.Queue.Blob(ctx, owner, s.Pack)
	if err == nil {
		s.Pack, err = a.Claim.Put(ctx, pack)
	}
	return entry, err
}

// WentOn returns what a model is to be told as it goes on from another job, if the log has inherited one's work.
func (l Log) WentOn() (words string, ok bool) {
	for _, entry := range l {
		if entry.Kind == joblog.KindStep && !entry.Inherited && strings.HasPrefix(entry.Text, wentOnMark) {
			_, words, _ = strings.Cut(entry.Text, "\n")
			return words, true
		}
	}
	return "", false
}
