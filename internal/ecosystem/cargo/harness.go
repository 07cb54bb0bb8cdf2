package cargo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/text/lazy"
)

// harness reads the output of one test program. Rust's own harness has no other report on a stable toolchain.
type harness struct {
	// tests and printed go by the names that the harness prints.
	tests   map[string]testrun.Status
	printed map[string]*testrun.Excerpt
	// about is the test whose output is arriving, and listing says that the names of the failed ones are.
	about   string
	listing bool
	// started and ended count the harness's runs. The examples of one library can take several.
	started, ended int
	seconds        float64
	// failed is cargo's word on the program.
	failed bool
}

func newHarness() *harness {
	return &harness{tests: map[string]testrun.Status{}, printed: map[string]*testrun.Excerpt{"": {}}}
}

// wholeProgram is the one test of a program that has a harness of its own.
const wholeProgram = "(whole program)"

var (
	runStarts = lazy.Regexp(`^running \d+ tests?\n`)
	runEnds   = lazy.Regexp(`^test result: \w+\. \d+ passed(?:.*finished in ([\d.]+)s)?`)
	// What a test's child process prints can stand before a result, or in its place.
	testResult = lazy.Regexp(`test ([\pL\pN_:#]+|\S.* - .*\(line \d+\))(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)?`)
	outputOf   = lazy.Regexp(`^---- (.+) stdout ----\n`)
	example    = lazy.Regexp(`^(.+?) - (.*)\(line (\d+)\)$`)
	generics   = lazy.Regexp(`<.*>|\s`)
	statuses   = map[string]testrun.Status{"ok": testrun.Pass, "FAILED": testrun.Fail, "ignored": testrun.Skip}
)

func (h *harness) read(line string) {
	name := strings.TrimSpace(line)
	_, isTest := h.tests[name]
	if m := outputOf().FindStringSubmatch(line); m != nil {
		h.about, h.listing, h.printed[m[1]] = m[1], false, &testrun.Excerpt{}
		return
	}
	switch end := runEnds().FindStringSubmatch(line); {
	case line == "failures:\n" || line == "successes:\n":
		h.about, h.listing = "", name == "failures:"
	case h.about != "":
		_, _ = h.printed[h.about].Write([]byte(line))
	case h.listing && isTest:
		h.tests[name] = testrun.Fail
	case runStarts().MatchString(line):
		h.started++
	case end != nil:
		seconds, _ := strconv.ParseFloat(end[1], 64) // an old harness does not say
		h.ended, h.seconds, h.listing = h.ended+1, h.seconds+seconds, false
	default:
		h.readResult(line)
	}
}

func (h *harness) readResult(line string) {
	m := testResult().FindStringSubmatch(line)
	if m != nil {
		h.tests[m[1]] = testrun.Together(h.tests[m[1]], statuses[m[2]])
	}
	if m == nil || m[2] == "" {
		_, _ = h.printed[""].Write([]byte(line))
	}
}

func (h *harness) suite() *testrun.Suite {
	s := testrun.NewSuite()
	// A test that exits with status 0 ends the program with no complaint from cargo.
	s.Crashed = h.started > h.ended && (h.failed || h.ended == 0)
	s.Failed, s.Seconds = h.failed || s.Crashed, h.seconds
	if h.started == 0 {
		h.tests = map[string]testrun.Status{wholeProgram: testrun.Pass}
		if h.failed {
			h.tests[wholeProgram] = testrun.Fail
		}
	}
	for printed, name := range h.names() {
		switch status := h.tests[printed]; {
		case status == "" && s.Crashed:
			s.Tests[name] = testrun.Fail
		case status == "", status == testrun.Fail && !s.Failed: // the latter was a run that a test started
			s.Tests[name] = testrun.Pass
		default:
			s.Tests[name] = status
		}
		if s.Tests[name] == testrun.Fail {
			s.Output[name] = cmp.Or(h.printed[printed], h.printed[""]).String()
		}
	}
	if s.Failed {
		s.Output[""] = h.printed[""].String()
	}
	return s
}

// names gives each test a name that lasts. The harness knows an example by its file
// and line, so here it goes by the item that it documents and its place among that item's.
func (h *harness) names() map[string]string {
	names, counts := map[string]string{}, map[string]int{}
	for _, printed := range slices.SortedFunc(maps.Keys(h.tests), byLine) {
		names[printed] = printed
		if m := example().FindStringSubmatch(printed); m != nil {
			kind := "example"
			if h.tests[printed] == testrun.Skip {
				kind = "ignored example" // counted apart, so that a new one takes no other's number
			}
			start := strings.ReplaceAll(generics().ReplaceAllString(m[2], ""), "/", "|") + " (" + kind
			counts[start]++
			names[printed] = strings.TrimSpace(fmt.Sprintf("%s %d)", start, counts[start]))
		}
	}
	return names
}

// byLine orders the printed names of an item's examples, which differ only in a number.
func byLine(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
