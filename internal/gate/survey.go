package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/phrase"
)

const (
	// patience is how long one test may compute, outside a judgement, before it is taken to hang.
	patience = 3 * time.Second
	// maxHangs is how often a check is run again to get past a test that hangs.
	maxHangs = 3
	// The first maxOutputs failures of a run keep up to maxOutput bytes of what they printed.
	maxOutputs, maxOutput = 40, 16 << 10
)

// Survey is what the checks say of a tree. It is for finding a fault, and is no verdict.
type Survey struct {
	// Checks are the commands that judge the tree.
	Checks []string
	// Ran says that they were run. If not, nothing is known of failures.
	Ran      bool
	Failures []Failure
	results  results
}

// Failure is one thing that fails: a compile error, a test, a suite outside its tests, or a whole check.
type Failure struct {
	Check    string
	Required bool
	// Dir and Package are the folder and the runner's name of a suite.
	Dir, Package string
	Test         string
	// Build marks a compile error, and Hung a test that was given up on.
	Build, Hung bool
	// Output is redacted, and names the repository's files without the checkout's folder.
	Output string
	// Seconds is how long the package's tests took.
	Seconds float64
	// Old says that it fails on the base too.
	Old bool
}

// Same reports whether two failures, perhaps of different trees, are the same one.
func (f Failure) Same(other Failure) bool {
	switch {
	case f.Build || other.Build:
		return f.Build == other.Build && slices.Equal(complaints(f.Output), complaints(other.Output))
	case f.Dir != "":
		return f.Dir == other.Dir && f.Test == other.Test
	}
	return other.Dir == "" && f.Check == other.Check
}

// TopTest returns the top-level test that fails, or whose subtest does.
func (f Failure) TopTest() string { return testID{Name: f.Test}.top().Name }

// Name says in a few words what fails.
func (f Failure) Name() string {
	switch {
	case f.Build:
		first, _, _ := strings.Cut(f.Output, "\n")
		return cutLine(first)
	case f.Test != "":
		return f.Test
	case f.Dir != "":
		return where(f.Dir)
	}
	return f.Check
}

// Passed reports whether the test of a failure passed in this survey.
func (s Survey) Passed(f Failure) bool { return s.results[testID{f.Dir, f.Test}] == testrun.Pass }

// Survey runs the checks on a tree, unless their results are remembered, as those of the base are.
// It gives up after wait, and for a day does not try again with that wait.
func (g *Gate) Survey(ctx context.Context, tree string, wait time.Duration) (Survey, error) {
	t, err := g.compare(tree)
	if err != nil {
		return Survey{}, err
	}
	t.narrow()
	key := t.memoKey(t.checks)
	// A suite that is slow on one commit will be on the next. A changed tree may be slow by its own fault.
	slow := tree
	if t.unchanged() {
		slow = g.Repo.Key()
		if g.survey = cmp.Or(g.survey, g.recalled(key)); g.survey != nil {
			return t.surveyOf(g.survey, g.survey), nil
		}
	}
	tooSlow := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %#v %s", slow, t.checks, wait)))
	if wait <= 0 || g.recall(tooSlow) != nil {
		return t.surveyOf(nil, nil), nil
	}
	if err := t.makeScratch(); err != nil {
		return Survey{}, err
	}
	defer os.RemoveAll(t.scratch)
	t.step = g.Step
	// A short survey has no time to warm the caches, and a long one does so outside its own.
	if wait >= g.Config.Timeout {
		if err := t.warm(ctx, t.checks); err != nil {
			return Survey{}, err
		}
	}
	bounded, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	r, err := t.observe(bounded, runSpec{tree: t.result, checks: t.checks, label: "survey: ", watch: true, rerun: true, patience: patience, unwarmed: true})
	if ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded) {
		g.remember(tooSlow, &run{})
		return t.surveyOf(nil, nil), nil
	} else if err != nil {
		return Survey{}, err
	}
	if t.unchanged() {
		g.survey = r
		if r.repeatable() {
			g.remember(key, r)
		}
	}
	return t.surveyOf(r, r), nil
}

// surveyOf describes a run, if there was one, beside that of the base.
func (t *trial) surveyOf(now, was *run) Survey {
	var s Survey
	for _, c := range t.checks {
		if command := t.Redact(c.Command); !c.Installs && !slices.Contains(s.Checks, command) {
			s.Checks = append(s.Checks, command)
		}
	}
	if now == nil || now.Setup != nil {
		return s
	}
	s.Ran, s.results = len(now.Outcomes) > 0, now.results()
	for _, f := range now.Failures {
		f.Old = slices.ContainsFunc(was.Failures, f.Same)
		s.Failures = append(s.Failures, f)
	}
	return s
}

