// Package gate judges a tree: it runs the checks in a checkout and a sandbox of
// their own, compares the outcome with the base commit's test by test, and
// looks for tests that were weakened on the way to green.
package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/sandbox"
)

// ErrSetup means that setup fails on the base commit too, so no tree can be judged.
var ErrSetup = errors.New("setup failed")

// Config is what a job asks of the gate.
type Config struct {
	// Setup runs first in each checkout, with the package sources open.
	Setup []string
	// Checks are shell commands. Nil means those found in the trees; empty means none.
	Checks []string
	// Require are commands that must pass, whatever they do on the base.
	Require []string
	// Timeout bounds the setup and the checks of one checkout; 0 means 20 minutes.
	Timeout time.Duration
	// KnownFailing names tests whose failure is excused if the base has it too.
	KnownFailing []string
	// RequireTests makes a change to code red unless it adds or changes a test.
	RequireTests bool
	// Protect holds patterns of paths that no change may touch unreviewed.
	Protect []string
	Env     map[string]string
	// Asked is the job's request and its command, which may call for a change that is otherwise suspect.
	Asked string
	// Part, if set, is the file or folder that the change is one part for. The whole is
	// judged later, so the default checks run only as far as this part reaches.
	Part string
	// Mending says that the job is to fix a failure. That may lie anywhere, so no project is left out, and the base runs.
	Mending bool
}

// Options configure a Gate.
type Options struct {
	Repo    *gitops.Repo
	Sandbox *sandbox.Host
	Config  Config
	// Base is the tree to compare with; "" means that of Repo.Base.
	Base string
	// Dir is the job's scratch folder.
	Dir string
	// Memo is the folder where the results of base commits are remembered between jobs; "" for none.
	Memo string
	// Environment stands for the worker's settings that can change how a check
	// ends, such as the sandbox's network, ports and variables. Results are
	// remembered apart for each value.
	Environment string
	// Redact, if set, is applied to all output before it is trimmed.
	Redact func(string) string
	// Step, if set, hears of each command that ended.
	Step func(text string, took time.Duration)
}

// Gate judges the trees of one job, one at a time.
type Gate struct {
	Options
	base     *tree
	baseRuns map[string]*run // by memo key
	// survey is the base's run with all its checks, once Survey has had it.
	survey *run
	ahead  *headStart
	// cold says that warming has failed, and is not tried again.
	cold bool
}

// Judgement is what the gate says of a tree.
type Judgement struct {
	Verdict  verdict.Verdict
	Findings []verdict.Finding
	Evidence verdict.Evidence
	// Feedback tells the model what to fix; "" if the tree is unchecked, or green with nothing untested.
	Feedback string
	// Output is the part of Feedback that the checks printed.
	Output string
	// Survey has the failures one by one.
	Survey Survey
}

// New returns a Gate.
func New(opts Options) *Gate {
	if opts.Config.Timeout <= 0 {
		opts.Config.Timeout = 20 * time.Minute
	}
	if opts.Redact == nil {
		opts.Redact = func(text string) string { return text }
	}
	if opts.Step == nil {
		opts.Step = func(string, time.Duration) {}
	}
	return &Gate{Options: opts, baseRuns: map[string]*run{}}
}

// trial is the judging of one tree.
type trial struct {
	*Gate
	scratch string
	step    func(text string, took time.Duration)
	result  *tree
	changes []gitops.Change
	// code compares the parsed tests, by language.
	code map[string]ecosystem.Comparison
	// checks are the result's, and baseChecks those of them that the base has.
	checks, baseChecks []check
	// aimed are the checks that the change calls for, and extra those of them that are not among checks.
	aimed []ecosystem.Aimed
	extra []check
	// now is the result's run; was, the base's, which is empty if it was not needed.
	now, was *run
	// inherited are the result's tests that took over from a test of the base.
	inherited   map[*ecosystem.Test]bool
	baseRecipes recipes // once read
	addedFail   *bool
	// unsteady are the failed tests that have a finding already, since they do not fail every time.
	unsteady map[testID]bool
	// written has the lines that the change wrote, by file, once they are asked for.
	written map[string]map[int]bool
	// movedTo and renamed keep what counterpart and renames have found.
	movedTo map[string]string
	renamed testtext.Renames

	findings []finding
	// found has the findings without their output.
	found    map[finding]bool
	evidence verdict.Evidence
}

