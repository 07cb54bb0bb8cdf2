package dashboard

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"

	"example.com/mm/queue"
)

// progress sums up a job's parts.
type progress struct {
	Total   int                 `json:"total"`
	Ended   int                 `json:"ended"`
	LeftOut int                 `json:"left_out"`
	Counts  map[queue.State]int `json:"counts"`
}

// IsZero leaves the progress out of a listed job that has no parts.
func (p progress) IsZero() bool { return p.Total == 0 }

func progressOf(parts []queue.Part) progress {
	p := progress{Total: len(parts), Counts: withZeros(nil, allStates)}
	for _, part := range parts {
		p.Counts[part.State]++
		if part.State.Ended() {
			p.Ended++
		}
		if part.LeftOut != "" {
			p.LeftOut++
		}
	}
	return p
}

type listedPart struct {
	queue.Part
	// Detail says why a part failed, until the parts are joined and LeftOut does.
	Detail string `json:"detail,omitempty"`
}

type partList struct {
	// State is that of the whole job.
	State    queue.State `json:"state"`
	Progress progress    `json:"progress"`
	// Found counts the parts that fit the filter, on all pages.
	Found int          `json:"found"`
	Parts []listedPart `json:"parts"`
}

// urgency is the order of a list of parts.
var urgency = []queue.State{queue.Running, queue.Waiting, queue.Failed, queue.NeedsReview, queue.Cancelled, queue.Queued, queue.Succeeded}

func (d Dashboard) parts(r *http.Request, job queue.Job) (partList, error) {
	offset, badOffset := number(r, "offset", 0, 0, math.MaxInt)
	limit, badLimit := number(r, "limit", 50, 1, 200)
	fits, badFilter := partFilter(r)
	if err := errors.Join(badOffset, badLimit, badFilter); err != nil {
		return partList{}, err
	}
	found := slices.DeleteFunc(slices.Clone(job.Parts), func(part queue.Part) bool { return !fits(part) })
	slices.SortStableFunc(found, func(a, b queue.Part) int {
		return cmp.Compare(slices.Index(urgency, a.State), slices.Index(urgency, b.State))
	})
	list := partList{State: job.State, Progress: progressOf(job.Parts), Found: len(found), Parts: []listedPart{}}
	found = found[min(offset, len(found)):]
	for _, part := range found[:min(limit, len(found))] {
		listed := listedPart{Part: part}
		if part.State == queue.Failed && part.LeftOut == "" {
			own, err := d.Queue.Get(r.Context(), part.Job)
			if err != nil && !errors.Is(err, queue.ErrNotFound) {
				return list, err
			}
			listed.Detail = line(own.Detail)
		}
		list.Parts = append(list.Parts, listed)
	}
	return list, nil
}

func partFilter(r *http.Request) (fits func(queue.Part) bool, _ error) {
	query, states := r.URL.Query(), statesIn(r)
	name := strings.ToLower(strings.TrimSpace(query.Get("name")))
	for _, state := range states {
		if !slices.Contains(allStates, state) {
			return nil, refusef(http.StatusBadRequest, "there is no state %.40q; choose from %v", state, allStates)
		}
	}
	leftOut, err := yesOrNo(r, "left_out")
	return func(part queue.Part) bool {
		return (states == nil || slices.Contains(states, part.State)) && strings.Contains(strings.ToLower(part.Name), name) &&
			(leftOut == nil || *leftOut == (part.LeftOut != ""))
	}, err
}
