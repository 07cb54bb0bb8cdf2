package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// slack is how far apart a forge may date the parts of one action. It gives a
// stranger nothing: an edit that long before a labelling goes unseen as well.
const slack = 2 * time.Second

func askID[Kind ~string](kind Kind, id int64) string { return fmt.Sprintf("%s-%d", kind, id) }

func idOf(c forge.Comment) string { return askID(c.Kind, c.ID) }

// known goes by our comments too, which outlive the ledger.
func (k *look) known(ask string) bool {
	return slices.Contains(k.ledger.Known, ask) || slices.ContainsFunc(k.ours, func(c ourComment) bool { return slices.Contains(c.asks, ask) })
}

func (k *look) know(asks ...string) {
	for _, ask := range asks {
		if !slices.Contains(k.ledger.Known, ask) {
			k.ledger.Known = append(k.ledger.Known, ask)
		}
	}
}

// decide stores a run for the next request that has none, and reports whether there was one.
func (k *look) decide(ctx context.Context) (decided bool, err error) {
	r, err := k.forLabel(ctx)
	if r == nil && err == nil {
		r, err = k.forComment(ctx)
	}
	if r == nil || err != nil {
		return false, err
	}
	r.OnPull, r.Alone = k.thread.IsPull, k.alone
	if r.Spec != nil {
		if err := k.admit(ctx, r); err != nil {
			return false, err
		}
	}
	if r.Spec == nil {
		k.log.Info().Str("ask", r.Asks[0]).Str("cause", r.Refusal).Msg("made no job")
	} else if err := k.cancelAll(ctx, "The issue was labelled again."); err != nil {
		return false, err
	}
	k.know(r.Asks...)
	k.ledger.Runs = append(k.ledger.Runs, r)
	return true, k.save(ctx)
}

// admit completes a run's Spec, or puts a refusal in its place.
func (k *look) admit(ctx context.Context, r *run) error {
	r.Spec.Repo, r.Spec.Pool = k.repo.Address(), cmp.Or(r.Spec.Pool, k.settings.Pool)
	r.Spec.Request, r.Spec.Background = k.redact(r.Spec.Request), k.redact(r.Spec.Background)
	if r.Spec.Validate() != nil {
		r.Spec, r.Refusal = nil, "The request has no text."
		return nil
	}
	earlier, err := k.bookedOnForge(ctx)
	if err != nil {
		return err
	}
	full, err := k.book(ctx, r.Spec.Repo, r.Asks[0], earlier)
	if !full.IsZero() {
		r.Spec, r.Refusal = nil, fmt.Sprintf("This repository has reached its limit of %d jobs in 24 hours (`triggers.dailyCap`). "+
			"The next job can start at %s UTC. %s",
			k.settings.DailyCap, full.Add(time.Minute).UTC().Format("2006-01-02 15:04"), k.again(r))
	}
	return err
}

// labelling returns the last event of a label, and when the one before it was.
func (k *look) labelling(label string) (last forge.Labelling, before time.Time) {
	for _, l := range k.thread.Labellings {
		if strings.EqualFold(l.Label, strings.TrimSpace(label)) {
			last, before = l, last.Time
		}
	}
	return last, before
}

func (k *look) forLabel(ctx context.Context) (*run, error) {
	l, before := k.labelling(k.settings.Label)
	r := &run{Asks: []string{askID("label", l.ID)}}
	if !l.Added || !k.thread.Open || !slices.ContainsFunc(k.thread.Labels, k.isTrigger) || k.known(r.Asks[0]) {
		return nil, nil
	}
	if err := k.vet(ctx, append(k.authors(), l.By)...); err != nil {
		return nil, err
	}
	if !k.writes(l.By) {
		k.log.Info().Str("by", l.By.Login).Msg("ignored a label from someone without write access")
		k.know(r.Asks...)
		return nil, nil
	}
	if k.thread.Confidential {
		r.Refusal = "This issue is confidential, and the pull request would show its text to all who may read the repository."
		return r, nil
	}
	issue, ok := k.asLabelled(l, before)
	if !ok {
		r.Refusal = "This issue changed after it was labelled. Someone without write access may have edited it, " +
			"so read it again first. " + k.again(r)
		return r, nil
	}
	discussion, err := k.heard(ctx, func(c forge.Comment) bool { return c.Time.Sub(l.Time) <= slack })
	if err != nil {
		return nil, err
	}
	for _, c := range discussion {
		if isRequest(c) && !k.known(idOf(c)) {
			r.Asks = append(r.Asks, idOf(c))
		}
	}
	r.Spec = &queue.Spec{Request: issueRequest(issue, discussion), Deliver: queue.DeliverPR, Expect: queue.ExpectChange, Closes: issue.Number}
	r.Spec.Profile, err = k.profile(ctx)
	return r, err
}

// authors are all who have had a hand in the issue's text.
func (k *look) authors() []forge.Author {
	return append([]forge.Author{k.thread.Author}, k.thread.Editors...)
}

// asLabelled returns the issue with a text that someone with write access stands behind.
// No forge's REST API says when a body was edited, only when anything last changed.
func (k *look) asLabelled(l forge.Labelling, before time.Time) (issue forge.Issue, ok bool) {
	byWriters := !slices.ContainsFunc(k.authors(), func(author forge.Author) bool { return !k.writes(author) })
	issue, ok = k.thread.Issue, byWriters
	if issue.Updated.Sub(l.Time) <= slack {
		ok = true
	} else {
		for _, n := range slices.SortedFunc(maps.Values(k.notes), func(a, b note) int { return a.Made.Compare(b.Made) }) {
			if seen := n.Sighting; seen != nil && !seen.Updated.Before(before) && seen.Updated.Sub(l.Time) <= slack {
				issue.Title, issue.Body, ok = seen.Title, seen.Body, true
			}
		}
	}
	if !byWriters {
		issue.Body = visible(issue.Body)
	}
	return issue, ok
}

