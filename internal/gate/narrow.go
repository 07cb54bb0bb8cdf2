package gate

import (
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// narrow holds the default checks of a part to what it, and the change, can reach.
func (t *trial) narrow() {
	if t.Config.Part == "" {
		return
	}
	files := slices.DeleteFunc(slices.Clone(t.result.Files), func(name string) bool {
		return name != t.Config.Part && !ecosystem.Within(t.Config.Part, name)
	})
	files = slices.DeleteFunc(append(files, pathsOf(t.changes)...), ecosystem.IsProse)
	t.checks, t.baseChecks = reaching(t.checks, t.result, t.base, files), reaching(t.baseChecks, t.base, t.result, files)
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
