package python

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
)

// Weakened reads pytest's settings in the files that cannot be put back whole. That old tests
// stop running shows in their reports; this also finds what keeps new ones out, or lets any pass.
func (t projects) Weakened(later ecosystem.Projects, changed []string) (found []ecosystem.Weakening) {
	result := later.(projects)
	for _, name := range changed {
		dir := path.Dir(name)
		if !slices.Contains([]string{manifest.Pyproject, manifest.SetupCfg, manifest.ToxIni}, path.Base(name)) {
			continue
		}
		if p := t.of(name); p == nil || !p.hasTests() || slices.ContainsFunc(found, func(w ecosystem.Weakening) bool { return path.Dir(w.Subject) == dir }) {
			continue
		}
		now := manifest.Read(result.FS, dir)
		isOwn := func(module string) bool {
			file := strings.ReplaceAll(module, ".", "/") + ".py"
			return now.Has(file) || now.Has("src/"+file)
		}
		if detail := weakening(manifest.Read(t.FS, dir).Pytest(), now.Pytest(), isOwn); detail != "" {
			found = append(found, ecosystem.Weakening{Subject: name, Detail: detail, OfCheck: true})
		}
	}
	return found
}

// weakening says how pytest's settings ask less than they did, if they do.
func weakening(was, is map[string][]string, isOwnModule func(string) bool) string {
	before := options(was["addopts"])
	for _, o := range options(is["addopts"]) {
		filters := strings.Fields(pytestFlags.Filters)
		switch {
		case slices.Contains(before, o):
		case slices.Contains(filters, o.name) || slices.Contains(filters, o.name+"="):
			return "pytest's addopts now leave tests out."
		case o.name == "p" && isOwnModule(o.value):
			return "pytest's addopts now load a plugin from the repository, which can change how any test ends."
		}
	}
	if failsOnWarnings(was) && !failsOnWarnings(is) {
		return "pytest no longer fails a test for a warning."
	}
	return ""
}

func failsOnWarnings(settings map[string][]string) bool {
	return slices.Contains(settings["filterwarnings"], "error") || slices.Contains(options(settings["addopts"]), option{"W", "error"})
}

// option is a flag, without its dashes, and the words up to the next.
type option struct{ name, value string }

func options(words []string) (all []option) {
	for _, word := range words {
		word = strings.Trim(word, `"'`)
		if long, ok := strings.CutPrefix(word, "--"); ok {
			name, value, _ := strings.Cut(long, "=")
			all = append(all, option{name, strings.Trim(value, `"'`)})
		} else if len(word) > 1 && word[0] == '-' {
			all = append(all, option{word[1:2], strings.Trim(word[2:], `="'`)})
		} else if len(all) > 0 {
			last := &all[len(all)-1]
			last.value = strings.TrimSpace(last.value + " " + word)
		}
	}
	return all
}
