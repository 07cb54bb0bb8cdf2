package gate

import (
	"maps"
	"slices"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// weighDependencies lists the libraries that the change adds, and finds the manifests and libraries that now ask less.
func (t *trial) weighDependencies() {
	changed := pathsOf(t.changes)
	if !slices.ContainsFunc(changed, known.IsManifest) && !slices.ContainsFunc(changed, ecosystem.Ignored) {
		return
	}
	was, is := t.base.dependencies(), t.result.dependencies()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if was[name] == "" {
			t.evidence.DependenciesAdded = append(t.evidence.DependenciesAdded, name)
			t.find(dependencyAdded, name, "This dependency was added in "+is[name]+".")
		}
	}
	for i, p := range t.base.projects {
		for _, w := range p.Weakened(t.result.projects[i], changed) {
			if w.OfCheck {
				t.find(checkWeakened, w.Subject, w.Detail)
			} else {
				t.find(testWeakened, w.Subject, w.Detail)
			}
		}
	}
}

// dependencies maps the libraries that a tree asks for to a manifest that does.
func (t *tree) dependencies() map[string]string {
	found := map[string]string{}
	for _, p := range t.projects {
		for name, manifest := range p.Dependencies() {
			found[name] = max(found[name], manifest)
		}
	}
	return found
}
