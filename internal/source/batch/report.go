package batch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/store/pulls"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// Summary is a run without its repositories.
type Summary struct {
	Name   string `json:"name"`
	Run    int    `json:"run"`
	DryRun bool   `json:"dry_run"`
	// Pass is the command that last worked on it: apply, retry or publish.
	Pass string `json:"pass"`
	// State is running, finished, stopped or cancelled.
	State   string    `json:"state"`
	Stop    Stop      `json:"stop"`
	Detail  string    `json:"detail"`
	Total   int       `json:"total"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Summary sums the run up.
func (r Run) Summary() Summary {
	s := Summary{
		Name: r.Name, Run: r.Number, DryRun: r.DryRun, Pass: r.Pass.Kind, State: "finished", Stop: r.Pass.Stop, Detail: r.Pass.Detail,
		Total: r.Repos.Len, Started: r.Started, Ended: r.Pass.Ended,
	}
	switch {
	case r.Going():
		s.State = "running"
		if r.Repos.ID == "" && s.Detail == "" {
			s.Detail = "the organisation's repositories are not listed yet"
		}
	case s.Stop == StopCancelled:
		s.State = "cancelled"
	case s.Stop != "":
		s.State = "stopped"
	}
	return s
}

// Report is a run with each of its repositories.
type Report struct {
	Overview
	Repos []Row `json:"repos"`
	// Notes say what the report cannot show.
	Notes []string `json:"notes"`
	// Past is set on a run that another has followed. It is as it stood when that began.
	Past bool `json:"past,omitempty"`

	store   Store
	run     Run
	records records
}

// WithFormer adds a row for each open pull request of the batch in a repository that the run does not have. It counts none of them.
func (r Report) WithFormer() Report {
	r.Repos = slices.Clone(r.Repos)
	for _, key := range slices.Sorted(maps.Keys(r.records)) {
		p := r.records[key]
		if p.Open() && !slices.ContainsFunc(r.Repos, func(row Row) bool { return row.record.URL == p.URL }) {
			r.Repos = append(r.Repos, Row{Name: ShortName(p.Repo), Repo: p.Repo, Former: true, record: p})
		}
	}
	return r
}

// Dropped reports whether it is of a dry run that was cancelled.
func (r Report) Dropped() bool { return r.run.Dropped }

// Facts are what has happened to a batch's jobs and pull requests that the batch had no part in.
type Facts struct {
	Pulls []pulls.Pull
	// Retries is that of queue.LooseEnds.
	Retries map[string]queue.Lead
}

func (s Store) factsSince(ctx context.Context, started time.Time) (Facts, error) {
	records, err := pulls.Store{Queue: s.Queue}.List(ctx)
	if err != nil {
		return Facts{}, err
	}
	loose, err := s.Queue.LooseEnds(ctx, started.Add(-time.Hour)) // clocks differ
	return Facts{records, loose.Retries}, err
}

// Report describes a batch's latest run. It asks no forge, and reads only the jobs that are under way or were retried by hand.
func (s Store) Report(ctx context.Context, name string) (Report, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return Report{}, err
	}
	facts, err := s.factsSince(ctx, run.Started)
	if err != nil {
		return Report{}, err
	}
	return s.latest(ctx, run, facts)
}

// Reports describes each batch's latest run, the newest first.
func (s Store) Reports(ctx context.Context, facts Facts) ([]Report, error) {
	runs, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	return s.reportsOf(ctx, runs, facts)
}

// Overviews sums up each batch's latest run, the newest first.
func (s Store) Overviews(ctx context.Context) ([]Overview, error) {
	runs, err := s.List(ctx)
	if err != nil || len(runs) == 0 {
		return []Overview{}, err
	}
	facts, err := s.factsSince(ctx, runs[len(runs)-1].Started)
	if err != nil {
		return nil, err
	}
	reports, err := s.reportsOf(ctx, runs, facts)
	return phrase.Each(reports, func(r Report) Overview { return r.Overview }), err
}

func (s Store) reportsOf(ctx context.Context, runs []Run, facts Facts) ([]Report, error) {
	reports := make([]Report, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i, run := range runs {
		group.Go(func() (err error) {
			reports[i], err = s.latest(ctx, run, facts)
			return err
		})
	}
	return reports, group.Wait()
}

// latest is report, of the next run if that has just begun.
func (s Store) latest(ctx context.Context, run Run, facts Facts) (Report, error) {
	report, err := s.report(ctx, run, facts)
	if !errors.Is(err, errReplaced) {
		return report, err
	}
	if run, err = s.Get(ctx, run.Name); err != nil {
		return report, err
	}
	return s.report(ctx, run, facts)
}

func (s Store) report(ctx context.Context, run Run, facts Facts) (Report, error) {
	tasks, err := s.tasks(ctx, run.Repos, 0, run.Repos.Len)
	if err != nil {
		return Report{}, err
	}
	all, err := s.recallAll(ctx, run.Name)
	if err != nil {
		return Report{}, err
	}
	if err := s.addUnderWay(ctx, run, all); err != nil {
		return Report{}, err
	}
	report := Report{Overview: Overview{Summary: run.Summary()}, Repos: []Row{}, Notes: []string{}, store: s, run: run}
	names, records := shortNames(tasks), recordsOf(run.Name, facts.Pulls)
	report.records = records
	for i, t := range tasks {
		m := all[RepoKey(t.Repo)]
		if err := s.addRetries(ctx, &m, facts.Retries); err != nil {
			return Report{}, err
		}
		row := Row{Name: names[i], Repo: t.Repo, repo: t.BatchRepo, memory: m, record: records.of(t.Repo, m), reached: m.Run == run.Number}
		if row.reached {
			row.Latest = m.Pass == run.Pass.Number
			report.Tokens += m.Tokens + m.Last.Usage.Tokens()
		}
		report.Repos = append(report.Repos, row)
	}
	report.settle()
	return report, nil
}

// addUnderWay lays the slots' jobs over what is remembered.
func (s Store) addUnderWay(ctx context.Context, run Run, all map[string]memory) (err error) {
	for _, slot := range run.Pass.Slots {
		job := queue.Job{State: queue.Queued, Spec: queue.Spec{Hold: slot.Task.Hold}}
		if slot.Job != "" {
			if job, err = s.job(ctx, slot.Job, slot.Task.Hold); err != nil {
				return err
			}
		}
		m := all[RepoKey(slot.Task.Repo)]
		m.note(run, slot.Task.BatchRepo, job, OutcomeOf(job))
		all[RepoKey(slot.Task.Repo)] = m
	}
	return nil
}

// addRetries lays over what is remembered the jobs that a person has made of it by retrying one.
func (s Store) addRetries(ctx context.Context, m *memory, retries map[string]queue.Lead) error {
	for seen := map[string]bool{m.Last.Job: true}; m.Last.Done(); {
		next, found := retries[m.Last.Job]
		for _, earlier := range []string{m.Made.Job, m.Pushed.Job} {
			if other := retries[earlier]; other.Created.After(m.Last.Ended) && other.Created.After(next.Created) {
				next, found = other, true
			}
		}
		if !found || seen[next.ID] {
			break
		}
		seen[next.ID] = true
		job, err := s.job(ctx, next.ID, m.Last.Held)
		if err != nil {
			return err
		}
		o, err := s.outcomeOf(ctx, job)
		if err != nil {
			return err
		}
		m.Tokens += m.Last.Usage.Tokens()
		m.learn(job, o)
	}
	return nil
}
