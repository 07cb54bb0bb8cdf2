package dashboard

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/upkeep"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

func (d Dashboard) batchStore() batch.Store { return batch.Store{Queue: d.Queue} }

// listedRun has the words in which mm-submit gives a run's state.
type listedRun struct {
	batch.Overview
	Words string `json:"words"`
}

func listRuns(runs []batch.Overview, err error) ([]listedRun, error) {
	return append([]listedRun{}, phrase.Each(runs, func(o batch.Overview) listedRun { return listedRun{o, o.Words()} })...), err
}

func (d Dashboard) batches(r *http.Request) ([]listedRun, error) {
	return listRuns(d.batchStore().Overviews(r.Context()))
}

func (d Dashboard) earlierRuns(r *http.Request) ([]listedRun, error) {
	return listRuns(d.batchStore().Earlier(r.Context(), r.PathValue("name")))
}

type shownRun struct {
	batch.Report
	Words string `json:"words"`
}

func (d Dashboard) batch(r *http.Request) (shownRun, error) {
	run, err := number(r, "run", 0, 1, math.MaxInt)
	if err != nil {
		return shownRun{}, err
	}
	report, err := d.batchStore().ReportOf(r.Context(), r.PathValue("name"), run)
	return shownRun{report, report.Words()}, err
}

// order is the body of a request that acts on a batch.
type order struct {
	// Run and Ended, if given, are those that the caller read. Ended changes with each publish and retry.
	Run   int       `json:"run"`
	Ended time.Time `json:"ended"`
	Repos []string  `json:"repos"`
}

// readOrder refuses an order that is for the batch as it once was, or that touches a repository which the worker does not take.
func (d Dashboard) readOrder(r *http.Request, touches func(batch.Row) bool) (order, error) {
	o, err := decode[order](r, "{}")
	if err != nil {
		return o, err
	}
	if o.Repos != nil && len(o.Repos) == 0 {
		return o, refusef(http.StatusBadRequest, "repos is empty; name some, or leave it out for all")
	}
	report, err := d.batchStore().Report(r.Context(), r.PathValue("name"))
	if err != nil {
		return o, err
	}
	if cmp.Or(o.Run, report.Run) != report.Run || !o.Ended.IsZero() && !o.Ended.Equal(report.Ended) {
		return o, refusef(http.StatusBadRequest, "the batch has gone on since you read it, and run %d is now %s; look at it again",
			report.Run, report.Words())
	}
	rows, err := report.Pick(o.Repos)
	if err != nil {
		return o, refusal{http.StatusBadRequest, err}
	}
	for _, row := range rows {
		if !touches(row) {
			continue
		}
		if err := d.admit(row.Repo); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (d Dashboard) publishBatch(r *http.Request) (batch.Summary, error) {
	o, err := d.readOrder(r, batch.Row.Publishable)
	if err != nil {
		return batch.Summary{}, err
	}
	return begun(d.batchStore().Publish(r.Context(), r.PathValue("name"), o.Repos))
}

func (d Dashboard) retryBatch(r *http.Request) (batch.Summary, error) {
	o, err := d.readOrder(r, batch.Row.Retriable)
	if err != nil {
		return batch.Summary{}, err
	} else if o.Repos != nil {
		return batch.Summary{}, refusef(http.StatusBadRequest, "a batch's retry takes no repos; for one repository, retry its job")
	}
	return begun(d.batchStore().Retry(r.Context(), r.PathValue("name")))
}

// begun answers for a pass. One that did not begin was refused, unless the queue is out of reach.
func begun(run batch.Run, err error) (batch.Summary, error) {
	if err != nil && !errors.Is(err, queue.ErrUnreachable) {
		err = refusal{http.StatusBadRequest, err}
	}
	return run.Summary(), err
}

type mergeReport struct {
	Repos []upkeep.Merging `json:"repos"`
	// Stopped says why the rest were not tried. Some may have been merged by then, so it is no failure of the request.
	Stopped string `json:"stopped,omitempty"`
}

func (d Dashboard) mergeBatch(r *http.Request) (mergeReport, error) {
	o, err := d.readOrder(r, func(row batch.Row) bool { return row.Record().Open() })
	if err != nil {
		return mergeReport{}, err
	}
	return d.merge(r.Context(), r.PathValue("name"), o.Repos)
}

// merge awaits no check, since that can take longer than a request may.
func (d Dashboard) merge(ctx context.Context, name string, repos []string) (mergeReport, error) {
	tried, err := upkeep.Keeper{Queue: d.Queue, Forges: d.Forges}.MergeBatch(ctx, name, repos, nil)
	if err != nil && tried != nil {
		return mergeReport{tried, line(err.Error())}, nil
	}
	return mergeReport{Repos: tried}, err
}
