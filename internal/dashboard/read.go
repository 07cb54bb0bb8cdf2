package dashboard

import (
	"cmp"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/report"
	"example.com/mm/internal/source/schedule"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// number reads a parameter of the query, which is usual if it is left out.
func number(r *http.Request, name string, usual, least, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err == nil && n >= least && n <= most {
		return n, nil
	}
	if most == math.MaxInt {
		return 0, refusef(http.StatusBadRequest, "%s is %.40q; make it a whole number, %d or more", name, text, least)
	}
	return 0, refusef(http.StatusBadRequest, "%s is %.40q; make it a number from %d to %d", name, text, least, most)
}

// yesOrNo reads a parameter of the query, which is nil if it is left out.
func yesOrNo(r *http.Request, name string) (*bool, error) {
	switch text := r.URL.Query().Get(name); text {
	case "":
		return nil, nil
	case "true", "false":
		return new(text == "true"), nil
	default:
		return nil, refusef(http.StatusBadRequest, "%s is %.40q; make it true or false", name, text)
	}
}

func stateOf(typed string) queue.State { return queue.State(strings.ToLower(strings.TrimSpace(typed))) }

func oneJob(r *http.Request, job queue.Job) (queue.Job, error) {
	switch without := r.URL.Query().Get("without"); without {
	case "":
	case "parts":
		job.Parts = nil
	default:
		return job, refusef(http.StatusBadRequest, "without is %.40q; only parts can be left out", without)
	}
	return job, nil
}

// statesIn returns the states that a query names.
func statesIn(r *http.Request) (states []queue.State) {
	for _, state := range strings.Fields(strings.ReplaceAll(strings.Join(r.URL.Query()["state"], ","), ",", " ")) {
		states = append(states, stateOf(state))
	}
	return states
}

// listedJob is a job without the fields that have no small bound.
type listedJob struct {
	ID       string        `json:"id"`
	State    queue.State   `json:"state"`
	Reason   queue.Reason  `json:"reason"`
	Verdict  queue.Verdict `json:"verdict"`
	Skipped  queue.Skip    `json:"skipped,omitempty"`
	Headline string        `json:"headline"`
	Detail   string        `json:"detail"`
	Cause    string        `json:"cause,omitempty"`
	Keeps    queue.Keeping `json:"keeps,omitempty"`
	WaitsFor *queue.Wait   `json:"waits_for,omitempty"`
	Progress progress      `json:"progress,omitzero"`
	Repo     string        `json:"repo"`
	Batch    string        `json:"batch,omitempty"`
	Created  time.Time     `json:"created"`
	Ended    time.Time     `json:"ended,omitzero"`
}

type jobList struct {
	Jobs []listedJob `json:"jobs"`
	Next string      `json:"next"`
}

func (d Dashboard) list(r *http.Request) (jobList, error) {
	query := r.URL.Query()
	limit, badLimit := number(r, "limit", 50, 1, 200)
	skipped, badSkipped := yesOrNo(r, "skipped")
	if err := errors.Join(badLimit, badSkipped); err != nil {
		return jobList{}, err
	}
	filter := queue.Filter{States: statesIn(r), Skipped: skipped, Repo: query.Get("repo"), After: query.Get("after"), Limit: limit}
	page, err := d.Queue.List(r.Context(), filter)
	list := jobList{Jobs: []listedJob{}, Next: page.Next}
	for _, job := range page.Jobs {
		job.Spec = setup.Shown(job.Spec)
		list.Jobs = append(list.Jobs, listedJob{
			ID: job.ID, State: job.State, Reason: job.Reason, Verdict: job.Verdict, Skipped: job.Skipped,
			Headline: line(cmp.Or(job.Title, job.Spec.Title, job.Spec.Request, job.Spec.Run)), Detail: line(cmp.Or(job.Question, job.Detail)),
			Cause: causeOf(job), Keeps: job.Spec.Keeps, WaitsFor: job.WaitsFor, Progress: progressOf(job.Parts),
			Repo: job.Spec.Repo, Batch: job.Spec.Batch, Created: job.Created, Ended: job.Ended,
		})
	}
	return list, err
}

// causeOf says why a job needs review, or which check failed it.
func causeOf(job queue.Job) string {
	if job.State == queue.NeedsReview || job.Reason == queue.ReasonChecks {
		return report.Why(job)
	}
	return ""
}

func line(text string) string { return safetext.Line(phrase.Head(text, 2000), 200) }

func (d Dashboard) counts(r *http.Request) (map[queue.State]int, error) {
	counts, err := d.Queue.Counts(r.Context())
	return withZeros(counts, allStates, queue.Skipped), err
}

var (
	ends      = []queue.State{queue.Succeeded, queue.NeedsReview, queue.Failed, queue.Cancelled}
	allStates = append([]queue.State{queue.Queued, queue.Running, queue.Waiting}, ends...)
)

// withZeros has a number for each of the states, so that a script need not tell none from null.
func withZeros(counts map[queue.State]int, states []queue.State, more ...queue.State) map[queue.State]int {
	all := map[queue.State]int{}
	for _, state := range slices.Concat(states, more) {
		all[state] = counts[state]
	}
	return all
}

type period struct {
	Start        time.Time           `json:"start"`
	Jobs         map[queue.State]int `json:"jobs"`
	InputTokens  int                 `json:"input_tokens"`
	OutputTokens int                 `json:"output_tokens"`
}

func (d Dashboard) activity(r *http.Request) ([]period, error) {
	count, err := number(r, "periods", 24, 1, 400)
	if err != nil {
		return nil, err
	}
	text := cmp.Or(r.URL.Query().Get("step"), "1h")
	step, err := time.ParseDuration(text)
	if err != nil || step < time.Minute || step > 7*24*time.Hour {
		return nil, refusef(http.StatusBadRequest, "step is %.40q; make it a time from 1m to 168h", text)
	}
	// Whole steps keep a period's bounds from moving between one request and the next.
	since := time.Now().UTC().Truncate(step).Add(-time.Duration(count-1) * step)
	found, err := d.Queue.Activity(r.Context(), since, step)
	var periods []period
	for _, p := range found[max(0, len(found)-count):] {
		periods = append(periods, period{p.Start, withZeros(p.Ended, ends, queue.Skipped), p.InputTokens, p.OutputTokens})
	}
	return periods, err
}

func (d Dashboard) workers(r *http.Request) ([]queue.Worker, error) {
	return d.Queue.Workers(r.Context())
}

func (d Dashboard) schedules(r *http.Request) ([]schedule.Schedule, error) {
	return schedule.List(r.Context(), d.Queue)
}
