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
		lacking := func(one check) bool { return !c.canRun(one) }
		onResult, onBase = slices.DeleteFunc(defaultChecks(result, base), lacking), slices.DeleteFunc(defaultChecks(base, base), lacking)
	} else {
		onResult, onBase = configured(c.Checks, false), configured(c.Checks, false)
	}
	required := configured(c.Require, true)
	return append(onResult, required...), append(onBase, required...)
}

// none reports whether the user wants no checks but the required ones.
func (c Config) none() bool { return c.Checks != nil && len(c.Checks) == 0 }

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
			checks = append(checks, asDefault(c, known.Traits()[i].Name))
		}
	}
	return checks
}

func asDefault(c check, language string) check {
	c.ID, c.Script, c.Language, c.Default = cmp.Or(c.ID, c.Command), cmp.Or(c.Script, c.Command), language, true
	return c
}

func sameProject(a, b check) bool { return a.Language == b.Language && a.Project == b.Project }

// preparing returns some of the trial's checks, with those before them that they may depend on.
func (t *trial) preparing(some []check) []check {
	return prepared(slices.Concat(t.checks, t.extra), some)
}

// prepared returns some checks with those before them that they may depend on. A configured one may use what any
// earlier one built. A default one needs its project's install, and the build too unless it is a runner's plain command.
func prepared(all, some []check) (checks []check) {
	for i, c := range all {
		installs := slices.ContainsFunc(all, func(other check) bool { return other.Installs && sameProject(c, other) })
		needs := func(later check) bool {
			if !c.Default || !later.Default {
				return !c.Default && !later.Default
			}
			return sameProject(c, later) && (c.Installs || c.Builds && !later.Builds && (installs || later.ForSuites == "" && later.Lints == 0))
		}
		wanted := func(later check) bool { return slices.Contains(some, later) && (later == c || needs(later)) }
		if slices.ContainsFunc(all[i:], wanted) {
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
		c.Script = c.ForSuites + " " + ecosystem.ShellWords(slices.Compact(slices.Sorted(slices.Values(suites))))
	}
	return c
}
