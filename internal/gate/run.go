package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/sandbox"
)

// runSpec says what to run in one fresh checkout.
type runSpec struct {
	// tree is checked out, or hash if that is set: a tree with the same projects.
	tree   *tree
	hash   string
	checks []check
	// extra are more checks, which run last and may change tracked files.
	extra []check
	// cover names the files whose coverage is wanted.
	cover []string
	// label tells the run's steps from the result's.
	label string
	// watch looks for tracked files that the checks change.
	watch bool
	// rerun gives a check with failed tests one more try.
	rerun bool
	// fatal, if set, says whether a failed build ends the run, since other failures would be noise.
	fatal func(context.Context, *outcome) (bool, error)
	// only, skip and probes choose among the tests, as in a testrun.Session.
	only, skip []string
	probes     bool
	// files are added to the checkout.
	files map[string]string
	// patience, if set, is how long a test may run before it counts as hung.
	patience time.Duration
	// unwarmed spends no time on the repository's caches first.
	unwarmed bool
}

func (t *trial) makeScratch() (err error) {
	if err := os.MkdirAll(t.Dir, 0o700); err != nil {
		return err
	}
	if t.scratch, err = os.MkdirTemp(t.Dir, "gate"); err != nil {
		return err
	}
	standIns, _ := known.Reporters()
	bin := filepath.Join(t.scratch, "bin")
	err = testrun.Install(bin, standIns)
	for _, language := range known.Traits() {
		if err == nil && language.Helpers != nil {
			err = os.CopyFS(bin, language.Helpers)
		}
	}
	if err != nil {
		return errors.Join(fmt.Errorf("install the stand-ins for test runners: %w", err), os.RemoveAll(t.scratch))
	}
	return nil
}

// bench is a checkout in its sandbox.
type bench struct {
	*trial
	runSpec
	checkout *gitops.Checkout
	box      *sandbox.Box
	session  testrun.Session
	deadline time.Time
	// setUp says that setup and the installs have run here, and need not again.
	setUp bool
}

// observe runs setup and the checks in a checkout and a sandbox that nothing else has touched.
func (t *trial) observe(ctx context.Context, p runSpec) (*run, error) {
	if len(p.checks)+len(p.extra) == 0 {
		return &run{}, nil
	}
	if !p.unwarmed {
		if err := t.warm(ctx, slices.Concat(p.checks, p.extra)); err != nil {
			return nil, err
		}
	}
	b, err := t.openBench(ctx, p)
	if err != nil {
		return nil, err
	}
	defer b.close()
	r, err := b.runAll(ctx)
	if err == nil && b.ranOutOfRoom(r) {
		// Failures that are the disk's doing would blame the change, or on the base, excuse it.
		return nil, fmt.Errorf("run the checks: %w", syscall.ENOSPC)
	}
	if err == nil {
		r.Failures = b.failuresOf(r)
	}
	return r, err
}

func (t *trial) openBench(ctx context.Context, p runSpec) (*bench, error) {
	dir, err := os.MkdirTemp(t.scratch, "run")
	if err != nil {
		return nil, err
	}
	b := &bench{trial: t, runSpec: p}
	if p.hash == "" {
		p.hash = p.tree.hash
	}
	if b.checkout, err = t.Repo.Checkout(ctx, filepath.Join(dir, "tree"), p.hash); err != nil {
		return nil, err
	}
	b.session = testrun.Session{
		Bin: filepath.Join(t.scratch, "bin"), Reports: filepath.Join(dir, "reports"),
		Cover: p.cover, Only: p.only, Skip: p.skip, Probes: p.probes, Patience: p.patience,
	}
	spec := sandbox.Around(b.checkout)
	spec.Env = t.Config.Env
	spec.ReadOnly = append(spec.ReadOnly, b.session.Bin)
	spec.Writable = append(spec.Writable, b.session.Reports)
	if err = errors.Join(os.Mkdir(b.session.Reports, 0o700), writeFiles(spec.Dir, p.files)); err == nil {
		b.box, err = t.Sandbox.Start(ctx, spec)
	}
	if err != nil {
		b.checkout.Close()
		return nil, err
	}
	b.session.Root, b.deadline = b.box.Dir(), time.Now().Add(b.Config.Timeout)
	return b, nil
}

func (b *bench) close() {
	b.box.Close()
	b.checkout.Close()
}

