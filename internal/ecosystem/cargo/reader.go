package cargo

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/ecosystem/testrun/standin"
	"example.com/mm/internal/text/lazy"
)

// reader makes a report of what cargo prints with --message-format=json, and prints what people would have seen.
type reader struct {
	root           string
	stdout, stderr io.Writer
	report         testrun.Report
	// roots has the root source file of each test program, by its file's name, and of each library, by its own.
	roots map[string]string
	// shown are the compiler's messages so far. It repeats them for a library and for its tests.
	shown map[string]bool
	built bool
	// running is the test program whose output is arriving, and suite its root.
	running *harness
	suite   string
}

func newReader(root string, stdout, stderr io.Writer) *reader {
	return &reader{
		root: root, stdout: stdout, stderr: stderr,
		report: testrun.Report{Suites: map[string]*testrun.Suite{}}, roots: map[string]string{}, shown: map[string]bool{},
	}
}

// message is one line of cargo's JSON.
type message struct {
	Reason, Executable string
	Target             struct {
		Name    string
		Doctest bool
		Source  string `json:"src_path"`
	}
	Profile struct{ Test bool }
	Message struct {
		Level, Rendered string
		Spans           []span
	}
}

type span struct {
	File    string `json:"file_name"`
	Line    int    `json:"line_start"`
	Column  int    `json:"column_start"`
	Primary bool   `json:"is_primary"`
}

var (
	targetStarts = lazy.Regexp(`(?: {5}Running .* \((.+)\)| {3}Doc-tests (\S+))\n$`)
	targetFailed = lazy.Regexp(`error: (doc)?test failed, to rerun pass`)
)

func (r *reader) read(line string) {
	var m message
	if !r.built && strings.HasPrefix(line, `{"reason":`) && json.Unmarshal([]byte(line), &m) == nil {
		r.take(m)
		return
	}
	out := r.stderr
	switch start := targetStarts().FindStringSubmatch(line); {
	case start != nil && r.roots[filepath.Base(start[1]+start[2])] != "":
		r.endTarget()
		r.running, r.suite = newHarness(), r.roots[filepath.Base(start[1]+start[2])]
	case r.running == nil:
	case targetFailed().MatchString(line):
		r.running.failed = true
	default:
		r.running.read(line)
		out = r.stdout
	}
	_, _ = io.WriteString(out, line) // whoever stopped reading still gets a report
}

func (r *reader) take(m message) {
	source, own := standin.Below(r.root, m.Target.Source)
	switch {
	case m.Reason == "build-finished":
		r.built = true
	case m.Reason == "compiler-artifact" && own && m.Profile.Test:
		r.roots[filepath.Base(m.Executable)] = source
	case m.Reason == "compiler-artifact" && own && m.Target.Doctest:
		// Older versions of cargo keep the dashes of a library's name in one place, and not in the other.
		r.roots[m.Target.Name], r.roots[strings.ReplaceAll(m.Target.Name, "-", "_")] = source, source
	case m.Reason == "compiler-message" && !r.shown[m.Message.Rendered]:
		r.shown[m.Message.Rendered] = true
		text := m.Message.Rendered
		if m.Message.Level == "error" {
			text = r.place(m, source) + text
			r.add(source, &testrun.Suite{Failed: true, Unbuilt: true})
			r.report.Suites[source].BuildOutput += text
		}
		_, _ = io.WriteString(r.stderr, text)
	}
}

// place returns where an error is, as other compilers put it first. One outside the checkout gets its target's.
func (r *reader) place(m message, source string) string {
	at := slices.IndexFunc(m.Message.Spans, func(s span) bool { return s.Primary })
	if at < 0 {
		return ""
	}
	s := m.Message.Spans[at]
	// The compiler's paths start at the workspace, which is some folder above the target.
	for dir := filepath.Dir(source); filepath.IsLocal(s.File) && filepath.IsLocal(dir); dir = filepath.Join(dir, "..") {
		if _, err := os.Stat(filepath.Join(r.root, dir, s.File)); err == nil {
			return fmt.Sprintf("%s:%d:%d: ", filepath.Join(dir, s.File), s.Line, s.Column)
		}
	}
	return source + ":1:1: "
}

func (r *reader) add(source string, suite *testrun.Suite) {
	if r.report.Suites[source] == nil {
		r.report.Suites[source] = testrun.NewSuite()
	}
	r.report.Suites[source].Merge(suite)
}

func (r *reader) endTarget() {
	if r.running != nil {
		r.add(r.suite, r.running.suite())
	}
	r.running = nil
}

func (r *reader) end() testrun.Report {
	r.endTarget()
	return r.report
}
