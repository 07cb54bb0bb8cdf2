package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/config"
	"example.com/mm/internal/disk"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/jet"
)

const (
	// minFree is the room on its disk below which a worker takes no job.
	minFree = 256 << 20
	// nearlyFull is the room below which a command's failure is put down to the disk.
	nearlyFull = 16 << 20
)

// watch keeps the worker's status true until ctx ends.
func (w *Worker) watch(ctx context.Context) {
	for last := time.Now(); jet.Pause(ctx, w.settings.Lease/3) == nil; {
		if _, problem := w.status.now(); problem != "" || time.Since(last) > 2*w.settings.Lease {
			w.checkUp(ctx)
			w.trimCache(ctx)
			last = time.Now()
		}
	}
}

// checkUp tries all that the worker's jobs need. It spends no token.
func (w *Worker) checkUp(ctx context.Context) {
	w.checkDisk(ctx)
	w.checkForges(ctx)
	for name, model := range w.settings.Models {
		w.checkModel(ctx, name, model)
	}
}

func (w *Worker) report(ctx context.Context, source string, problem error) {
	if ctx.Err() != nil {
		return // a check that was cut short found nothing out
	}
	if problem != nil {
		problem = errors.New(w.settings.Env.Secrets.Redact(problem.Error()))
	}
	w.status.report(source, problem)
}

// needs reports whether the worker stops without a model: its default one, or with none, any.
func (w *Worker) needs(model string) bool { return cmp.Or(w.settings.DefaultModel, model) == model }

func (w *Worker) checkModel(ctx context.Context, name string, model config.Model) {
	if !w.needs(name) {
		return
	}
	problem := agentloop.Probe(ctx, w.settings.Endpoint(model, ""))
	if cause, down := errors.AsType[*agentloop.UnavailableError](problem); !down || cause.Faulty {
		problem = nil // a job may name what is missing, or else fails with the mend
	}
	// A server may list its models and yet answer no request, which only a job finds out.
	w.report(ctx, "model "+name, cmp.Or(problem, w.knownDown(name)))
}

// modelOutage is why a job gave up waiting for a model, and until when no other tries.
type modelOutage struct {
	cause error
	until time.Time
}

// knownDown returns the cause, if a job has just found a model to be down.
func (w *Worker) knownDown(name string) error {
	if known, ok := w.downModels.Load(name); ok && time.Now().Before(known.(modelOutage).until) {
		return known.(modelOutage).cause
	}
	return nil
}

// checkForges returns the hosts of the forges that refuse the worker's
// credentials. One that is merely down stops only its own jobs.
func (w *Worker) checkForges(ctx context.Context) (refusing []string) {
	var problems []error
	for _, probe := range w.forges.Probe(ctx) {
		if errors.Is(probe.Err, forge.ErrUnauthorized) {
			refusing, problems = append(refusing, probe.Site.Host), append(problems, probe.Err)
		}
	}
	w.report(ctx, "forges", errors.Join(problems...))
	return refusing
}

// checkDisk gives up the cache before it gives up taking jobs.
func (w *Worker) checkDisk(ctx context.Context) {
	if w.lacks(minFree) != nil {
		sweep(w.cacheDir("jobs"))
		_, _ = disk.Trim(ctx, w.settings.Env.Cache, 0) // what counts is the room that there is then
	}
	w.report(ctx, "disk", w.lacks(minFree))
}

// lacks returns an error if the cache's disk has fewer than so many bytes free.
func (w *Worker) lacks(bytes int64) error {
	cache := w.settings.Env.Cache
	if free, err := disk.Free(cache); err == nil && free < bytes {
		return fmt.Errorf("the disk of %s is full, with %d MB left; free some space, or set MM_CACHE to a larger disk", cache, free>>20)
	}
	return nil
}
