// Package known lists the ecosystems, and answers for all of them at once.
package known

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/cargo"
	"example.com/mm/internal/ecosystem/golang"
	"example.com/mm/internal/ecosystem/maven"
	"example.com/mm/internal/ecosystem/npm"
	"example.com/mm/internal/ecosystem/python"
)

// All has the ecosystems in the order in which their checks run.
var All = []ecosystem.Ecosystem{golang.Ecosystem{}, cargo.Ecosystem{}, npm.Ecosystem{}, python.Ecosystem{}, maven.Ecosystem{}}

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
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool {
		return t.Vendor != "" && strings.Contains("/"+name, "/"+t.Vendor+"/")
	})
}

// The patterns of all ecosystems, each joined into one. ecosystem.Traits describes them.
var (
	Settings     = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Settings })
	OwnData      = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.OwnData })
	Listing      = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Listing })
	Builds       = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Builds })
	Lenient      = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Lenient })
	Noise        = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Noise })
	OwnFrames    = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.OwnFrames })
	CompileError = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.CompileError })
	Declared     = joined(func(t ecosystem.Traits) ecosystem.Pattern { return t.Declared })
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
	for _, t := range Traits() {
		if slices.Contains(t.Extensions, path.Ext(name)) {
			return t
		}
	}
	return ecosystem.Traits{}
}

// Runner returns the test runner that a command, such as "go test", starts, or nil.
func Runner(command string) (r *ecosystem.Runner) {
	for _, t := range Traits() {
		r = cmp.Or(r, t.Runners[command])
	}
	return r
}

// IsWrapper reports whether a program only starts a test runner.
func IsWrapper(program string) bool {
	return slices.ContainsFunc(Traits(), func(t ecosystem.Traits) bool { return slices.Contains(t.Wrappers, program) })
}

// Reporters returns all stand-ins, and the assignments that come before every check.
func Reporters() (standIns []string, assignments string) {
	for _, t := range Traits() {
		standIns, assignments = append(standIns, t.StandIns...), assignments+" "+t.Assignments
	}
	return standIns, assignments
}
