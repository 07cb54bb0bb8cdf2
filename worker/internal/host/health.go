package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/cache"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

const (
	// minFree is the room on its disk below which a worker takes no job.
	minFree = 256 << 20
	// nearlyFull is the room below which a command's failure is put down to the disk.
	nearlyFull = 16 << 20
)

// Watch keeps the worker's status true until ctx ends. The queue has a watch
// of its own, since a look at it or at a model can take long.
func (h *Host) Watch(ctx context.Context, member *queue.Member) {
	var queueWatch sync.WaitGroup
	defer queueWatch.Wait()
	queueWatch.Go(func() {
		h.regularly(ctx, func() { h.Report(ctx, "queue", member.Check(ctx)) })
	})
	h.regularly(ctx, func() {
		h.CheckUp(ctx)
		h.TrimCache(ctx)
	})
}

// regularly checks once in two leases, and three times a lease while anything is wrong.
func (h *Host) regularly(ctx context.Context, check func()) {
	for last := time.Now(); streams.Pause(ctx, h.Settings.Lease/3) == nil; {
		if _, problem := h.Status.Now(); problem != "" || len(h.Status.Down()) > 0 || time.Since(last) > 2*h.Settings.Lease {
			check()
			last = time.Now()
		}
	}
}

// CheckUp tries all that the worker's jobs need. It spends no token.
func (h *Host) CheckUp(ctx context.Context) {
	h.CheckDisk(ctx)
	h.CheckForges(ctx)
	down := h.Status.Down()
	for name := range h.Settings.Models {
		if _, isDown := down[queue.NeedModel(name)]; isDown || h.needs(name) {
			h.checkModel(ctx, name)
		}
	}
}

// Report says what is wrong with one thing that the worker needs, unless the check was cut short and so found nothing out.
func (h *Host) Report(ctx context.Context, source string, problem error) {
	if ctx.Err() == nil {
		h.Status.Report(source, h.redacted(problem))
	}
}

func (h *Host) reportDown(ctx context.Context, need queue.Need, problem error) {
	if ctx.Err() == nil {
		h.Status.reportDown(need, h.redacted(problem))
	}
}

func (h *Host) redacted(problem error) error {
	if problem == nil {
		return nil
	}
	return errors.New(safetext.Line(h.Settings.Env.Secrets.Redact(problem.Error()), 1000))
}

// needs reports whether the worker is not ready without a model: its default one, or with none, any.
func (h *Host) needs(model string) bool { return cmp.Or(h.Settings.DefaultModel, model) == model }

// Lacking says which of the things that are down an ordinary job needs; "" if none.
func (h *Host) Lacking(down map[queue.Need]string) string {
	down = maps.Clone(down)
	for name := range h.Settings.Models {
		if !h.needs(name) {
			delete(down, queue.NeedModel(name))
		}
	}
	return joinCauses(down)
}

func (h *Host) checkModel(ctx context.Context, name string) {
	problem := agentloop.Probe(ctx, setup.Endpoint(h.Settings, h.Settings.Models[name], ""))
	if cause, down := errors.AsType[*agentloop.UnavailableError](problem); !down || cause.Faulty {
		problem = nil // a job may name what is missing, or else fails with the fix
	}
	// A server may list its models and yet answer no request, which only a job finds out.
	h.reportDown(ctx, queue.NeedModel(name), cmp.Or(problem, h.KnownDown(name)))
}

// modelOutage is why a job gave up waiting for a model, and until when no other tries.
type modelOutage struct {
	cause error
	until time.Time
}

// ModelDown takes note that a job has found a model to be down.
func (h *Host) ModelDown(ctx context.Context, name string, cause *agentloop.UnavailableError) {
	if h.KnownDown(name) == nil {
		rest := min(max(h.Settings.Lease, cause.Wait), time.Hour)
		h.mu.Lock()
		h.downModels[name] = modelOutage{cause, time.Now().Add(rest)}
		h.mu.Unlock()
	}
	h.checkModel(ctx, name)
}

// KnownDown returns the cause, if a job has just found a model to be down.
func (h *Host) KnownDown(name string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if known := h.downModels[name]; time.Now().Before(known.until) {
		return known.cause
	}
	return nil
}

// CheckForges returns the hosts of the forges that refuse the worker's
// credentials. One that is merely down stops only its own jobs.
func (h *Host) CheckForges(ctx context.Context) (refusing []string) {
	for _, probe := range h.Forges.InUse().Probe(ctx) {
		var problem error
		if errors.Is(probe.Err, forge.ErrUnauthorized) {
			refusing, problem = append(refusing, probe.Site.Host), probe.Err
		}
		h.reportDown(ctx, queue.NeedForge(probe.Site.Host), problem)
	}
	return refusing
}

// CheckDisk gives up the cache before it gives up taking jobs.
func (h *Host) CheckDisk(ctx context.Context) {
	if h.lacks(minFree) != nil {
		h.sweep()
		_, _ = cache.Trim(ctx, h.Settings.Env.Cache, 0) // what counts is the room that there is then
	}
	h.Report(ctx, "disk", h.lacks(minFree))
}

// DiskFull reports whether the cache's disk is so full that it is the likely cause of any failure.
func (h *Host) DiskFull() bool { return h.lacks(nearlyFull) != nil }

// lacks returns an error if the cache's disk has fewer than so many bytes free.
func (h *Host) lacks(bytes int64) error {
	dir := h.Settings.Env.Cache
	if free, err := space.Free(dir); err == nil && free < bytes {
		return fmt.Errorf("the disk of %s is full, with %d MB left; free some space, or set MM_CACHE to a larger disk", dir, free>>20)
	}
	return nil
}
