package main

import (
	"context"
	"fmt"
	"time"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

// divider runs jobs in parts. Each part adds a file to one folder, which is the layout that costs most to join.
type divider struct {
	*site
	in repo
	q  *queue.Queue
}

// newDivider has no worker yet. Each of its parts waits so long for the model.
func (r *rig) newDivider(ctx context.Context, wait time.Duration) (d divider, err error) {
	if d.site, err = r.newSite(r.startNoteTaker(wait, func() scripted.Step {
		return scripted.Use("bash", fmt.Sprintf(`{"command": "mkdir -p notes && echo %d > $MM_PART"}`, time.Now().UnixNano()))
	})); err != nil {
		return d, err
	}
	d.in, d.q, err = d.serveFor(ctx, notes())
	return d, err
}

// run returns a job of n parts once it has pushed them all.
func (d divider) run(ctx context.Context, request string, n int) (queue.Job, error) {
	spec := queue.Spec{Repo: d.in.url, Request: request, Each: fmt.Sprintf("seq -f notes/%%g.txt %d", n)}
	job, err := d.q.Submit(ctx, spec, queue.SubmitOptions{})
	if err == nil {
		job, err = d.q.Follow(ctx, job.ID, nil)
	}
	if err == nil && (job.State != queue.Succeeded || job.Verdict != queue.VerdictGreen || job.Delivery == nil || len(job.Files) != n) {
		err = fmt.Errorf("a job of %d parts ended as %s, with %d files: %s", n, job.State, len(job.Files), job.Detail)
	}
	return job, err
}

// timed returns a job's time for each of its n parts: all of it, and that from the last part's end on.
func (d divider) timed(ctx context.Context, n int) (all, joining time.Duration, err error) {
	whole, err := d.run(ctx, "Write a note.", n)
	if err != nil {
		return 0, 0, err
	}
	all = whole.Ended.Sub(whole.Created)
	joining = all
	for _, part := range whole.Parts {
		job, err := d.q.Get(ctx, part.Job)
		if err != nil {
			return 0, 0, err
		}
		joining = min(joining, whole.Ended.Sub(job.Ended))
	}
	return all / time.Duration(n), joining / time.Duration(n), nil
}

// sharedParts gives one job to one worker, and one of eight times the parts to eight.
func sharedParts(ctx context.Context, r *rig) ([]figure, error) {
	const fleet, partsEach, target = 8, 8, 0.85
	d, err := r.newDivider(ctx, modelWait)
	if err != nil {
		return nil, err
	}
	var rates []float64
	started := 0
	for _, workers := range []int{1, fleet} {
		for ; started < workers; started++ {
			if err := d.addWorker(ctx, "--concurrency", "1"); err != nil {
				return nil, err
			}
		}
		if _, err := d.run(ctx, warmUp, workers); err != nil {
			return nil, err
		}
		each, _, err := d.timed(ctx, partsEach*workers)
		if err != nil {
			return nil, err
		}
		rates = append(rates, 1/each.Minutes())
	}
	linear := fleet * rates[0]
	return []figure{{
		work:     fmt.Sprintf("%d workers, on a job whose parts wait 5 s for the model, beside %[1]d times one worker's %.1f", fleet, rates[0]),
		measured: fmt.Sprintf("%.1f parts a minute", rates[1]), baseline: fmt.Sprintf("%.1f", linear),
		ratio: fmt.Sprintf("%.2f", rates[1]/linear), target: fmt.Sprint("at least ", target), met: rates[1] >= target*linear,
	}}, nil
}

// manyParts times a large job between two small ones, so that a drift of the machine, or of the queue, falls on both sides.
func manyParts(ctx context.Context, r *rig) ([]figure, error) {
	const slots = 4
	d, err := r.newDivider(ctx, 0)
	if err != nil {
		return nil, err
	}
	if err := d.addWorker(ctx, "--concurrency", fmt.Sprint(slots)); err != nil {
		return nil, err
	}
	if _, err := d.run(ctx, warmUp, slots); err != nil {
		return nil, err
	}
	many, few := r.parts, r.parts/10
	all, joining := map[int]times{}, map[int]times{}
	for _, n := range []int{few, many, few} {
		each, last, err := d.timed(ctx, n)
		if err != nil {
			return nil, err
		}
		all[n], joining[n] = append(all[n], each), append(joining[n], last)
	}
	return []figure{
		compared(fmt.Sprintf("the time for each part of a job of %d, beside one of %d", many, few), all[many], all[few], 1.5),
		compared("of that, to join, check and push them", joining[many], joining[few], 0),
	}, nil
}
