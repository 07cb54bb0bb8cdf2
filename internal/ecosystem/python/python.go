// Package python is the ecosystem of Python's projects, with pip, uv and Poetry, and pytest and unittest.
package python

import "example.com/mm/internal/ecosystem"

// Ecosystem is Python.
type Ecosystem struct{}

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "Python",
		Extensions: []string{".py"},
		Linters:    []ecosystem.Linter{{Name: "ruff", Config: `^\.?ruff\.toml$`}},
		Settings:   `(^|/)\.?pytest\.ini$`,
		Runners:    map[string]*ecosystem.Runner{"pytest": pytestFlags},
	}
}

var pytestFlags = &ecosystem.Runner{
	Filters: "k= m= deselect= ignore= ignore-glob= lf last-failed co collect-only setup-only setup-plan",
	Extras:  "doctest-modules doctest-glob=",
	Others:  "c= p= o= n= W= r= tb= cov= cov-report= cov-config= junitxml= junit-xml= rootdir= basetemp= durations= maxfail=",
}
