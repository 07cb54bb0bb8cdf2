package ecosystem

import "context"

// Change is what a job did to a tree.
type Change struct {
	Base, Result *Tree
	// Files are the paths that were added, modified or deleted, in any language, sorted.
	Files []string
	// Asked is the job's request and its command.
	Asked string
	// OwnChecks says that the user has set the checks, and so has chosen which tests run.
	OwnChecks bool
	// Recipes are the shell lines of the repository's makefile, and of the checks and the scripts that they run.
	Recipes []string
	// IsTest reports whether a file is a test or a test's helper or data.
	IsTest func(file string) bool
}

// Aiming are Projects that can tie a verdict to a change. Without that, their changed source files count as not checked.
type Aiming interface {
	// Aim returns, for the result's projects, the checks that compile or run the changed files of their language
	// and what depends on them, each after the install that it needs, and the linters. It runs nothing.
	//
	// One with the ID of a default check runs once. The others run even where the user has set the checks,
	// and on the base only if they fail on the result, so their scripts must work where the new files are missing.
	Aim(base Projects, change Change) []Aimed
}

// Aimed is a check that a change calls for.
type Aimed struct {
	Check
	// Files are the changed files that are known to compile, or at least to parse, if it passes.
	Files []string
}

// Narrowing are Projects that can tell which tests a change reaches. Without that, a change
// reaches all of them, and a part the projects that hold its files.
type Narrowing interface {
	// Apart returns the folders of the result's projects whose checks cannot build, run or read any of the changed files,
	// in either tree. A verdict rests on it, so a project that is in any doubt is not among them.
	Apart(changed []string) (projects []string)
	// Reached returns those of a project's suites, as Check.ForSuites takes them, that depend on some files in this tree
	// or in the other. Running them also builds them. It reports all if it cannot tell.
	Reached(other Projects, project string, files []string) (suites []string, all bool)
	// Exposed returns the folders of the suites in which the changed files can alter what runs. It reports plain
	// if it is sure of that, and that those have no tests on the base but the ones that Parsed.Tests lists.
	Exposed(base Projects, changed []string) (dirs []string, plain bool)
}

// Inspecting are Projects that can find unfinished or unasked work in a change whose checks are not red.
type Inspecting interface {
	// Inspect is called on the result's projects. An error is the sandbox's, and never the change's fault.
	Inspect(ctx context.Context, base Projects, change Change, run Run) ([]Remark, error)
}

// Run runs a script as a check is run, in a checkout of the base or of the result that has had the job's
// setup. The checkout is made at the first call, which takes time, and is kept for the later ones.
type Run func(ctx context.Context, onBase bool, script string) (stdout []byte, ok bool, err error)

// Remark is something in a change that a person should look at.
type Remark struct {
	Kind RemarkKind
	// Subject is a file or a name, and Detail one sentence for a person.
	Subject, Detail string
}

// RemarkKind is the kind of the finding that a Remark becomes.
type RemarkKind string

// The kinds, which docs/verdicts.md describes.
const (
	CodeDropped      RemarkKind = "code_dropped"
	APIChanged       RemarkKind = "api_changed"
	TestSpecialCased RemarkKind = "test_special_cased"
	Stub             RemarkKind = "stub"
	TestHollow       RemarkKind = "test_hollow"
	GeneratedEdited  RemarkKind = "generated_edited"
	NotChecked       RemarkKind = "not_checked"
)

// Pinned are Projects that may ask for a version of their toolchain.
type Pinned interface {
	// Versions returns, for each project that asks for a version which the worker may lack, a quick check that
	// fails and says so if that cannot be had. They run in the workspace before any token is spent.
	Versions() []Check
}
