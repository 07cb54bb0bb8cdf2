// Package known lists the ecosystems, and answers for all of them at once.
package known

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/cargo"
	"example.com/mm/internal/ecosystem/golang"
	"example.com/mm/internal/ecosystem/npm"
)

// All has the ecosystems in the order in which their checks run.
var All = []ecosystem.Ecosystem{golang.Ecosystem{}, cargo.Ecosystem{}, npm.Ecosystem{}}

// Traits returns those of All, in that order, and then those of other languages.
var Traits = sync.OnceValue(func() (traits []ecosystem.Traits) {
	for _, e := range All {
		traits = append(traits, e.Traits())
	}
	return append(traits, others...)
})

// IsManifest reports whether a file describes a project or pins its dependencies.
func IsManifest(name string) bool {
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool { return slices.Contains(t.Manifests, path.Base(name)) })
}

// IsPin reports whether a file decides what is downloaded ahead of a job.
func IsPin(name string) bool {
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool { return slices.Contains(t.Pins, path.Base(name)) })
}

// IsVendored reports whether a file belongs to a copy of a dependency.
func IsVendored(name string) bool {
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool { return t.Vendor != "" && strings.Contains("/"+name, "/"+t.Vendor+"/") })
}

// The patterns of all ecosystems, each joined into one. ecosystem.Traits describes them.
var (
	Settings  = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Settings })
	OwnData   = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.OwnData })
	Listing   = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Listing })
	Builds    = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Builds })
	Lenient   = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Lenient })
	Noise     = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Noise })
	OwnFrames = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.OwnFrames })
	Declared  = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Declared })
)

func joined(trait func(ecosystem.Traits) ecosystem.Pattern) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		all := `[^\s\S]` // which matches nothing
		for _, t := range Traits() {
			if trait(t) != "" {
				all += "|(?:" + string(trait(t)) + ")"
			}
		}
		return regexp.MustCompile(all)
	})
}

// LanguageOf returns the traits of a source file's language, which are empty for any other file.
func LanguageOf(name string) ecosystem.Traits {
	return first(func(t ecosystem.Traits) bool { return slices.Contains(t.Extensions, path.Ext(name)) })
}

// Runner returns the test runner that a command, such as "go test", starts.
func Runner(command string) (ecosystem.Runner, bool) {
	r, ok := first(func(t ecosystem.Traits) bool { return t.HasRunner(command) }).Runners[command]
	return r, ok
}

// IsWrapper reports whether a program only starts a test runner.
func IsWrapper(program string) bool {
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool { return slices.Contains(t.Wrappers, program) })
}

func first(is func(ecosystem.Traits) bool) ecosystem.Traits {
	if i := slices.IndexFunc(Traits(), is); i >= 0 {
		return Traits()[i]
	}
	return ecosystem.Traits{}
}

// CompileErrors returns each error in a build's output.
func CompileErrors(output string) []string {
	return gather(output, func(t ecosystem.Traits) func(string) []string { return t.CompileErrors })
}

// Complaints is CompileErrors without the places, which an edit can move.
func Complaints(output string) []string {
	return gather(output, func(t ecosystem.Traits) func(string) []string { return t.Complaints })
}

func gather(output string, trait func(ecosystem.Traits) func(string) []string) (all []string) {
	for _, t := range Traits() {
		if read := trait(t); read != nil {
			all = append(all, read(output)...)
		}
	}
	return all
}

// Ran returns the test that a line of output shows to have run, or "".
func Ran(line string) (test string) {
	for _, t := range Traits() {
		if t.Ran != nil && test == "" {
			test = t.Ran(line)
		}
	}
	return test
}

// Reporters returns all stand-ins, and the assignments that come before every check.
func Reporters() (standIns []string, assignments string) {
	for _, t := range Traits() {
		standIns, assignments = append(standIns, t.StandIns...), assignments+" "+t.Assignments
	}
	return standIns, assignments
}
