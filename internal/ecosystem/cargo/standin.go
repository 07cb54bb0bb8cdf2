package cargo

import (
	"os"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/testrun/standin"
)

func init() { standin.Serve("cargo", standIn) }

func standIn(call *standin.Call) (int, error) {
	c := parseCommand(call.Args)
	if !c.reports() {
		return call.Pass()
	}
	// The repository's settings could otherwise hide which target runs.
	for _, name := range []string{"CARGO_TERM_QUIET", "CARGO_TERM_VERBOSE"} {
		if err := os.Setenv(name, "false"); err != nil {
			return 1, err
		}
	}
	r := newReader(call.Root, os.Stdout, os.Stderr)
	code, err := call.Follow(c.reporting(call.Only), r.read)
	if err != nil {
		return code, err
	}
	report := r.end()
	if c.verb != "test" {
		report.Suites, report.BuildFailed = nil, c.verb == "build" && code != 0
	}
	return call.Finish(report, code)
}

// command is a command line of cargo, without the flags that only shape its output.
type command struct {
	// before and after are cargo's arguments on each side of the verb, and harness those for the tests.
	before, after, harness []string
	verb                   string
	// forMachines says that it asks for output that another program reads.
	forMachines bool
}

var aliases = map[string]string{"t": "test", "b": "build", "c": "check"}

func parseCommand(args []string) (c command) {
	into := &c.before
	for i := 0; i < len(args); i++ {
		flag, value, hasValue := strings.Cut(args[i], "=")
		switch {
		case flag == "--" && into != &c.harness:
			into = &c.harness
		case slices.Contains([]string{"-q", "--quiet", "-v", "-vv", "--verbose"}, flag):
		case slices.Contains([]string{"--color", "--message-format", "--format"}, flag):
			if !hasValue && i+1 < len(args) {
				i++
				value = args[i]
			}
			c.forMachines = c.forMachines || strings.Contains(value, "json") || value == "junit"
		case into == &c.before && isVerb(args[i], c.before):
			c.verb, into = args[i], &c.after
			if long, ok := aliases[c.verb]; ok {
				c.verb = long
			}
		default:
			*into = append(*into, args[i])
		}
	}
	return c
}

func isVerb(arg string, before []string) bool {
	isValue := len(before) > 0 && slices.Contains([]string{"--config", "-Z", "-C"}, before[len(before)-1])
	return !isValue && !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+")
}

// reports says whether the command builds or tests, with output that people read.
func (c command) reports() bool {
	onlyTells := func(arg string) bool { return arg == "--list" || arg == "--help" || arg == "-h" }
	return slices.Contains([]string{"test", "build", "check"}, c.verb) && !c.forMachines &&
		!slices.ContainsFunc(slices.Concat(c.after, c.harness), onlyTells)
}

// reporting returns arguments with which cargo names each target and each test, and runs all even if one fails.
func (c command) reporting(only []string) []string {
	args := slices.Concat(c.before, []string{c.verb, "--message-format=json", "--color=never"}, c.after)
	if c.verb != "test" {
		return args
	}
	if !slices.Contains(args, "--no-fail-fast") {
		args = append(args, "--no-fail-fast")
	}
	return slices.Concat(args, []string{"--"}, c.harness, filters(only))
}

// filters returns words that pick some tests, and perhaps a few more; or none, if one of them has no such word.
func filters(tests []string) (words []string) {
	for _, name := range tests {
		word, _, _ := strings.Cut(name, " ")
		if word = word[strings.LastIndexByte(word, ':')+1:]; word == "" || strings.ContainsAny(word[:1], "(-") {
			return nil
		}
		words = append(words, word)
	}
	return words
}