func writeFiles(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := root.WriteFile(name, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) runAll(ctx context.Context) (*run, error) {
	r := &run{}
	for _, command := range b.Config.Setup {
		if b.setUp {
			break
		}
		o, err := b.execute(ctx, check{Command: command, Script: command, Installs: true}, "")
		if err != nil {
			return nil, err
		}
		if !o.Passed {
			r.Setup = o
			return r, nil
		}
		if err := b.noteAltered(ctx, r, command); err != nil {
			return nil, err
		}
	}
	if err := b.runChecks(ctx, r); err != nil {
		return nil, err
	}
	b.setUp = true
	return r, nil
}

func (b *bench) runChecks(ctx context.Context, r *run) error {
	var uninstalled []check
	for i, c := range slices.Concat(b.runSpec.checks, b.runSpec.extra) {
		if b.setUp && c.Installs && !c.Builds || slices.ContainsFunc(uninstalled, func(install check) bool { return sameProject(c, install) }) {
			continue
		}
		isExtra := i >= len(b.runSpec.checks)
		if other := r.find(c.Unless); isExtra && other != nil && other.Passed {
			continue
		}
		o, err := b.try(ctx, c)
		if err != nil {
			return err
		}
		if isExtra {
			r.Extra = append(r.Extra, o)
		} else {
			r.Outcomes = append(r.Outcomes, o)
			err = b.noteAltered(ctx, r, c.Command)
		}
		if err == nil && o.Unbuilt && !isExtra && b.fatal != nil {
			r.Broken, err = b.fatal(ctx, o)
		}
		if err != nil || o.TimedOut || r.Broken {
			return err
		}
		if c.Installs && !o.Passed && len(o.Suites) == 0 {
			uninstalled = append(uninstalled, c)
		}
	}
	return nil
}

// noteAltered records the first command that leaves a tracked file changed.
func (b *bench) noteAltered(ctx context.Context, r *run, command string) error {
	if len(r.Altered) > 0 || !b.watch {
		return nil
	}
	altered, err := b.checkout.Altered(ctx, b.box)
	if errors.Is(err, gitops.ErrWorkspace) {
		altered, err = []string{"."}, nil
	}
	r.Altered, r.AlteredBy = altered, command
	return err
}

// try runs a check, and once more if tests failed, to tell flaky ones apart.
func (b *bench) try(ctx context.Context, c check) (*outcome, error) {
	first, err := b.execute(ctx, c, "")
	if err == nil && b.patience > 0 {
		err = b.passHangs(ctx, first)
	}
	if err != nil || !b.rerun || first.slow() || first.Unbuilt {
		return first, err
	}
	failed := first.failures()
	if !slices.ContainsFunc(failed, func(id testID) bool { return c.Required || !b.known(first, id) }) {
		return first, nil
	}
	// The whole check runs again: alone, a test that another one breaks would pass.
	second, err := b.execute(ctx, c, " (again)")
	if err != nil || second.TimedOut || b.patience > 0 && second.slow() {
		return first, err
	}
	for _, id := range failed {
		switch second.status(id) {
		case testrun.Pass:
			second.Flaky = append(second.Flaky, flake{id, first.Suites[id.Dir].Output[id.Name]})
		case testrun.Fail:
		default: // it did not run this time, which is no pass
			return first, nil
		}
	}
	if len(second.Flaky) < len(failed) {
		second.forgive(first)
	}
	return second, nil
}

// known reports whether validate.knownFailing names a test, and nothing makes that void.
func (g *Gate) known(o *outcome, id testID) bool {
	p := o.Suites[id.Dir]
	return !p.Crashed && testrun.Known(g.Config.KnownFailing, p.Path, id.Name)
}

// maxLintOutput bounds what is held of a linter's complaints.
const maxLintOutput = 16 << 20

func (b *bench) command(session testrun.Session, c check) sandbox.Command {
	command := sandbox.Command{Setup: c.Installs, Timeout: max(time.Until(b.deadline), time.Millisecond)}
	_, assignments := known.Reporters()
	command.Args, command.Env = session.Command(assignments, sandbox.Script(c.Script))
	return command
}

func (b *bench) execute(ctx context.Context, c check, suffix string) (*outcome, error) {
	session := b.session
	if !c.Required {
		session.Known = b.Config.KnownFailing
	}
	var output testrun.Excerpt
	var whole strings.Builder
	command := b.command(session, c)
	command.Stdout = &output
	if c.Lints != 0 {
		command.Stdout, command.MaxOutput = io.MultiWriter(&output, &whole), maxLintOutput
	}
	command.Stderr = command.Stdout
	result, err := b.box.Run(ctx, command)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", c.Command, err)
	}
	reports, err := session.Collect()
	if err != nil {
		return nil, fmt.Errorf("collect the results of %s: %w", c.Command, err)
	}
	o := &outcome{check: c, ExitCode: result.ExitCode, TimedOut: result.TimedOut, Limit: result.Limit, Refused: result.Refused, Took: result.Duration}
	o.output = output.String()
	o.Passed = !result.TimedOut && (result.ExitCode == 0 || hadNothingToDo(c, o.output))
	o.absorb(reports, b.tree)
	if c.Lints != 0 || !o.Passed {
		o.Complaints = complaintsOf(c, b.Redact(cmp.Or(whole.String(), o.output)), b.box.Dir())
	}
	// An `|| true` hides the runner's status, and nothing excuses a required check.
	o.Passed = o.Passed && (!c.Required || !o.troubled())
	b.step(b.label+c.Command+suffix, result.Duration)
	return o, nil
}
