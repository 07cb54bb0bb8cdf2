// Package ecosystem is what mm asks of a language and its tools. Each has a
// package below this one, and package known lists them.
package ecosystem

import "context"

// Ecosystem is a language with its package manager and its test runners.
type Ecosystem interface {
	Traits() Traits
	// Read finds the ecosystem's projects in a tree, of which there may be none. It runs nothing.
	Read(*Tree) Projects
	// Find looks for the worker's toolchain, and notes in the Machine what boxes need of it. It returns one even if nothing is installed.
	Find(context.Context, *Machine) (Toolchain, error)
}

// Projects are one ecosystem's projects in one tree.
// They may also be Aiming, Narrowing, Inspecting, Pinned, Reporting, Scripted, Parsed or Covering.
// The Projects that their methods take are the same ecosystem's, in another tree.
type Projects interface {
	// Checks returns the default checks. It goes by the base too, so that removing a manifest removes no check.
	Checks(base Projects) []Check
	// Dependencies maps the libraries that the projects ask for to a manifest that does.
	Dependencies() map[string]string
	// NamesTests reports whether there may be tests that a run reports by name.
	NamesTests() bool
	// Weakened lists how a later tree's manifests and dependencies ask less than these do.
	Weakened(result Projects, changed []string) []Weakening
}

// Reporting are Projects whose tests leave a testrun.Report.
type Reporting interface {
	// DirOf returns the folder of a suite, if it is one of theirs. A folder outlasts a project's renaming.
	DirOf(suite string) (dir string, ok bool)
}

// Scripted are Projects whose manifest holds shell commands.
type Scripted interface {
	// Scripts returns those that a command runs. Its flags are left out of args.
	Scripts(program string, args []string) []Script
	// Restored maps each manifest that a later tree has too to its text with these scripts and test settings; "" if that changes nothing.
	Restored(result *Tree) map[string]string
}

// Script is a named shell command in a manifest.
type Script struct{ File, Name, Command string }

// Weakening is a change that lets checks pass more easily.
type Weakening struct {
	Subject, Detail string
	// OfCheck says that a check runs fewer tests. Otherwise the tests rely on other code.
	OfCheck bool
}

// Check is one command that a tree is judged by.
type Check struct {
	// ID is the same for the same check on the base and on the result.
	ID string
	// Command is how people know it; Script is what runs. A default check may leave ID and Script to be its Command.
	Command, Script string
	// ForSuites, if set, is a script that runs only the suites whose names are added to it.
	ForSuites string
	// Idle, if set, is a pattern for the output with which it fails only for having nothing to do.
	Idle string
	// Unless, if set, is the ID of an earlier check that does all its work. If that passes, an aimed one does not run.
	Unless string
	// Project is the folder of the project that a default check belongs to, "." for the root. Once
	// the install of a project has failed, its later checks do not run; those of other projects do.
	Project string
	// Language is the Traits.Name of a default check. The gate sets it.
	Language string
	// Needs is the program of the worker's without which it cannot run.
	Needs string
	// Lints, if set, makes it a linter. That prints each complaint on a line, as FILE:LINE: TEXT or
	// FILE:LINE:COLUMN: TEXT, with FILE below Project. Only the complaints that the base lacks count, and
	// a linter that fails with no complaint counts as not run.
	Lints Standard
	// Linter is the name of the Traits.Linters that it runs, if any.
	Linter   string
	Required bool
	// Builds says that the tree does not build if it fails.
	Builds bool
	// Installs opens the package sources to it, as to setup.
	Installs bool
	// Default marks one that the gate found by itself.
	Default bool
}

// Standard says how much a linter's new complaint weighs.
type Standard int

// The standards.
const (
	// Usual is one that the language's users expect of any code. A new complaint is suspect.
	Usual Standard = iota + 1
	// Configured is one that the repository has set up. A new complaint is red.
	Configured
)

// Those returns the projects or toolchains that are also a T.
func Those[T, E any](all []E) (found []T) {
	for _, one := range all {
		if able, ok := any(one).(T); ok {
			found = append(found, able)
		}
	}
	return found
}
