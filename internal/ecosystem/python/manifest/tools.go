package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Pytest returns the project's settings for pytest, each as its words, or nil if it has none.
func (p *Project) Pytest() map[string][]string {
	for _, name := range []string{"pytest.toml", ".pytest.toml"} {
		var file struct{ Pytest map[string]any }
		if p.Has(name) && toml.Unmarshal(p.File(name), &file) == nil {
			return wordsOf(file.Pytest)
		}
	}
	for _, name := range []string{"pytest.ini", ".pytest.ini"} {
		if p.Has(name) {
			return wordsOf(settings(ParseINI(p.File(name)), "pytest"))
		}
	}
	if table := p.pyproject.Tool.Pytest; table != nil {
		if options, ok := table["ini_options"].(map[string]any); ok {
			table = options
		}
		return wordsOf(table)
	}
	for _, section := range []map[string]string{settings(ParseINI(p.File(ToxIni)), "pytest"), settings(p.setupCfg, "tool:pytest")} {
		if section != nil {
			return wordsOf(section)
		}
	}
	return nil
}

func wordsOf[V any](table map[string]V) map[string][]string {
	words := map[string][]string{}
	for key, setting := range table {
		list, ok := any(setting).([]any)
		if !ok {
			list = []any{setting}
		}
		words[key] = strings.Fields(fmt.Sprintln(list...))
	}
	return words
}

// UsesRuff reports whether the project configures ruff.
func (p *Project) UsesRuff() bool {
	return p.pyproject.Tool.Ruff != nil || slices.ContainsFunc([]string{"ruff.toml", ".ruff.toml"}, p.Has)
}

// UsesFlake8 reports whether the project configures flake8.
func (p *Project) UsesFlake8() bool {
	return p.Has(".flake8") || p.setupCfg.HasSection("flake8") || ParseINI(p.File(ToxIni)).HasSection("flake8")
}
