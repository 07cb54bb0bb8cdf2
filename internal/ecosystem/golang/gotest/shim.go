package gotest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"example.com/mm/internal/ecosystem/testrun"
)

// StandIns are the names under which this program serves a check.
var StandIns = []string{"go", watchName}

// Assignments keep the test cache out even where a script calls go by its full path.
const Assignments = `GOFLAGS="-count=1 $GOFLAGS"`

// ProbePrefix starts the names of the tests that a session with Probes runs.
const ProbePrefix = "TestGateProbe"

// The stand-in takes over before main, so that every program that links the
// gate, a test binary included, can serve as one.
func init() {
	var code int
	var err error
	switch name, settings := filepath.Base(os.Args[0]), os.Getenv(testrun.SessionVar); {
	case name == "go" && settings != "":
		code, err = standIn(settings, os.Args[1:])
	case name == watchName && len(os.Args) > 2:
		code, err = watch(os.Args[1], os.Args[2:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "go:", err)
	}
	syscall.Exit(code) // os.Exit would run the hooks of a -race or -cover build
}

func standIn(settings string, args []string) (int, error) {
	var s testrun.Session
	if err := json.Unmarshal([]byte(settings), &s); err != nil {
		return 1, fmt.Errorf("read %s: %w", testrun.SessionVar, err)
	}
	env := os.Environ()
	// A go that a test starts is that test's own business, so it gets the real one.
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return filepath.Clean(dir) == s.Bin })
	if err := errors.Join(os.Setenv("PATH", strings.Join(path, ":")), os.Unsetenv(testrun.SessionVar)); err != nil {
		return 1, err
	}
	program, err := exec.LookPath("go")
	if err != nil {
		return 127, err
	}
	call := parseCall(args, os.Getenv("GOFLAGS"))
	switch {
	case call.verb == "test" && !call.runsNothing():
		return runTests(s, program, call)
	case call.verb == "build":
		cmd := exec.Command(program, args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		code, err := exitCode(cmd.Run())
		return code, errors.Join(err, s.Save(testrun.Report{BuildFailed: code != 0}))
	}
	return 1, syscall.Exec(program, append([]string{program}, args...), env)
}

func runTests(s testrun.Session, program string, c call) (int, error) {
	meter := startMeter(s, c)
	defer meter.close()
	cmd := exec.Command(program, c.reporting(s, meter.flags()...)...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	stream, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 1, err
	}
	// Held back until the report is saved: a reader that leaves early, such as
	// `grep -q`, would otherwise end this process first.
	var text strings.Builder
	out := printer{
		stdout: &text, stderr: os.Stderr, pending: map[string][]event{},
		json: c.on("json"), verbose: c.on("v") || c.on("bench") || c.on("fuzz"), local: !c.packages,
	}
	report, readErr := read(stream, out.print)
	code, err := exitCode(cmd.Wait())
	report.Coverage = meter.read()
	if err = errors.Join(readErr, err, s.Save(report)); err != nil {
		return 1, err
	}
	if code == 1 && excused(report, s.Known) {
		code = 0
	} else if code == 1 && c.packages && !out.json {
		text.WriteString("FAIL\n") // go's own last line, which -json leaves out
	}
	_, _ = io.WriteString(os.Stdout, text.String())
	return code, nil
}

func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	} else if err != nil {
		return 1, err
	}
	return 0, nil
}

// call is a command line of go.
type call struct {
	args     []string
	verb     string
	end      int // where go's own flags end
	flags    map[string]string
	packages bool
}

// valueFlags are the flags of go test whose value may be the next argument.
var valueFlags = strings.Fields(`C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count
	covermode coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags
	installsuffix ldflags list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir
	overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet`)

func parseCall(args []string, goflags string) call {
	c := call{args: args, end: len(args), flags: map[string]string{}}
	for _, arg := range strings.Fields(goflags) {
		name, value, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		c.flags[name] = value
	}
	for i := 0; i < len(args); i++ {
		name, value, hasValue := strings.Cut(strings.TrimPrefix(strings.TrimLeft(args[i], "-"), "test."), "=")
		switch {
		case !strings.HasPrefix(args[i], "-") && c.verb == "":
			c.verb = args[i]
		case !strings.HasPrefix(args[i], "-"):
			c.packages = true
		case name == "args" || name == "":
			c.end = i
			return c
		default:
			if !hasValue && slices.Contains(valueFlags, name) && i+1 < len(args) {
				i++
				value = args[i]
			}
			c.flags[name] = value
		}
	}
	return c
}

func (c call) on(flag string) bool {
	value, ok := c.flags[flag]
	return ok && value != "false"
}

func (c call) runsNothing() bool {
	return slices.ContainsFunc([]string{"c", "n", "list", "h", "help"}, c.on)
}

// reporting returns the arguments with those added that make go report each test afresh.
func (c call) reporting(s testrun.Session, more ...string) []string {
	only, skip := AnyOf(s.Only), AnyOf(s.Skip)
	if s.Probes {
		only = "^" + ProbePrefix
	}
	extra := append([]string{"-json"}, more...)
	if s.Patience > 0 && !c.on("exec") && !c.on("bench") && !c.on("fuzz") && !strings.Contains(s.Bin, "'") {
		extra = append(extra, fmt.Sprintf("-exec='%s' %s", filepath.Join(s.Bin, watchName), s.Patience))
	}
	if !c.on("count") {
		extra = append(extra, "-count=1")
	}
	if only != "" {
		extra = append(extra, "-run="+only)
	}
	if own := c.flags["skip"]; skip != "" && own != "" {
		extra = append(extra, "-skip="+own+"|"+skip)
	} else if skip != "" {
		extra = append(extra, "-skip="+skip)
	}
	return slices.Concat(c.args[:c.end], extra, c.args[c.end:])
}

// AnyOf is a -run or -skip pattern for some tests and subtests.
func AnyOf(tests []string) string {
	var patterns []string
	// Go heeds the first alternative that fits, so a test has to come before its subtests.
	for _, name := range slices.Compact(slices.Sorted(slices.Values(tests))) {
		patterns = append(patterns, "^"+strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^")+"$")
	}
	return strings.Join(patterns, "|")
}
