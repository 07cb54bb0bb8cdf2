// Package doctor tries everything that a worker depends on, each for real, and names
// the fix for whatever is not as it should be.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Status says how a check went.
type Status string

// The statuses. Only Broken keeps jobs from succeeding.
const (
	OK      Status = "ok"
	Note    Status = "note"
	Broken  Status = "broken"
	Skipped Status = "skipped"
)

// Finding is one line of the report. Its text is safe on a terminal, and holds no secret.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Mend is the fix, under its documented JSON key. It is empty only if the status is OK.
	Mend string `json:"mend,omitempty"`
}

func fine(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func note(check, detail, fix string) Finding { return Finding{check, Note, detail, fix} }

func broken(check, detail, fix string) Finding { return Finding{check, Broken, detail, fix} }

func skipped(check, needs string) Finding {
	return Finding{check, Skipped, "not tried, since it needs " + needs, "Fix that, and run the doctor again."}
}

// Options say which worker to examine.
type Options struct {
	// Env reads the environment, and Config is the settings' file; "" is the usual one.
	Env    func() (*config.Env, error)
	Config string
	// Sandbox and NATS, if set, win over the settings' mode and NATS_URL.
	Sandbox, NATS string
	// Monitor, if set, is the address of the monitoring port of a NATS server.
	Monitor string
	// OpenQueue connects as the worker does.
	OpenQueue func(context.Context, *config.Env) (*queue.Queue, error)
	// Repo, if set, is a repository on which to try the worker's rights.
	Repo string
	// Timeout bounds each check; 0 means 30 seconds, and 3 minutes for a model or a fetch.
	Timeout time.Duration
}

const (
	quick = 30 * time.Second
	// slow leaves a server the time to load its model.
	slow = 3 * time.Minute
	// tidyUp is how long a check has to return once its time is over.
	tidyUp = 5 * time.Second
)

type doctor struct {
	Options
	settings config.Worker
	forges   forge.Config
}

// section is a run of checks that belong together. It reports each as it ends.
type section func(ctx context.Context, report func(...Finding))

// Run examines the worker. The sections run side by side, and report gets their
// findings one at a time, always in the same order.
func Run(ctx context.Context, opts Options, report func(Finding)) {
	d := &doctor{Options: opts}
	first := d.load()
	sections := []section{func(_ context.Context, report func(...Finding)) { report(first...) }}
	if d.settings.Env == nil {
		sections = append(sections, d.git, func(_ context.Context, report func(...Finding)) {
			for _, check := range []string{"queue", "disk", "sandbox", "forge", "model"} {
				report(skipped(check, "the environment"))
			}
		})
	} else {
		d.forges = forges.New(d.settings.Env, false)
		sections = append(sections, d.queue, d.git, d.disk, d.sandbox, d.forge, d.models)
	}
	var running sync.WaitGroup
	defer running.Wait()
	var found []chan []Finding
	for _, run := range sections {
		out := make(chan []Finding, 64) // so that no section waits for its turn to be shown
		found = append(found, out)
		running.Go(func() {
			defer close(out)
			run(ctx, func(findings ...Finding) { out <- findings })
		})
	}
	for _, out := range found {
		for findings := range out {
			for _, f := range findings {
				// After an interrupt, a failure says nothing about the worker.
				if ctx.Err() == nil {
					report(Finding{d.clean(f.Check, 60), f.Status, d.clean(f.Detail, 1000), d.clean(f.Mend, 1000)})
				}
			}
		}
	}
}

// within runs one check under its time limit. A check that the limit cut short
// says so, and one that is stuck, as on a dead network disk, is left behind.
func (d *doctor) within(ctx context.Context, usual time.Duration, check string, try func(context.Context) []Finding) []Finding {
	limit := cmp.Or(d.Timeout, usual)
	late := fmt.Sprintf("no answer within %s", limit)
	const patience = "If it is only slow, pass a longer --timeout."
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan []Finding, 1)
	go func() { done <- try(ctx) }()
	select {
	case findings := <-done:
		for i, f := range findings {
			if ctx.Err() != nil && f.Status != OK {
				findings[i].Detail, findings[i].Mend = late+": "+f.Detail, f.Mend+" "+patience
			}
		}
		return findings
	case <-time.After(limit + tidyUp):
		return []Finding{broken(check, late, "See whether it, or the disk or network that it is on, hangs. "+patience)}
	}
}

func one(f Finding) []Finding { return []Finding{f} }

func anyBroken(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Broken })
}

var userInfo = lazy.Regexp(`://[^/\s]*@`)

func (d *doctor) clean(text string, limit int) string {
	return safetext.Line(userInfo().ReplaceAllString(d.redact(text), "://"), limit)
}

func (d *doctor) redact(text string) string {
	if d.settings.Env == nil {
		return text
	}
	// An escape code in the middle of a secret would hide it from the redactor, but not from the reader.
	return d.settings.Env.Secrets.Redact(safetext.Terminal(text))
}
