package batch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// Summary is a run without its repositories.
type Summary struct {
	Name   string `json:"name"`
	Run    int    `json:"run"`
	DryRun bool   `json:"dry_run"`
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
		Name: r.Name, Run: r.Number, DryRun: r.DryRun, State: "finished", Stop: r.Pass.Stop, Detail: r.Pass.Detail,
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
	Summary
	Counts map[queue.State]int `json:"counts"`
	Tokens int                 `json:"tokens"`
	Repos  []Row               `json:"repos"`
	// Notes say what the report cannot show.
	Notes []string `json:"notes"`

	run Run
}

// Row is one repository of a run.
type Row struct {
	// Name is the shortest end of Repo that tells it from the others: owner/name, as a rule.
	Name string `json:"name"`
	Repo string `json:"repo"`
	Outcome
	// Pull is the batch's latest pull request there, which an earlier run may have opened.
	Pull *Pull `json:"pull"`
	// Patch is for the caller to fill in.
	Patch string `json:"patch,omitempty"`
	// Latest is set if the run's latest pass came to this repository.
	Latest bool `json:"-"`

	repo config.BatchRepo
}

// Report describes a batch's latest run. It asks no forge, and reads only the jobs that are under way.
func (s Store) Report(ctx context.Context, name string) (Report, error) {
	report, err := s.report(ctx, name)
	if errors.Is(err, errReplaced) {
		return s.report(ctx, name)
	}
	return report, err
}

func (s Store) report(ctx context.Context, name string) (Report, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return Report{}, err
	}
	tasks, err := s.tasks(ctx, run.Repos, 0, run.Repos.Len)
	if err != nil {
		return Report{}, err
	}
	all, err := s.recallAll(ctx, name)
	if err != nil {
		return Report{}, err
	}
	if err := s.addUnderWay(ctx, run, all); err != nil {
		return Report{}, err
	}
	report := Report{Summary: run.Summary(), Counts: map[queue.State]int{}, Repos: []Row{}, Notes: []string{}, run: run}
	names := shortNames(tasks)
	for i, t := range tasks {
		m, row := all[repoKey(t.Repo)], Row{Name: names[i], Repo: t.Repo, Outcome: Outcome{State: Pending}, repo: t.BatchRepo}
		if m.Run == run.Number {
			row.Outcome, row.Latest = m.Last, m.Pass == run.Pass.Number
			report.Tokens += m.Tokens + m.Last.Usage.Tokens()
		}
		if m.Pull != "" {
			row.Pull = &Pull{URL: m.Pull}
			if m.Merged {
				row.Pull.State = forge.PullMerged
			}
		}
		report.Counts[row.State]++
		report.Repos = append(report.Repos, row)
	}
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
		m := all[repoKey(slot.Task.Repo)]
		m.note(run, slot.Task.BatchRepo, job)
		all[repoKey(slot.Task.Repo)] = m
	}
	return nil
}

// ShortName is a repository's owner/name, or the name of its folder.
func ShortName(repo string) string {
	key := repoKey(repo)
	if filepath.IsAbs(key) {
		return filepath.Base(key)
	}
	_, name, _ := strings.Cut(key, "/")
	return name
}

func shortNames(tasks []task) []string {
	names, uses := make([]string, len(tasks)), map[string]int{}
	for i, t := range tasks {
		names[i] = ShortName(t.Repo)
		uses[names[i]]++
	}
	for i, t := range tasks {
		if uses[names[i]] > 1 {
			names[i] = repoKey(t.Repo)
		}
	}
	return names
}

// Pick returns the rows of the repositories named, each once; with no names, all.
// A name is any spelling of the address, or an end of it that only one has.
func (r Report) Pick(names []string) ([]Row, error) {
	if len(names) == 0 {
		return r.Repos, nil
	}
	keys := phrase.Each(r.Repos, func(row Row) string { return repoKey(row.Repo) })
	var picked []int
	for _, name := range names {
		i, err := r.find(keys, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		picked = append(picked, i)
	}
	var rows []Row
	for _, i := range slices.Compact(slices.Sorted(slices.Values(picked))) {
		rows = append(rows, r.Repos[i])
	}
	return rows, nil
}

func (r Report) find(keys []string, name string) (int, error) {
	bare := func(text string) string {
		return strings.ToLower(strings.TrimSuffix(strings.TrimRight(text, "/"), ".git"))
	}
	var ends []int
	known, exact := []string{}, repoKey(name)
	for i, key := range keys {
		if key == exact || r.Repos[i].Name == name {
			return i, nil
		}
		known = append(known, r.Repos[i].Name)
		if strings.HasSuffix("/"+bare(key), "/"+bare(name)) {
			ends = append(ends, i)
		}
	}
	switch {
	case len(ends) == 1:
		return ends[0], nil
	case len(ends) > 1:
		return 0, fmt.Errorf("%q could be %s or %s; give more of the name", name, keys[ends[0]], keys[ends[1]])
	case len(known) == 0:
		return 0, fmt.Errorf("the batch %s has no repositories yet", r.Name)
	}
	return 0, fmt.Errorf("the batch %s has no repository %q; did you mean %q?", r.Name, name, phrase.Nearest(name, known))
}
