package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/mm/internal/store/kv"
)

const (
	// pastPrefix is before a batch's name and a place in a ring, so that no old run has to be deleted, which a submitter may not.
	pastPrefix = "batch.past."
	// RunsKept is how many of a batch's earlier runs can be opened.
	RunsKept = 30
	pastRows = 100
)

// pastPage has some of the rows of an earlier run.
type pastPage struct {
	Run  int   `json:"run"`
	Rows []Row `json:"rows"`
}

func pastKey(name string, number int) string {
	return fmt.Sprint(pastPrefix, kv.Name(name), ".", number%RunsKept)
}

// keep stores a report as an earlier run's.
func (s Store) keep(ctx context.Context, report Report) error {
	key := pastKey(report.Name, report.Run)
	for page, rows := range slices.Collect(slices.Chunk(report.Repos, pastRows)) {
		if err := kv.Put(ctx, kv.Of(s.Queue), fmt.Sprint(key, ".", page), pastPage{report.Run, rows}); err != nil {
			return err
		}
	}
	return kv.Put(ctx, kv.Of(s.Queue), key, report.Overview)
}

// ReportOf describes the run with a number; for 0, the latest.
func (s Store) ReportOf(ctx context.Context, name string, number int) (Report, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return Report{}, err
	} else if number == 0 || number == run.Number {
		return s.Report(ctx, name)
	}
	gone := fmt.Errorf("%w %s with a run %d; its latest is %d, and up to %d before that are kept",
		ErrUnknown, name, number, run.Number, RunsKept)
	if number < 0 {
		return Report{}, gone
	}
	key, report := pastKey(name, number), Report{Repos: []Row{}, Past: true}
	if report.Overview, _, err = kv.Get[Overview](ctx, kv.Of(s.Queue), key); err != nil {
		return Report{}, err
	} else if report.Run != number {
		return Report{}, gone
	}
	for n := 0; n*pastRows < report.Total; n++ {
		page, _, err := kv.Get[pastPage](ctx, kv.Of(s.Queue), fmt.Sprint(key, ".", n))
		if err != nil {
			return Report{}, err
		} else if page.Run != number {
			return Report{}, gone
		}
		report.Repos = append(report.Repos, page.Rows...)
	}
	report.Notes = []string{fmt.Sprintf("this is run %d as it stood when the next began; the latest is run %d", number, run.Number)}
	return report, nil
}

// Earlier sums up the runs before a batch's latest that are kept, the newest first.
func (s Store) Earlier(ctx context.Context, name string) ([]Overview, error) {
	run, err := s.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	byKey, err := kv.List[Overview](ctx, kv.Of(s.Queue), pastPrefix+kv.Name(name)+".*")
	maps.DeleteFunc(byKey, func(_ string, o Overview) bool { return o.Run >= run.Number }) // its successor failed to begin
	return append([]Overview{}, slices.SortedFunc(maps.Values(byKey), func(a, b Overview) int { return b.Run - a.Run })...), err
}
