package python

import (
	"path/filepath"
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/venv"
)

func (t projects) Checks(base ecosystem.Projects) (checks []ecosystem.Check) {
	var dirs []string
	for _, p := range slices.Concat(t.all(), base.(projects).all()) {
		if !slices.Contains(dirs, p.Dir) && t.Holds(p.Dir) && p.isDefault() {
			dirs, checks = append(dirs, p.Dir), append(checks, p.install(), p.test())
		}
	}
	return checks
}

// newCheck returns a check that runs in a project's folder.
func newCheck(dir, purpose, command string) ecosystem.Check {
	command = ecosystem.InFolder(dir, command)
	return ecosystem.Check{ID: "python " + purpose + " " + dir, Command: command, Script: command, Project: dir, Needs: "python3"}
}

// venvCommand returns a call of mm-venv that tells it whether the tests need pytest.
func (p *project) venvCommand(flag string) string {
	if p.hasTests() && p.runner().isPytest {
		flag += " pytest"
	}
	return venv.Program + " " + flag
}

func (p *project) install() ecosystem.Check {
	c := newCheck(p.Dir, "install", p.venvCommand("--install"))
	c.Installs = true
	return c
}

func (p *project) test() ecosystem.Check {
	r := p.runner()
	c := newCheck(p.Dir, "test", venv.Program+" python "+r.args)
	c.Idle = `(?m)^(=* ?no tests ran in .*|NO TESTS RAN)\s*\z`
	if r.isPytest {
		// So that no old failure hides a new one.
		const flags = " --continue-on-collection-errors --maxfail=0"
		c.Script += flags
		root, _ := filepath.Rel(p.Dir, ".") // both are relative
		c.ForSuites = `suites() { ` + ecosystem.InFolder(p.Dir, venv.Program+" python -m pytest"+flags) + ` "${@/#/` + root + `/}"; }; suites`
	}
	return c
}

// Versions implements ecosystem.Pinned.
func (t projects) Versions() (checks []ecosystem.Check) {
	for _, p := range t.all() {
		if p.isDefault() {
			checks = append(checks, newCheck(p.Dir, "version", p.venvCommand("--probe")))
		}
	}
	return checks
}