// Judge gives a tree its verdict, against the base. An error is never the tree's fault.
func (g *Gate) Judge(ctx context.Context, tree string) (Judgement, error) {
	if j, ok := g.begun(ctx, tree); ok {
		return j, nil
	}
	return g.judge(ctx, tree, g.Step)
}

func (g *Gate) judge(ctx context.Context, tree string, step func(string, time.Duration)) (Judgement, error) {
	t, err := g.open(tree)
	if err != nil {
		return Judgement{}, err
	}
	defer os.RemoveAll(t.scratch)
	t.step = step
	t.narrow()
	for _, stage := range []func(context.Context) error{
		t.runResult, t.runBase, t.weighFailures, t.weighExtras, t.weighParents, t.weighTests, t.inspect, t.tryAddedTests,
	} {
		if err := stage(ctx); err != nil {
			return Judgement{}, err
		}
	}
	t.weighPaths()
	t.weighDependencies()
	t.weighUnchecked()
	t.weighCoverage()
	return t.judgement(), nil
}

func (g *Gate) open(hash string) (*trial, error) {
	t, err := g.compare(hash)
	if err != nil {
		return nil, err
	}
	return t, t.makeScratch()
}

// ReadAhead reads the base, which takes time in a large repository. What fails now is tried again when it is needed.
func (g *Gate) ReadAhead() { _ = g.readBase() }

func (g *Gate) readBase() (err error) {
	if g.base == nil {
		g.base, err = readTree(g.Repo, cmp.Or(g.Base, g.Repo.Base().Tree))
	}
	return err
}

// compare reads a tree and the base, and runs nothing.
func (g *Gate) compare(hash string) (t *trial, err error) {
	if err := g.readBase(); err != nil {
		return nil, err
	}
	t = &trial{
		Gate: g, result: g.base, was: &run{}, code: map[string]ecosystem.Comparison{},
		inherited: map[*ecosystem.Test]bool{}, unsteady: map[testID]bool{}, written: map[string]map[int]bool{},
		movedTo: map[string]string{}, found: map[finding]bool{},
	}
	if hash != g.base.hash {
		if t.result, err = readTree(g.Repo, hash); err != nil {
			return nil, err
		}
		if t.changes, err = g.Repo.Changes(g.base.hash, hash); err != nil {
			return nil, err
		}
	}
	for i, p := range g.base.projects {
		if parsed, ok := p.(ecosystem.Parsed); ok {
			t.code[known.Traits()[i].Name] = parsed.Compare(t.result.projects[i])
		}
	}
	t.checks, t.baseChecks = g.Config.checks(g.base, t.result)
	t.evidence.Tree = hash
	return t, nil
}

func (t *trial) unchanged() bool { return t.result == t.base }

func (t *trial) runResult(ctx context.Context) (err error) {
	t.extra = t.aim()
	p := runSpec{tree: t.result, checks: t.checks, extra: t.extra, cover: t.toCover(), watch: true, rerun: true}
	if !t.unchanged() {
		p.fatal = t.newlyUnbuilt
	}
	t.now, err = t.observe(ctx, p)
	return err
}

func (t *trial) judgement() Judgement {
	t.sumUp()
	j := Judgement{Verdict: verdict.Green, Findings: []verdict.Finding{}, Evidence: t.evidence}
	if t.Config.Checks == nil && len(t.checks) == 0 && t.Config.Part == "" {
		j.Verdict = verdict.Unchecked
		j.Evidence.Notes = append(j.Evidence.Notes, "No check is known for this repository: name one with --check or in validate.checks.")
	}
	for _, c := range defaultChecks(t.result, t.base) {
		if t.Config.Checks == nil && !t.Config.canRun(c) {
			t.note(fmt.Sprintf("The %s project in %s was not checked, since the worker lacks %s.", c.Language, t.Redact(c.Project), c.Needs))
		}
	}
	slices.SortStableFunc(t.findings, func(a, b finding) int { return rank(a.verdict) - rank(b.verdict) })
	if len(t.findings) > 0 && rank(t.findings[0].verdict) < rank(j.Verdict) {
		j.Verdict = t.findings[0].verdict
	}
	j.Findings = t.publicFindings()
	j.Feedback, j.Output = t.feedback(j.Verdict)
	j.Survey = t.surveyOf(t.now, t.was)
	return j
}
