package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// narrow holds the default checks to what the change can reach. A part is judged again with the whole, so it
// goes by imports alone, suite by suite. Any other change loses only the projects that are surely apart from it.
func (t *trial) narrow() {
	if t.Config.Part != "" {
		files := slices.DeleteFunc(slices.Clone(t.result.Files), func(name string) bool {
			return name != t.Config.Part && !ecosystem.Within(t.Config.Part, name)
		})
		files = slices.DeleteFunc(append(files, pathsOf(t.changes)...), ecosystem.IsProse)
		t.checks, t.baseChecks = reaching(t.checks, t.result, t.base, files), reaching(t.baseChecks, t.base, t.result, files)
		return
	}
	if !t.mayLeaveOut() {
		return
	}
	for i, p := range t.result.projects {
		if narrowing, ok := p.(ecosystem.Narrowing); ok {
			t.leaveOut(known.Traits()[i].Name, narrowing.Apart(pathsOf(t.changes)))
		}
	}
}

// mayLeaveOut reports whether the projects' own files tell all that the change can reach, and nothing else is asked.
func (t *trial) mayLeaveOut() bool {
	c := t.Config
	// Setup can carry any file anywhere, a variable can name one, and git's own files shape the checkout.
	namesPath := func(value string) bool { return strings.Contains(value, "/") || strings.Contains(value, "..") }
	isGits := func(name string) bool {
		return slices.Contains([]string{".gitattributes", ".gitmodules", ".lfsconfig"}, path.Base(name))
	}
	return c.Checks == nil && !c.Mending && !t.unchanged() && len(c.Setup) == 0 &&
		!slices.ContainsFunc(slices.Collect(maps.Values(c.Env)), namesPath) && !slices.ContainsFunc(pathsOf(t.changes), isGits)
}

// leaveOut drops the checks of some projects, unless they are the last. One that
// the job has seen fail on the base stays, since the job may be meant to mend it.
func (t *trial) leaveOut(language string, projects []string) {
	projects = slices.DeleteFunc(projects, func(dir string) bool {
		its := func(c check) bool { return c.Language == language && c.Project == dir }
		fails := func(o *outcome) bool { return its(o.check) && o.failedAtAll() }
		return !slices.ContainsFunc(t.checks, its) || t.survey != nil && slices.ContainsFunc(t.survey.Outcomes, fails)
	})
	apart := func(c check) bool { return c.Language == language && slices.Contains(projects, c.Project) }
	if len(projects) == 0 || !slices.ContainsFunc(t.checks, func(c check) bool { return c.Default && !apart(c) }) {
		return
	}
	t.checks, t.baseChecks = slices.DeleteFunc(t.checks, apart), slices.DeleteFunc(t.baseChecks, apart)
	if more := len(projects) - maxNames; more > 0 {
		projects = append(projects[:maxNames], fmt.Sprintf("and %d more", more))
	}
	t.note(fmt.Sprintf("These %s projects were not checked, since the change cannot reach them: %s.",
		language, t.Redact(strings.Join(projects, ", "))))
}

// reaching returns a tree's checks as far as some files reach, in it or in another tree.
func reaching(checks []check, own, other *tree, files []string) (narrowed []check) {
	for _, c := range checks {
		keep := !c.Default || slices.ContainsFunc(files, func(name string) bool { return ecosystem.Within(c.Project, name) })
		i := slices.IndexFunc(known.Traits(), func(l ecosystem.Traits) bool { return l.Name == c.Language })
		if c.Default && i >= 0 {
			if p, ok := own.projects[i].(ecosystem.Narrowing); ok {
				suites, all := p.Reached(other.projects[i], c.Project, files)
				if keep = all || len(suites) > 0 && c.ForSuites != ""; !all {
					c = forSuites(c, suites)
					c.Command = c.Script
				}
			}
		}
		if keep {
			narrowed = append(narrowed, c)
		}
	}
	return narrowed
}
