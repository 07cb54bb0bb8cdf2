package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
)

// view is the inbox at one moment.
type view struct {
	// entries are in order, and some are unread. live has their ids, and those of the dismissed that would be there.
	entries   []Entry
	live      map[string]bool
	dismissed marks
	reports   []batch.Report
	notes     []string

	// onPull has the one entry for each pull request, by its address.
	onPull map[string]Entry
}

func (in Inbox) view(ctx context.Context) (v view, err error) {
	v = view{live: map[string]bool{}, onPull: map[string]Entry{}, notes: []string{}}
	if v.dismissed, err = dismissed.read(ctx, in.Queue); err != nil {
		return v, err
	}
	records, err := pulls.Store{Queue: in.Queue}.List(ctx)
	if err != nil {
		return v, err
	}
	var open []*pulls.Pull
	for i := range records {
		if records[i].Open() {
			open = append(open, &records[i])
		}
	}
	batches := batch.Store{Queue: in.Queue}
	if in.Forges != nil {
		if note := batches.Look(ctx, *in.Forges, open); note != "" {
			v.notes = append(v.notes, note)
		}
	}
	loose, err := in.Queue.LooseEnds(ctx, time.Time{})
	if err != nil {
		return v, err
	}
	if v.reports, err = batches.Reports(ctx, batch.Facts{Pulls: records, Retries: loose.Retries}); err != nil {
		return v, err
	}
	for _, p := range open {
		if err := in.addPull(ctx, &v, *p, loose.Retries); err != nil {
			return v, err
		}
	}
	for _, report := range v.reports {
		v.addBatch(report)
	}
	if err := in.addJobs(ctx, &v, loose.Jobs, open); err != nil {
		return v, err
	}
	v.finish()
	return v, nil
}

// add takes in an entry. Of those about one pull request, a question comes first,
// then what keeps it from being merged, then a job's trouble.
func (v *view) add(e Entry) {
	if v.live[e.ID] = true; v.dismissed.has(e.ID) {
		return
	}
	if e.URL == "" {
		v.entries = append(v.entries, e)
	} else if old, found := v.onPull[e.URL]; !found || e.Kind == Question || slices.Contains([]Kind{Review, Ready, Stale}, old.Kind) {
		v.onPull[e.URL] = e
	}
}

func (v *view) finish() {
	for _, e := range v.onPull {
		v.entries = append(v.entries, e)
	}
	slices.SortFunc(v.entries, func(a, b Entry) int {
		return cmp.Or(slices.Index(Kinds, a.Kind)-slices.Index(Kinds, b.Kind), b.Since.Compare(a.Since), strings.Compare(a.ID, b.ID))
	})
}

func (in Inbox) addPull(ctx context.Context, v *view, p pulls.Pull, retries map[string]queue.Lead) error {
	var keeper queue.Job
	if upkeep.Due(p) && p.Keeper != "" {
		var err error
		if keeper, err = in.Queue.Get(ctx, cmp.Or(retries[p.Keeper].ID, p.Keeper)); err != nil && !errors.Is(err, queue.ErrNotFound) {
			return err
		}
	}
	if e, needed := ofPull(p, keeper); needed {
		v.add(e)
	}
	return nil
}

func (v *view) addBatch(report batch.Report) {
	for _, e := range ofRun(report) {
		v.add(e)
	}
	for _, row := range report.Repos {
		row = row.Before()
		if e, needed := ofRow(report.Name, row); needed {
			v.add(e)
		} else if e, found := v.onPull[row.Record().URL]; found && e.Kind == Review && row.Stance == batch.NeedsReview && !row.Held {
			e.Cause = row.Cause // which has the finding too
			v.onPull[e.URL] = e
		}
	}
}

// addJobs reads only those that wait for an answer.
func (in Inbox) addJobs(ctx context.Context, v *view, leads []queue.Lead, open []*pulls.Pull) error {
	type place struct{ repo, branch string }
	urls := map[place]string{}
	for _, p := range open {
		if p.Open() {
			urls[place{batch.RepoKey(p.Repo), p.Branch}] = p.URL
		}
	}
	for _, lead := range leads {
		e := Entry{ID: lead.ID, Kind: kindOf(lead.State), Job: lead.ID, Since: lead.Ended, unread: true}
		if lead.State == queue.Waiting {
			job, err := in.Queue.Get(ctx, lead.ID)
			if err != nil {
				return err
			} else if job.State != queue.Waiting {
				continue
			}
			e = ofJob(job)
			e.URL = urls[place{batch.RepoKey(job.Spec.Repo), cmp.Or(lead.Follows, job.Spec.Head)}]
		} else if lead.Follows != "" {
			if e.URL = urls[place{batch.RepoKey(lead.Repo), lead.Follows}]; e.URL == "" {
				continue // it was merged or closed
			}
		}
		v.add(e)
	}
	return nil
}
