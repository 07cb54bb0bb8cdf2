package queue

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// ties are what a row says of whether its job needs a person, or has dealt with an earlier one that did.
type ties struct {
	Loose   bool   `json:"loose,omitempty"`
	RetryOf string `json:"retry_of,omitempty"`
	// Issue is the number of the issue that asked for it, and Follows the branch of the pull request on which a comment did.
	Issue   int    `json:"issue,omitempty"`
	Follows string `json:"follows,omitempty"`
}

func tiesOf(job Job) ties {
	spec, t := job.Spec, ties{RetryOf: job.RetryOf}
	upkeep := spec.Keeps != "" && spec.Keeps != KeepFollowing
	switch {
	case spec.Part != nil:
		return ties{}
	case upkeep:
	case spec.Keeps == KeepFollowing || spec.Rules != "":
		t.Follows = cmp.Or(spec.Head, spec.Branch)
	default:
		t.Issue = spec.Closes
	}
	stuck := job.State == Failed || job.State == NeedsReview && (job.Delivery == nil || job.Delivery.URL == "")
	t.Loose = job.State == Waiting || stuck && !upkeep && spec.Batch == ""
	return t
}

// Lead is what the index tells of a job.
type Lead struct {
	ID    string
	State State
	// Repo is in lower case. Follows is the branch of the pull request on which a comment asked for the job.
	Repo, Follows  string
	Created, Ended time.Time
}

// LooseEnds are the jobs that need a person, as far as the queue can tell.
type LooseEnds struct {
	// Jobs wait for an answer, or have failed or need review and no later job has taken their place: a retry, or one for the
	// same issue or pull request. An ended job that a batch or a pull request's upkeep answers for is left out, as is any part.
	Jobs []Lead
	// Retries has the latest retry of each job that has any.
	Retries map[string]Lead
}

// LooseEnds reads only the index, and of that only the pages that have any. It may leave out the jobs created before a time.
func (q *Queue) LooseEnds(ctx context.Context, since time.Time) (found LooseEnds, err error) {
	var rows []row
	if err := q.readIndex(ctx, func(x *index) error {
		var pages []*page
		for i, p := range x.Pages {
			if p.Tied > 0 && (i == len(x.Pages)-1 || time.Unix(0, x.Pages[i+1].First.Created).After(since)) {
				pages = append(pages, p)
			}
		}
		rows = nil
		return x.eachRow(ctx, pages, func(r row) {
			if r.ties != (ties{}) {
				rows = append(rows, r)
			}
		})
	}); err != nil {
		return found, err
	}
	type thread struct {
		repo, branch string
		issue        int
	}
	latest := map[thread]string{}
	found.Retries = map[string]Lead{}
	for _, r := range rows {
		if r.RetryOf != "" {
			found.Retries[r.RetryOf] = r.lead()
		}
		if r.Issue != 0 || r.Follows != "" {
			latest[thread{r.Repo, r.Follows, r.Issue}] = r.ID
		}
	}
	for _, r := range slices.Backward(rows) {
		_, retried := found.Retries[r.ID]
		if last := cmp.Or(latest[thread{r.Repo, r.Follows, r.Issue}], r.ID); r.Loose && (r.State == Waiting || !retried && last == r.ID) {
			found.Jobs = append(found.Jobs, r.lead())
		}
	}
	return found, nil
}

func (r row) lead() Lead {
	lead := Lead{ID: r.ID, State: r.State, Repo: r.Repo, Follows: r.Follows, Created: time.Unix(0, r.Created).UTC()}
	if r.Ended != 0 {
		lead.Ended = time.Unix(0, r.Ended).UTC()
	}
	return lead
}
