package main

import (
	"fmt"
	"slices"
	"time"
)

// figure is a line of the table. One with no target is only for information.
type figure struct {
	work, measured, baseline, ratio, target string
	met                                     bool
}

func (f figure) String() string {
	target := f.target
	if target != "" && f.met {
		target += ": met"
	} else if target != "" {
		target += ": **missed**"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s |", f.work, f.measured, f.baseline, f.ratio, target)
}

// times are the runs of one measurement.
type times []time.Duration

func (t times) median() time.Duration { return median(t) }

func median[T ~int | ~int64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(values)-1)/2] + sorted[len(values)/2]) / 2
}

// String gives the median and the range.
func (t times) String() string {
	unit, name, digits := time.Millisecond, "ms", 0
	switch median := t.median(); {
	case median >= 2*time.Second:
		unit, name, digits = time.Second, "s", 1
	case median < 10*time.Millisecond:
		digits = 2
	}
	in := func(d time.Duration) string { return fmt.Sprintf("%.*f", digits, float64(d)/float64(unit)) }
	if len(t) == 1 {
		return in(t[0]) + " " + name
	}
	return fmt.Sprintf("%s %s (%s to %s)", in(t.median()), name, in(slices.Min(t)), in(slices.Max(t)))
}

// compared sets two medians side by side. A limit of 0 is no target.
func compared(work string, measured, baseline times, limit float64) figure {
	ratio := float64(measured.median()) / float64(baseline.median())
	f := figure{work: work, measured: measured.String(), baseline: baseline.String(), ratio: fmt.Sprintf("%.2f", ratio), met: ratio <= limit}
	if limit > 0 {
		f.target = fmt.Sprintf("at most %g", limit)
	}
	return f
}
