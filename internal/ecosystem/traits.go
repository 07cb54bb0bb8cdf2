package ecosystem

import (
	"io/fs"

	"example.com/mm/internal/ecosystem/testtext"
)

// Traits are what holds for an ecosystem in every repository. Any may be empty.
type Traits struct {
	// Name is the language's, for a sentence, and Extensions are those of its source files.
	Name       string
	Extensions []string
	// Manifests are the names of the files that describe a project or pin its dependencies.
	Manifests []string
	// Pins are the names of the files that decide what Toolchain.Warm downloads.
	Pins []string
	// Cache is its own folder in Machine.CacheDir, which may be evicted.
	Cache string
	// Vendor is the name of the folders that hold copies of dependencies.
	Vendor string
	// Programs and Variables are those of the worker's that can change how a check ends.
	Programs, Variables []string
	// Installed returns more files and folders that change when the toolchain does, such as those behind a shim.
	Installed func() []string
	Linters   []Linter
	// Idioms are how the language writes what package shortcut looks for.
	Idioms *Idioms

	// Settings matches the paths of files that steer a check just by being there.
	Settings Pattern
	// OwnData matches the paths of test data that a runner finds by itself, and Listing the code with which a test does.
	OwnData, Listing Pattern
	// Builds matches a user's check that only builds, and Lenient a flag with which a tool passes where it would fail.
	Builds, Lenient Pattern
	// Runners are the commands that run tests, by program or by program and subcommand. Wrappers only start one.
	Runners  map[string]*Runner
	Wrappers []string

	// StandIns are the programs that mm takes the place of on a check's PATH. Run
	// by such a name, it runs the real one and saves a report in the testrun.Session.
	StandIns []string
	// Helpers are files, such as a runner's plugin, that every check finds in the folder "$MM_BIN".
	Helpers fs.FS
	// Assignments are shell assignments that come before every check.
	Assignments string
	// Noise matches a line of output that tells of no failure, and OwnFrames the runtime's part of a stack trace.
	Noise, OwnFrames Pattern
	// CompileError matches an error in a build's output, from its place (file:line: or file:line:column:) to its last line.
	CompileError Pattern

	// Parser is set if the Projects are Parsed. If not, changed tests are compared as text, as the rest describes.
	Parser *Parser
	// Syntax tells code from comments and literals. With it, layout does not count, so it is not for a language whose indentation does.
	Syntax *testtext.Syntax
	// FollowImports returns a test file's text with its imports following the code that moved.
	FollowImports func(file, text string, moved Moves) string
	// InlineTests compares all changed source files together, for a language whose tests share files with the code.
	InlineTests func([]testtext.File) []testtext.Change
	// Declared matches the paths of test files that the code names, so that it does not build without them.
	Declared Pattern
}

// Pattern is a regular expression.
type Pattern string

// Linter is known by a pattern for the name of the file that configures it, or for its Section in a manifest.
type Linter struct {
	Name            string
	Config, Section Pattern
}

// Moves returns where a change moved a source file whose old path passes a test.
type Moves func(was func(path string) bool) (now string, ok bool)

// Runner says how a command's arguments choose the tests that it runs.
type Runner struct {
	// Filters are the flags that leave tests out, Extras those that bring some in, and Others
	// the rest of those that take a value. Spaces separate them, and one that takes a value ends in =.
	Filters, Extras, Others string
	// CoveredBy maps an extra to another that brings in as much.
	CoveredBy map[string]string
	// NamesFilter says that its other arguments are names of tests, and not paths.
	NamesFilter bool
	// Picks reports whether its paths lead to a file. If nil, they are files, folders or globs, and none means all.
	Picks func(paths []string, file string) bool
	// Checks reports whether a file is of the kind that it checks. If nil, those are the language's test files.
	Checks func(file string) bool
}
