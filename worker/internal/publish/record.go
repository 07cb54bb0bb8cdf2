package publish

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// keeperOf returns the spec of the jobs that keep up the pull request of a job with this one.
func keeperOf(spec queue.Spec) queue.Spec {
	const mostAsked = 48 << 10 // so that it fits a document of the shared store, however JSON spells it
	spec.Keeps = queue.KeepWork
	if spec.Run != "" && spec.Each == "" && spec.Uncommitted == nil && spec.Continues == "" {
		spec.Keeps = queue.KeepRunning
	}
	spec.Request, spec.Background = phrase.Clip(spec.Request, mostAsked), phrase.Clip(spec.Background, mostAsked/4)
	spec.Each, spec.EachCheck, spec.Uncommitted, spec.Continues, spec.Hold, spec.Publishes = "", "", nil, "", false, ""
	spec.Priority, spec.Standing = queue.PriorityLow, nil
	return spec
}

// register hands a pull request over to the fleet's upkeep, with the verdict on what was pushed.
func (p *publisher) register(ctx context.Context, url string, text report.Text) error {
	number, err := strconv.Atoi(path.Base(url))
	if err != nil {
		return err
	}
	plan, store, now := p.Plan, pulls.Store{Queue: p.job.Queue}, time.Now()
	made, f := plan.Job, FindingOf(plan.Job)
	key, carried := pulls.Key(p.forge.Address(), plan.Delivery.Branch), plan.Standing != nil && plan.Standing.Carried
	if !carried {
		if err := store.PutSpec(ctx, key, keeperOf(p.job.Spec)); err != nil {
			return err
		}
	}
	_, err = store.Change(ctx, key, func(r *pulls.Pull) error {
		if r.Number > number {
			return kv.ErrUnchanged
		} else if r.Number != number {
			*r = pulls.Pull{Repo: p.forge.Address(), Branch: plan.Delivery.Branch, Number: number, URL: url}
		}
		if r.Rests = made.Base.Commit; !carried {
			r.Job, r.Batch = made.ID, made.Spec.Batch
		}
		if plan.Standing == nil || !plan.Standing.Shared && made.Spec.Keeps != queue.KeepFollowing {
			r.Ours = []string{plan.Delivery.Commit}
		}
		r.Check = pulls.Check{
			Job: made.ID, Time: now, Head: plan.Delivery.Commit, Base: made.Base.Commit, Verdict: f.Verdict, Trouble: f.Trouble, Cause: f.Cause,
			Short: f.Standing.Short, AutoMerge: p.job.Config.PullRequest.AutoMerge,
		}
		// The forge is not asked, as it may not know of the push yet.
		r.See(forge.Look{BaseCommit: made.Base.Commit, CI: forge.CIPending, PullState: forge.PullState{
			Number: number, URL: url, State: forge.PullOpen, Draft: text.Draft, Title: text.Title,
			Base: made.Base.Branch, Head: plan.Delivery.Branch, HeadCommit: plan.Delivery.Commit,
		}}, now)
		return nil
	})
	return err
}

// say posts a comment, unless an earlier attempt has.
func say(ctx context.Context, repo *forge.Repo, number int, note report.Note) error {
	thread, err := repo.Thread(ctx, repo.PullRef(number))
	if err != nil || slices.ContainsFunc(thread.Comments, func(c forge.Comment) bool { return strings.HasPrefix(c.Body, note.Mark) }) {
		return err
	}
	_, err = repo.AddComment(ctx, repo.PullRef(number), note.Body)
	return err
}
