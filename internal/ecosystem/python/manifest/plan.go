package manifest

import (
	"slices"
	"strings"
)

// Plan is what is installed for a project's tests.
type Plan struct {
	// Lock is the name of the lockfile, if there is one. Its tool then gives the requirements, for the Groups and the Extras.
	Lock           string
	Groups, Extras []string
	// Requirements and Constraints are lines for pip, which name no project of the checkout.
	Requirements, Constraints []string
	// Local are the folders of the projects that are used from the checkout, this one first.
	Local []string
	// Dynamic says that their builds may ask for more.
	Dynamic bool
}

// The usual names of what tests need, and of what developers do, which is taken if nothing is named for tests.
var (
	testNames = []string{"test", "tests", "testing"}
	devNames  = []string{"dev", "develop", "development"}
)

// Plan decides what to install.
func (p *Project) Plan() Plan {
	if p.Has(UvLock) {
		return p.locked(UvLock)
	}
	if p.Has(PoetryLock) {
		return p.locked(PoetryLock)
	}
	return p.resolved()
}

// needs are the parts of a project that hold requirements for one purpose.
type needs struct{ groups, extras, files, lines []string }

func (n needs) isEmpty() bool { return len(slices.Concat(n.groups, n.extras, n.files, n.lines)) == 0 }

func (p *Project) needsNamed(names []string) needs {
	n := needs{groups: among(p.groups(), names), extras: among(p.extras(), names)}
	for _, name := range names {
		for _, form := range []string{"requirements-*", "requirements_*", "*-requirements", "*_requirements", "requirements/*", "*/requirements"} {
			if file := strings.Replace(form, "*", name, 1) + ".txt"; p.Has(file) {
				n.files = append(n.files, file)
			}
		}
	}
	return n
}

func among(sets map[string][]string, names []string) (found []string) {
	for _, name := range names {
		if _, ok := sets[name]; ok && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	return found
}

// testNeeds has what is named for tests, and what tox gives them.
func (p *Project) testNeeds() needs {
	n := p.needsNamed(testNames)
	n.groups = among(p.groups(), slices.Concat(testNames, list(strings.Join(p.tox("dependency_groups"), " "))))
	n.extras = among(p.extras(), slices.Concat(testNames, p.toxExtras()))
	n.lines = slices.Concat(p.hatchEnv("hatch-test", "test"), p.setupList("tests_require"))
	// Beside the others, tox's own list tends to pin the same packages in another way.
	if len(n.files) == 0 {
		n.lines = append(n.lines, p.tox("deps")...)
	}
	return n
}

// locked takes the group dev too, as uv and Poetry do.
func (p *Project) locked(lock string) Plan {
	n := p.testNeeds()
	plan := Plan{Lock: lock, Groups: among(p.groups(), append(n.groups, "dev")), Extras: n.extras, Local: []string{p.Dir}}
	if len(plan.Groups) == 0 {
		plan.Extras = among(p.extras(), slices.Concat(n.extras, devNames))
	}
	return plan
}

// resolved is the plan without a lockfile.
func (p *Project) resolved() Plan {
	n := p.testNeeds()
	if n.isEmpty() {
		n = p.needsNamed(devNames)
		n.lines = p.hatchEnv("default")
	}
	if n.isEmpty() && p.Has(localRequirements) {
		n.files = []string{localRequirements}
	}
	// A package's requirements.txt may be for anything, unless it has no other list.
	if !p.IsPackage() || len(p.dependencies()) == 0 && p.isDynamic() || n.isEmpty() {
		lists := []string{"requirements.txt", baseRequirements, commonRequirements}
		if i := slices.IndexFunc(lists, p.Has); i >= 0 {
			n.files = append([]string{lists[i]}, n.files...)
		}
	}
	g := gatherer{Plan: Plan{Extras: n.extras}, seen: map[string]bool{}}
	g.project(p, n.extras)
	for _, name := range n.groups {
		g.add(p, ".", p.groups()[name])
	}
	for _, name := range n.files {
		g.file(p, name)
	}
	g.add(p, ".", n.lines)
	return g.Plan
}

// WithExport returns a locked plan with what its tool exported.
func (p *Project) WithExport(plan Plan, exported string) Plan {
	for _, line := range Lines(exported) {
		if dir, _, ok := p.LocalOf(line); !ok {
			plan.Requirements = append(plan.Requirements, line)
		} else if !slices.Contains(plan.Local, dir) {
			plan.Local = append(plan.Local, dir)
		}
	}
	return plan
}
