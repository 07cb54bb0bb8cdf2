package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/cli/eval"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/text/safetext"
)

// The target: for this share of the bugs, all that the real fix changed is shown, within so many bytes of code.
const (
	briefedPercent = 80
	briefedBytes   = 6 << 10
)

// briefings puts each case of a history to the worker, and scores the first request against the real fix.
func briefings(ctx context.Context, r *rig) ([]figure, error) {
	if r.cases == "" {
		return []figure{{work: "faulty functions in the first request", measured: "not measured without -cases"}}, nil
	}
	cases, err := eval.Load(os.DirFS(r.cases))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.cases, err)
	}
	s, err := r.newSite("")
	if err != nil {
		return nil, err
	}
	kept, err := r.folder("requests")
	if err != nil {
		return nil, err
	}
	var scores []briefing
	for _, c := range cases {
		faulty, err := c.Faulty(ctx)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", c.Name, err)
		}
		text, took, err := s.firstRequest(ctx, c)
		if err != nil {
			return nil, fmt.Errorf("case %s: %w", c.Name, err)
		}
		if err := os.WriteFile(filepath.Join(kept, c.Name+".txt"), []byte(text), 0o644); err != nil {
			return nil, err
		}
		b := scoreBriefing(text, faulty, c.Code())
		b.name, b.took = safetext.Line(c.Name, 100), took
		scores = append(scores, b)
		fmt.Fprintf(os.Stderr, "bench: %s: %s, after %.1f s\n", b.name, b.summary(), took.Seconds())
	}
	return briefingFigures(scores), nil
}

// firstRequest returns the messages of a job's first request, and how long that took to come. The job is stopped there.
func (s site) firstRequest(ctx context.Context, c eval.Case) (text string, took time.Duration, err error) {
	// To the worker all cases are one repository, so they share its caches.
	checkout := filepath.Join(filepath.Dir(s.home), "project")
	if err := os.RemoveAll(checkout); err != nil {
		return "", 0, err
	}
	if _, err := c.Create(ctx, checkout); err != nil {
		return "", 0, err
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	asked := make(chan scripted.Request, 1)
	s.model = s.startModel(func(_ int, request scripted.Request) scripted.Step {
		if len(request.Messages) > 0 {
			select {
			case asked <- request:
			default:
			}
			stop()
		}
		return scripted.Step{Hang: true}
	})
	submit := s.mm(running, "mm-submit", "--repo", checkout, "--expect", string(c.Expect), "--", c.Request)
	began := time.Now()
	submit.Cancel = func() error {
		took = time.Since(began)
		return submit.Process.Signal(os.Interrupt)
	}
	submit.WaitDelay = time.Minute
	_, err = output(submit)
	select {
	case request := <-asked:
		return request.Text(), took, ctx.Err()
	default:
		return "", 0, errors.Join(errors.New("the job ended before it asked the model"), err)
	}
}

// briefing is the score of one first request.
type briefing struct {
	name string
	took time.Duration
	// shown and missing name what the real fix changed.
	shown, missing []string
	// code counts the bytes of whole declarations, and size those of all the messages.
	code, size int
}

// scoreBriefing looks for the faulty functions in a text. For a fix that changed none, such as one
// to a table or a regular expression, it looks for the other faulty declarations.
func scoreBriefing(text string, faulty, code []eval.Declaration) briefing {
	b := briefing{size: len(text)}
	lf := strings.NewReplacer("\r\n", "\n").Replace
	text = lf(text)
	hasFunc := slices.ContainsFunc(faulty, func(d eval.Declaration) bool { return d.Func })
	for _, d := range faulty {
		switch {
		case hasFunc && !d.Func:
		case strings.Contains(text, lf(d.Text)):
			b.shown = append(b.shown, d.Name)
		default:
			b.missing = append(b.missing, d.Name)
		}
	}
	// Files for different platforms may hold the same declaration.
	sizes := map[string]int{}
	for _, d := range code {
		for _, form := range []string{lf(d.Text), lf(d.Doc + d.Text)} {
			if strings.Contains(text, form) {
				sizes[d.Text] = max(sizes[d.Text], len(form))
			}
		}
	}
	for _, size := range sizes {
		b.code += size
	}
	return b
}

func (b briefing) some() bool  { return len(b.shown) > 0 }
func (b briefing) every() bool { return b.some() && len(b.missing) == 0 }
func (b briefing) meets() bool { return b.every() && b.code <= briefedBytes }

func (b briefing) summary() string {
	return fmt.Sprintf("%d of %d shown, in %d bytes of code", len(b.shown), len(b.shown)+len(b.missing), b.code)
}

// briefingFigures gives the totals, and then a line for each case that misses the target.
func briefingFigures(scores []briefing) []figure {
	count := func(work string, holds func(briefing) bool) (figure, int) {
		n := 0
		for _, b := range scores {
			if holds(b) {
				n++
			}
		}
		return figure{work: work, measured: fmt.Sprintf("%d of %d", n, len(scores)), ratio: fmt.Sprintf("%.2f", float64(n)/float64(len(scores)))}, n
	}
	some, _ := count("bugs whose first request holds, whole, a function that the real fix changed", briefing.some)
	every, _ := count("the same: every such function", briefing.every)
	within, n := count(fmt.Sprintf("the same: every one, in at most %d bytes of code", briefedBytes), briefing.meets)
	within.target, within.met = fmt.Sprintf("at least %.2f", briefedPercent/100.0), 100*n >= briefedPercent*len(scores)

	var code, size []int
	var waits times
	var misses []figure
	for _, b := range scores {
		code, size, waits = append(code, b.code), append(size, b.size), append(waits, b.took)
		if !b.meets() {
			miss := figure{work: "missed: " + b.name, measured: b.summary()}
			if len(b.missing) > 0 {
				miss.measured += "; lacks " + strings.Join(b.missing, ", ")
			}
			misses = append(misses, miss)
		}
	}
	return append([]figure{
		some, every, within,
		{work: "bytes of code in the first request, tests aside", measured: spread(code)},
		{work: "bytes of all its messages", measured: spread(size)},
		{work: "from submit to that request", measured: waits.String()},
	}, misses...)
}

// spread gives the median and the range.
func spread(values []int) string {
	return fmt.Sprintf("%d (%d to %d)", median(values), slices.Min(values), slices.Max(values))
}
