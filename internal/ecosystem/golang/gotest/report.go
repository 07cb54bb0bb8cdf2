// Package gotest learns, test by test, what `go test` did inside any command.
//
// A check such as `make test` or `go test ./... | tee log` hides its results.
// So checks find a stand-in for go first on their PATH: this very program under
// another name (see StandIns). It runs the real go with -json, prints what go
// would have printed, and leaves a Report where the gate collects it.
package gotest

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/lazy"
)

// excused reports whether the run failed, and by known tests alone.
func excused(r testrun.Report, known []string) bool {
	some := false
	for path, p := range r.Suites {
		if !p.Failed {
			continue
		}
		failures := p.Failures()
		unknown := func(test string) bool { return !testrun.Known(known, path, test) }
		if p.Crashed || len(failures) == 0 || slices.ContainsFunc(failures, unknown) {
			return false
		}
		some = true
	}
	return some
}

// event is one line of `go test -json`.
type event struct {
	Action, Package, Test, Output string
	ImportPath, FailedBuild       string
	Elapsed                       float64
}

// reader turns events into a Report.
type reader struct {
	report  testrun.Report
	builds  map[string]*testrun.Excerpt
	running map[string]*progress
}

// progress is what is known of a package that has not finished.
type progress struct {
	testrun.Suite
	output map[string]*testrun.Excerpt
	open   map[string]int // tests that started and have not ended
}

// read parses the output of `go test -json`. It calls seen with each line, and
// with the line's event if it is one.
func read(stream io.Reader, seen func(line []byte, e *event)) (testrun.Report, error) {
	r := reader{testrun.Report{Suites: map[string]*testrun.Suite{}}, map[string]*testrun.Excerpt{}, map[string]*progress{}}
	lines := bufio.NewReader(stream)
	for {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil && e.Action != "" {
			r.add(e)
			seen(line, &e)
		} else if len(line) > 0 {
			seen(line, nil)
		}
		if errors.Is(err, io.EOF) {
			return r.report, nil
		} else if err != nil {
			return r.report, err
		}
	}
}

func (r *reader) add(e event) {
	if e.Action == "build-output" {
		fmt.Fprint(excerptOf(r.builds, e.ImportPath), e.Output)
	}
	if e.Package == "" {
		return
	}
	p := r.running[e.Package]
	if p == nil {
		p = &progress{testrun.Suite{Tests: map[string]testrun.Status{}}, map[string]*testrun.Excerpt{}, map[string]int{}}
		r.running[e.Package] = p
	}
	switch status := testrun.Status(e.Action); {
	case e.Action == "run":
		p.open[e.Test]++
	case e.Action == "output":
		p.print(e.Test, e.Output)
	case status != testrun.Pass && status != testrun.Skip && status != testrun.Fail:
	case e.Test != "":
		p.end(e.Test, status)
	default:
		if e.FailedBuild != "" {
			p.Unbuilt, p.BuildOutput = true, excerptOf(r.builds, e.FailedBuild).String()
			r.report.BuildFailed = r.report.BuildFailed || breaksProduct(p.BuildOutput)
		}
		p.Seconds = e.Elapsed
		r.report.Suites[e.Package] = p.finish(status == testrun.Fail)
		delete(r.running, e.Package)
	}
}

var (
	unbuiltLine = lazy.Regexp(`^FAIL\t.* \[(build|setup) failed\]\n$`)
	crashLine   = lazy.Regexp(`^(panic: |fatal error: )`)
	refusedFile = lazy.Regexp(`(?m)^(\S+\.go):\d+(?::\d+)?: `)
)

// breaksProduct reports whether the compiler, not vet, refused a file that is no test.
func breaksProduct(output string) bool {
	inProduct := func(match []string) bool { return !strings.HasSuffix(match[1], "_test.go") }
	return !strings.Contains(output, "\n# [") && !strings.Contains(output, ".test]") &&
		slices.ContainsFunc(refusedFile().FindAllStringSubmatch(output, -1), inProduct)
}

func (p *progress) print(test, text string) {
	p.Unbuilt = p.Unbuilt || unbuiltLine().MatchString(text)
	p.Crashed = p.Crashed || crashLine().MatchString(text)
	if strings.HasPrefix(text, hangLine) {
		p.Timeout = hangLine
	}
	if test == "" && (text == "FAIL\n" || text == "PASS\n") {
		p.Crashed = false // the binary reached its last line, so the panic was only printed
	}
	if !isFraming(text) {
		fmt.Fprint(excerptOf(p.output, test), text)
	}
}

// end records a result. The worst one stands and a pass needs a start, so a
// test gains nothing by printing go's own framing.
func (p *progress) end(test string, status testrun.Status) {
	old, started := p.Tests[test], p.open[test] > 0
	if started {
		p.open[test]--
	}
	if old == testrun.Fail || status == testrun.Pass && (old == testrun.Skip || !started) {
		return
	}
	p.Tests[test] = status
	if status == testrun.Pass {
		delete(p.output, test)
	}
}

func (p *progress) finish(failed bool) *testrun.Suite {
	p.Failed = failed
	for test, n := range p.open {
		if n > 0 && failed && !strings.HasPrefix(test, "Benchmark") {
			p.Crashed = true
			p.Tests[test] = testrun.Fail
		}
	}
	p.Output = map[string]string{}
	for test, status := range p.Tests {
		// Tests of test helpers run inner tests that are meant to fail.
		if top, _, _ := strings.Cut(test, "/"); status == testrun.Fail && !failed && p.Tests[top] == testrun.Pass {
			delete(p.Tests, test)
		} else if status != testrun.Pass {
			p.Output[test] = excerptOf(p.output, test).String()
		}
	}
	if failed {
		p.Output[""] = excerptOf(p.output, "").String()
	} else {
		p.Crashed, p.Timeout = false, ""
	}
	return &p.Suite
}

// isFraming reports whether a line is one that only `go test -v` prints.
func isFraming(line string) bool {
	action, ok := strings.CutPrefix(line, "=== ")
	action, _, _ = strings.Cut(action, " ")
	return ok && slices.Contains([]string{"RUN", "PAUSE", "CONT", "NAME", "ATTR", "ARTIFACTS"}, action)
}

func excerptOf(all map[string]*testrun.Excerpt, key string) *testrun.Excerpt {
	if all[key] == nil {
		all[key] = &testrun.Excerpt{}
	}
	return all[key]
}
