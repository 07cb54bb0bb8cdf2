package maven

import (
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem/testrun/standin"
	"example.com/mm/internal/text/lazy"
)

func init() { standin.Serve("mvn", standIn) }

// suitesFlag is the stand-in's own. The files of the only suites to run follow it.
const suitesFlag = "--suites"

var buildingGoal = lazy.Regexp(`^((test-)?compile|test|package|integration-test|verify|install|deploy|surefire:test)$`)

func standIn(call *standin.Call) (int, error) {
	if !slices.ContainsFunc(call.Args, buildingGoal().MatchString) {
		return call.Pass()
	}
	start := time.Now()
	log := newLog(call.Root)
	code, err := call.Follow(reporting(call.Args, call.Only), func(line string) {
		_, _ = os.Stdout.WriteString(log.read(line)) // whoever stopped reading still gets a report
	})
	if err != nil {
		return code, err
	}
	return call.Finish(findResults(os.DirFS(call.Root), start).report(log), code)
}

// reporting returns the arguments with those added that keep one module's failure from hiding the others' tests.
// The stand-in's own exit status then tells of the failure.
func reporting(args, only []string) []string {
	var suites []string
	if at := slices.Index(args, suitesFlag); at >= 0 {
		args, suites = args[:at], args[at+1:]
	}
	args = slices.Concat(args, []string{"-B", "--fail-at-end", "-Dmaven.test.failure.ignore=true"})
	if chosen := choose(suites, only); chosen != "" {
		// The other modules have no such test. Surefire has had two names for allowing that.
		args = append(args, "-Dtest="+chosen, "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
	}
	return args
}

var identifier = lazy.Regexp(`^\w+$`)

// choose returns Surefire's pattern for some tests of some suites, or "" to run all. It names
// no test without its class, since the pattern takes the place of the project's own excludes.
func choose(suites, tests []string) string {
	var methods, patterns []string
	for _, test := range tests {
		method, _, _ := strings.Cut(test, "/")
		methods = append(methods, method)
	}
	suffix := ""
	if len(methods) > 0 && !slices.ContainsFunc(methods, func(m string) bool { return !identifier().MatchString(m) }) {
		suffix = "#" + strings.Join(slices.Compact(slices.Sorted(slices.Values(methods))), "*+") + "*" // JUnit 4 adds its parameters to the name
	}
	for _, file := range suites {
		class := strings.TrimSuffix(path.Base(file), path.Ext(file))
		if path.Base(file) == manifestName || !identifier().MatchString(class) {
			return ""
		}
		if patterns = append(patterns, class+suffix); suffix == "" {
			patterns = append(patterns, class+"$*")
		}
	}
	return strings.Join(patterns, ",")
}