// surveyed returns the part of the base's survey that ran these checks, or nil if it cannot stand for a run of them.
func (t *trial) surveyed(checks []check) *run {
	if t.survey == nil || t.survey.Setup != nil {
		return nil
	}
	r := &run{Failures: t.survey.Failures}
	for _, o := range t.survey.Outcomes {
		if !slices.Contains(checks, o.check) {
			continue
		}
		// A test that was given up on did hang if its package is now done sooner than that. Else it may only be slow.
		doubtful := func(dir string) bool {
			was, now := o.Suites[dir], t.now.pkg(dir)
			return was.Timeout != "" && (now.Failed || len(now.Tests) == 0 || now.Seconds > was.Seconds+patience.Seconds()/2)
		}
		if o.bounded() || o.Installs && !o.Passed || slices.ContainsFunc(slices.Collect(maps.Keys(o.Suites)), doubtful) {
			return nil
		}
		r.Outcomes = append(r.Outcomes, o)
	}
	if len(r.Outcomes) < len(checks) {
		return nil
	}
	return r
}

// passHangs runs a check again without the tests that hung in it, since they hide those after them.
func (b *bench) passHangs(ctx context.Context, o *outcome) error {
	defer func(s testrun.Session) { b.session = s }(b.session)
	hung := map[testID]*tested{} // each with the run that it hung in
	for range maxHangs {
		var packages, names []string
		for dir, p := range o.Suites {
			if name := p.hung(); name != "" && hung[testID{dir, name}] == nil {
				hung[testID{dir, name}], packages = p, append(packages, p.Path)
				names = append(names, testID{Name: name}.top().Name)
			}
		}
		if len(names) == 0 {
			break
		}
		b.session.Skip = slices.Concat(b.session.Skip, names)
		again, err := b.execute(ctx, forSuites(o.check, packages), " (without "+strings.Join(names, ", ")+")")
		if err != nil {
			return err
		}
		maps.Copy(o.Suites, again.Suites)
	}
	for id, was := range hung {
		p := o.Suites[id.Dir]
		p.Failed, p.Timeout, p.Output[id.Name] = true, was.Timeout, was.explain(id.Name)
		for name := id.Name; name != "."; name = path.Dir(name) {
			p.Tests[name] = testrun.Fail
		}
	}
	return nil
}

// hung returns the test in which a package timed out, or "".
func (p *tested) hung() string {
	failures := p.Failures()
	if p.Timeout == "" || len(failures) == 0 {
		return ""
	}
	return failures[max(0, slices.IndexFunc(failures, func(name string) bool { return strings.Contains(p.Output[name], p.Timeout) }))]
}

// failuresOf lists what failed in a run, each thing once.
func (b *bench) failuresOf(r *run) (all []Failure) {
	const most = 1000
	inCheckout := strings.NewReplacer(b.box.Dir()+"/", "")
	for _, o := range r.Outcomes {
		for _, f := range b.failuresIn(o) {
			f.Check, f.Required = b.Redact(o.Command), o.Required
			f.Output = phrase.Clip(inCheckout.Replace(b.Redact(colour().ReplaceAllString(f.Output, ""))), maxOutput)
			if len(all) >= maxOutputs && !f.Build {
				f.Output = ""
			}
			if i := slices.IndexFunc(all, func(g Failure) bool { return g.Same(f) && (!f.Build || g.Output == f.Output) }); i >= 0 {
				all[i].Required = all[i].Required || f.Required
			} else if all = append(all, f); len(all) == most {
				return all
			}
		}
	}
	return all
}

func (b *bench) failuresIn(o *outcome) (failures []Failure) {
	if !o.failedAtAll() {
		return nil
	}
	for _, dir := range slices.Sorted(maps.Keys(o.Suites)) {
		p := o.Suites[dir]
		f, names := Failure{Dir: dir, Package: p.Path, Seconds: p.Seconds}, p.Failures()
		if errs := compileErrors(f, p.BuildOutput); len(errs) > 0 {
			failures = append(failures, errs...)
		} else if p.Failed && len(names) == 0 {
			f.Output = cmp.Or(p.BuildOutput, p.Output[""])
			failures = append(failures, f)
		}
		for _, f.Test = range names {
			f.Output = p.explain(f.Test)
			f.Hung = p.Timeout != "" && strings.Contains(f.Output, p.Timeout)
			if o.Required || !b.known(o, testID{dir, f.Test}) {
				failures = append(failures, f)
			}
		}
	}
	if len(failures) > 0 || o.Passed || len(o.failures()) > 0 {
		return failures
	}
	if errs := compileErrors(Failure{}, o.output); o.Unbuilt && len(errs) > 0 {
		return errs
	}
	return []Failure{{Output: o.output + o.Limit}}
}

func compileErrors(in Failure, output string) (errs []Failure) {
	in.Build = true
	for _, in.Output = range known.CompileError().FindAllString(output, -1) {
		if !strings.HasSuffix(in.Output, ": too many errors") {
			errs = append(errs, in)
		}
	}
	return errs
}
