package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/sandbox"
)

// Lab tries one tree after another in a checkout that it keeps, and runs only
// what is known to fail. That is quick, and proves nothing: a tree that does
// well here has yet to be judged.
type Lab struct {
	gate *Gate
	// holds is the tree that the checkout has, or is to have once it is opened.
	holds     string
	bench     *bench
	installed bool
}

// Lab returns a Lab for trees that are much like this one. It costs nothing until it is used.
func (g *Gate) Lab(tree string) *Lab { return &Lab{gate: g, holds: tree} }

// Close removes the checkout.
func (l *Lab) Close() {
	if l.bench != nil {
		l.bench.close()
		os.RemoveAll(l.bench.scratch)
		l.bench = nil
	}
}

// load puts a tree into the checkout.
func (l *Lab) load(ctx context.Context, tree string) error {
	if l.bench == nil {
		if err := l.open(ctx); err != nil {
			return err
		}
	}
	b := l.bench
	b.deadline = time.Now().Add(b.Config.Timeout)
	if err := b.checkout.Move(ctx, b.box, l.holds, tree); err != nil {
		return err
	}
	l.holds = tree
	return nil
}

func (l *Lab) open(ctx context.Context) error {
	t, err := l.gate.open(l.holds)
	if err != nil {
		return err
	}
	t.step = func(string, time.Duration) {}
	// Later trees may reach other projects than this one does.
	if t.Config.Part != "" {
		t.narrow()
	}
	if l.bench, err = t.openBench(ctx, runSpec{tree: t.result, label: "lab", patience: patience}); err != nil {
		return errors.Join(err, os.RemoveAll(t.scratch))
	}
	// With no checks, this runs setup alone.
	r, err := l.bench.runAll(ctx)
	if err == nil && r.Setup != nil {
		err = fmt.Errorf("%w: `%s` %s", ErrSetup, r.Setup.Command, t.ending(r.Setup))
	}
	if err != nil {
		l.Close()
	}
	return err
}

// Try runs on a tree what failed on an earlier one, and the rest of their suites.
func (l *Lab) Try(ctx context.Context, tree string, failed []Failure) (Survey, error) {
	if err := l.load(ctx, tree); err != nil {
		return Survey{}, err
	}
	var tests, hung []string
	longest := 0.0
	for _, f := range failed {
		longest = max(longest, f.Seconds)
		if f.Hung {
			hung = append(hung, f.Test)
		} else if f.Test != "" {
			tests = append(tests, f.Test)
		}
	}
	// So that chance does not decide, a test that hung must pass in half the time it had, and one that did not gets double.
	if len(hung) == len(failed) {
		if s, err := l.run(ctx, failed, runSpec{only: hung, patience: patience / 2}); err != nil || !slices.ContainsFunc(failed, s.Passed) {
			return s, err
		}
		return l.run(ctx, failed, runSpec{patience: patience})
	}
	wait := max(patience, time.Duration(2*longest*float64(time.Second)))
	if longest > 1 && len(tests)+len(hung) == len(failed) && len(tests) <= maxNames {
		s, err := l.run(ctx, failed, runSpec{only: tests, patience: wait})
		if err != nil || !slices.ContainsFunc(failed, s.Passed) {
			return s, err
		}
	}
	s, err := l.run(ctx, failed, runSpec{skip: hung, patience: wait})
	if err != nil || len(hung) == 0 {
		return s, err
	}
	if len(s.Failures) > 0 {
		s.Failures = append(s.Failures, slices.DeleteFunc(slices.Clone(failed), func(f Failure) bool { return !f.Hung })...)
		return s, nil
	}
	// Beside a real failure, a test that seemed to hang is more likely slow.
	return l.run(ctx, failed, runSpec{patience: 20 * wait})
}

func (l *Lab) run(ctx context.Context, failed []Failure, p runSpec) (Survey, error) {
	b := l.bench
	b.session.Only, b.session.Skip, b.session.Patience = p.only, p.skip, p.patience
	packages := map[check][]string{}
	var checks []check
	for _, f := range failed {
		if i := slices.IndexFunc(b.trial.checks, func(c check) bool { return b.Redact(c.Command) == f.Check }); i >= 0 {
			c := b.trial.checks[i]
			checks = append(checks, c)
			if f.Package != "" {
				packages[c] = append(packages[c], f.Package)
			}
		}
	}
	r := &run{}
	for _, c := range b.preparing(checks) {
		if c.Installs && l.installed && !slices.Contains(checks, c) {
			continue
		}
		o, err := b.try(ctx, forSuites(c, packages[c]))
		if err != nil {
			return Survey{}, err
		}
		r.Outcomes = append(r.Outcomes, o)
		if o.TimedOut || o.Unbuilt {
			break
		}
	}
	l.installed, r.Failures = true, b.failuresOf(r)
	return b.surveyOf(r, &run{}), nil
}

// Output returns what a command prints in the checkout, where it has the checks' toolchains.
func (l *Lab) Output(ctx context.Context, args ...string) (string, error) {
	if err := l.load(ctx, l.holds); err != nil {
		return "", err
	}
	var out strings.Builder
	_, err := l.bench.box.Run(ctx, sandbox.Command{Args: args, Stdout: &out, Timeout: time.Minute, MaxOutput: 1 << 20})
	return out.String(), err
}
