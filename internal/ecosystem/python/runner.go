package python

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// runner is how a project's tests are started.
type runner struct {
	// args follow `python`.
	args     string
	isPytest bool
}

var (
	onlyForPytest = lazy.Regexp(`(?m)^\s*(import|from) pytest\b|^(async +)?def test|^class Test\w*(\((object)?\))?:`)
	// foundByPytest matches the names of files that pytest collects by default.
	foundByPytest = lazy.Regexp(`(^|/)(test_[^/]*|[^/]*_test)\.py$`)
)

// runner is pytest, unless nothing speaks of it and unittest finds every test.
func (p *project) runner() runner {
	asksForPytest := p.Pytest() != nil || p.Has("conftest.py") || slices.Contains(p.Libraries(), "pytest") ||
		slices.ContainsFunc(p.tests, func(name string) bool {
			return p.Has(path.Join(path.Dir(name), "conftest.py")) || onlyForPytest().Match(p.File(name))
		})
	if !asksForPytest && strings.Contains(string(p.File("manage.py")), "DJANGO_SETTINGS_MODULE") {
		return runner{args: "manage.py test"}
	}
	if args, ok := p.discovery(); ok && !asksForPytest {
		return runner{args: args}
	}
	args := "-m pytest"
	if p.Pytest()["python_files"] == nil && !slices.ContainsFunc(p.tests, foundByPytest().MatchString) {
		for _, name := range p.tests {
			args += " " + ecosystem.ShellWord("./"+name)
		}
	}
	for _, dir := range p.inner {
		// What lies among the project's own tests is left to its own settings.
		if !testFolder().MatchString(dir) {
			args += " --ignore " + ecosystem.ShellWord("./"+dir)
		}
	}
	return runner{args, true}
}

// discovery returns the call of unittest that finds all the test files, if there is one. It enters only packages.
func (p *project) discovery() (args string, ok bool) {
	var starts []string
	for _, name := range p.tests {
		if !strings.HasPrefix(path.Base(name), "test") {
			return "", false
		}
		start := path.Dir(name)
		for start != "." && p.Has(path.Join(start, "__init__.py")) {
			start = path.Dir(start)
		}
		starts = append(starts, start)
	}
	switch starts = slices.Compact(starts); {
	case len(starts) != 1:
		return "", false
	case starts[0] == ".":
		return "-m unittest", true
	}
	return "-m unittest discover -s " + ecosystem.ShellWord("./"+starts[0]), true
}