// profile is chosen by the last such label that someone with write access added.
func (k *look) profile(ctx context.Context) (name string, err error) {
	var newest int64
	for label, profile := range k.settings.Profiles {
		if l, _ := k.labelling(label); l.Added && l.ID > newest {
			if err := k.vet(ctx, l.By); err != nil {
				return "", err
			}
			if k.writes(l.By) {
				name, newest = profile, l.ID
			}
		}
	}
	return name, nil
}

func (k *look) forComment(ctx context.Context) (*run, error) {
	// A follow-up waits for the one before, so that it starts from that one's commit and knows its conversation.
	if k.ledger.Since.IsZero() || k.thread.IsPull && len(k.ledger.Runs) > 0 {
		return nil, nil
	}
	var found []forge.Comment
	asks, err := k.heard(ctx, func(c forge.Comment) bool {
		if c.Settled || c.Time.Before(k.ledger.Since) || k.known(idOf(c)) || !mayAsk(c.Body) {
			return false
		}
		found = append(found, c)
		return true
	})
	if err != nil {
		return nil, err
	}
	for _, c := range found {
		// It must not come to life on the day that its author gets access.
		if !k.writes(c.Author) {
			k.log.Info().Str("by", c.Author.Login).Msg("ignored /mm from someone without write access")
			k.know(idOf(c))
		}
	}
	if asks = slices.DeleteFunc(asks, func(c forge.Comment) bool { return !isRequest(c) }); len(asks) == 0 {
		return nil, nil
	}
	// All that one review asks is one job.
	first := asks[0]
	asks = slices.DeleteFunc(asks, func(c forge.Comment) bool { return c != first && (c.Review == 0 || c.Review != first.Review) })
	r := &run{Source: first.URL, Asks: phrase.Each(asks, idOf)}
	origin, refusal, err := k.origin(ctx)
	r.Refusal = refusal
	if refusal != "" || err != nil {
		return r, err
	}
	was := origin.Spec
	r.Spec = &queue.Spec{
		Request: followUpRequest(asks), Branch: k.thread.Head, Rules: k.thread.Base, Deliver: queue.DeliverPush,
		Config: was.Config, Profile: was.Profile, Model: was.Model, Checks: was.Checks, Pool: was.Pool,
	}
	if r.Spec.Background, err = k.background(ctx, asks, origin.ID); err != nil {
		return r, err
	}
	return r, k.mergeIfConflicting(ctx, r.Spec)
}

// mergeIfConflicting has a follow-up start from its pull request merged with the base, if the two conflict.
// Not every forge says so, and the request may.
func (k *look) mergeIfConflicting(ctx context.Context, spec *queue.Spec) error {
	known, err := pulls.Store{Queue: k.queue}.Get(ctx, pulls.Key(k.repo.Address(), k.thread.Head))
	if err != nil {
		return err
	}
	now, err := k.repo.Look(ctx, k.thread.Number, forge.Look{})
	marked := known.Check.Trouble == pulls.Conflict && known.Check.Head == k.thread.HeadCommit
	if err == nil && (marked || now.Conflict || mentionsMerging().MatchString(spec.Request)) {
		spec.Branch, spec.Head, spec.Rules, spec.Deliver = k.thread.Base, k.thread.Head, "", queue.DeliverPR
		spec.Keeps, spec.Standing = queue.KeepFollowing, &queue.Standing{}
	}
	return err
}

var mentionsMerging = lazy.Regexp(`(?i)\b(?:(?:resolve|fix)\b.{0,20}\bconflicts?|merge conflicts?|rebase)\b`)

var jobBranch = lazy.Regexp(`^mm/.*-([a-z2-7]{12})$`)

// origin returns the job that opened the pull request, or why a follow-up is
// refused. If the queue no longer has that job, only its ID is set.
func (k *look) origin(ctx context.Context) (job queue.Job, refusal string, err error) {
	t := k.thread
	id := report.JobOf(t.Body)
	if named := jobBranch().FindStringSubmatch(t.Head); id == "" && named != nil {
		id = named[1]
	}
	const notOurs = "mm adds commits only to the pull requests that it opened."
	switch err := k.vet(ctx, t.Author); {
	case err != nil:
		return job, "", err
	case !t.IsPull:
		return job, "That command works only on pull requests that mm opened. " +
			"To start a job from an issue, give it the label `" + k.settings.Label + "`.", nil
	case !t.Open:
		return job, "This pull request is closed.", nil
	case t.Fork:
		return job, "This pull request is from a fork, and " + notOurs, nil
	// Anyone can open a pull request between two branches, and paste a job's id into it.
	case id == "" || !k.mayBeUs(t.Author):
		return job, notOurs, nil
	}
	job, err = k.queue.Get(ctx, id)
	if errors.Is(err, queue.ErrNotFound) {
		return queue.Job{ID: id}, "", nil
	}
	if job.Delivery != nil && job.Delivery.Branch != t.Head {
		refusal = notOurs
	}
	return job, refusal, err
}
