package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sync/errgroup"

	"example.com/mm/queue"
)

var storedSpec = queue.Spec{Repo: "https://git.example.com/acme/api", Request: strings.Repeat("Fix the failing test. ", 10)}

// finishNext stands in for a worker: it takes a job, logs a line, and ends it.
func finishNext(ctx context.Context, q *queue.Queue, fails bool) error {
	claim, err := q.Next(ctx, 30*time.Second)
	if err != nil {
		return err
	} else if fails {
		return claim.Finish(ctx, queue.Job{State: queue.Failed, Reason: queue.ReasonChecks, Verdict: queue.VerdictRed})
	}
	return finish(ctx, claim)
}

// failsEvery makes one stored job in so many fail, and so be in the inbox.
const failsEvery = 20

func finish(ctx context.Context, claim *queue.Claim) error {
	claim.Note([]byte(`{"format":1,"kind":"stage","text":"work"}`))
	return claim.Finish(ctx, queue.Job{State: queue.Succeeded, Verdict: "green", Answer: strings.Repeat("The test passes now. ", 10)})
}

// archive is a site whose queue holds ended jobs.
type archive struct {
	*site
	queue *queue.Queue
	// ids are a sample of its jobs, of every age.
	ids []string
	// claim is the one that is being timed.
	claim *queue.Claim
	// dashboard is the address of its worker, once it has one.
	dashboard string
}

// newArchive runs the jobs through a server that does not sync, which would take an hour.
func (r *rig) newArchive(ctx context.Context, jobs int) (a *archive, err error) {
	a = &archive{ids: make([]string, 100)}
	if a.site, err = r.newSite(""); err != nil {
		return nil, err
	}
	unsynced, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: a.queueDir(), NoSigs: true, NoLog: true})
	if err != nil {
		return nil, err
	}
	unsynced.Start()
	defer unsynced.WaitForShutdown()
	defer unsynced.Shutdown()
	if !unsynced.ReadyForConnections(time.Minute) {
		return nil, errors.New("NATS did not start")
	}
	q, err := queue.Open(ctx, queue.Options{URL: unsynced.ClientURL()})
	if err != nil {
		return nil, err
	}
	defer q.Close()
	return a, a.fill(ctx, q, jobs)
}

func (a *archive) fill(ctx context.Context, q *queue.Queue, jobs int) error {
	var made atomic.Int64
	group, filling := errgroup.WithContext(ctx)
	for range 32 {
		group.Go(func() error {
			for n := int(made.Add(1)); n <= jobs; n = int(made.Add(1)) {
				job, err := q.Submit(filling, storedSpec, queue.SubmitOptions{})
				if err == nil {
					err = finishNext(filling, q, n%failsEvery == 1)
				}
				if err != nil {
					return err
				}
				if every := jobs / len(a.ids); n%every == 0 {
					a.ids[n/every-1] = job.ID
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	counts, err := q.Counts(ctx)
	if err == nil && counts[queue.Succeeded]+counts[queue.Failed] != jobs {
		err = fmt.Errorf("the queue holds %v, and not %d jobs that have ended", counts, jobs)
	}
	return err
}

// probe is something to time on an archive, given one of its jobs. A limit of 0 is no target.
type probe struct {
	work  string
	limit float64
	do    func(ctx context.Context, a *archive, id string) error
}

// command is a probe that runs mm-submit, with the first letters of the job's id as its last argument.
func command(work string, limit float64, name string, letters int) probe {
	return probe{work, limit, func(ctx context.Context, a *archive, id string) error {
		_, err := output(a.mm(ctx, "mm-submit", strings.Fields(name+" --json "+id[:letters])...))
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && letters > 0 && exit.ExitCode() == 1 && strings.Contains(err.Error(), `"failed"`) {
			return nil // that is how the job ended
		}
		return err
	}}
}

// probes run in this order, so that each list has a new job to bring into the index.
var probes = []probe{
	{"a submit, with 100,000 jobs stored and with 1,000", 2, func(ctx context.Context, a *archive, _ string) error {
		_, err := a.queue.Submit(ctx, storedSpec, queue.SubmitOptions{})
		return err
	}},
	{"a claim", 2, func(ctx context.Context, a *archive, _ string) (err error) {
		a.claim, err = a.queue.Next(ctx, 30*time.Second)
		return err
	}},
	{"ending the claim", 0, func(ctx context.Context, a *archive, _ string) error { return finish(ctx, a.claim) }},
	command("`mm-submit status ID`", 2, "status", 12),
	command("`mm-submit status PREFIX`", 2, "status", 7),
	command("`mm-submit list`", 2, "list", 0),
	{"the call `Find` alone, with a prefix", 0, func(ctx context.Context, a *archive, id string) error {
		_, err := a.queue.Find(ctx, id[:7])
		return err
	}},
	{"the call `List` alone", 0, func(ctx context.Context, a *archive, _ string) error {
		_, err := a.queue.List(ctx, queue.Filter{})
		return err
	}},
	{"a sweep, and an expiry with nothing due", 0, func(ctx context.Context, a *archive, _ string) error {
		_, swept := a.queue.Sweep(ctx)
		_, expired := a.queue.Expire(ctx, time.Now().Add(-time.Hour))
		return errors.Join(swept, expired)
	}},
}

func storedJobs(ctx context.Context, r *rig) (_ []figure, err error) {
	var both [2]*archive
	for i, jobs := range []int{100_000, 1000} {
		if both[i], err = r.newArchive(ctx, jobs); err != nil {
			return nil, err
		}
	}
	unserved, err := timeProbes(ctx, both, r.runs, command("`status` when it has to start the embedded queue", 0, "status", 12))
	if err != nil {
		return nil, err
	}
	for _, a := range both {
		if a.queue, err = a.serveQueue(ctx); err != nil {
			return nil, err
		}
	}
	served, err := timeProbes(ctx, both, 5*r.runs, probes...)
	if err != nil {
		return nil, err
	}
	// Last, since a worker would take the jobs of the other probes.
	for _, a := range both {
		if err := a.startDashboard(ctx); err != nil {
			return nil, err
		}
	}
	shown, err := timeProbes(ctx, both, r.runs, views()...)
	return slices.Concat(served, unserved, shown), err
}

// timeProbes takes the archives in turns. The first run on each is given apart.
func timeProbes(ctx context.Context, both [2]*archive, runs int, probes ...probe) (figures []figure, err error) {
	took := make([][2]times, len(probes))
	for run := range 1 + runs {
		for side, a := range both {
			for i, p := range probes {
				began := time.Now()
				if err := p.do(ctx, a, a.ids[run*37%len(a.ids)]); err != nil {
					return nil, fmt.Errorf("%s: %w", p.work, err)
				}
				took[i][side] = append(took[i][side], time.Since(began))
			}
		}
	}
	for i, p := range probes {
		f := compared(p.work, took[i][0][1:], took[i][1][1:], p.limit)
		f.measured, f.baseline = f.measured+"; first "+took[i][0][:1].String(), f.baseline+"; first "+took[i][1][:1].String()
		figures = append(figures, f)
	}
	return figures, nil
}
