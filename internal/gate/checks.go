package gate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

type check = ecosystem.Check

// checks returns what runs on the result, and what of that runs on the base.
func (c Config) checks(base, result *tree) (onResult, onBase []check) {
	if c.Checks == nil {
		onResult, onBase = defaultChecks(result, base), defaultChecks(base, base)
	} else {
		onResult, onBase = configured(c.Checks, false), configured(c.Checks, false)
	}
	required := configured(c.Require, true)
	return append(onResult, required...), append(onBase, required...)
}

func configured(commands []string, required bool) []check {
	var checks []check
	for _, command := range commands {
		command = strings.TrimSpace(command)
		c := check{ID: "check " + command, Command: command, Script: command, Required: required}
		c.Builds = known.Builds().MatchString(command)
		if required {
			c.ID = "required " + command
		}
		if command != "" && !slices.Contains(checks, c) {
			checks = append(checks, c)
		}
	}
	return checks
}

func defaultChecks(t, base *tree) (checks []check) {
	for i, p := range t.projects {
		for _, c := range p.Checks(base.projects[i]) {
			_, c.PerTest = p.(ecosystem.Reporting)
			c.ID, c.Script, c.Default = cmp.Or(c.ID, c.Command), cmp.Or(c.Script, c.Command), true
			checks = append(checks, c)
		}
	}
	return checks
}

// hadNothingToDo reports whether a check failed only for want of code to check.
func hadNothingToDo(c check, output string) bool {
	return c.Idle != "" && regexp.MustCompile(c.Idle).MatchString(output)
}

// forSuites returns the check for some suites only, if it can be narrowed.
func forSuites(c check, suites []string) check {
	if c.ForSuites != "" && len(suites) > 0 {
		c.Script = c.ForSuites
		for _, name := range slices.Compact(slices.Sorted(slices.Values(suites))) {
			c.Script += " " + ecosystem.ShellWord(name)
		}
	}
	return c
}
