// Package python is the ecosystem of Python's projects, with pip, uv and Poetry, and pytest and unittest.
package python

import (
	"embed"
	"io/fs"
	"path"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/python/manifest"
	"example.com/mm/internal/ecosystem/python/venv"
	"example.com/mm/internal/text/phrase"
)

// Ecosystem is Python.
type Ecosystem struct{}

//go:embed helpers/mm_python/*.py
var helpers embed.FS

// helperDir is where a check finds the helpers, below $MM_BIN.
const helperDir = "mm_python"

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	files, _ := fs.Sub(helpers, "helpers") // the name is valid
	return ecosystem.Traits{
		Name:       "Python",
		Extensions: []string{".py"},
		Manifests:  manifest.Names,
		Pins:       append([]string{manifest.ToxIni, "pytest.ini", ".python-version"}, phrase.Each(manifest.Paths, path.Base)...),
		Programs:   []string{"python3", "ruff", "flake8"},
		Variables:  []string{"PYENV_VERSION", "PYENV_ROOT"},
		Installed:  installed,
		Linters:    linters,
		Idioms:     &idioms,

		Settings: `(^|/)\.?pytest\.(ini|toml)$`,
		Runners:  map[string]*ecosystem.Runner{"pytest": pytestFlags},
		Wrappers: []string{venv.Program},

		StandIns:     standIns(),
		Helpers:      files,
		Assignments:  `PYTHONPATH="$MM_BIN/` + helperDir + `${PYTHONPATH:+:$PYTHONPATH}"`,
		Noise:        `^(platform \w+ -- Python |rootdir: |configfile: |plugins: |cachedir: |collected \d+ items?$)`,
		CompileError: `(?m)^[^\s:]+\.py:\d+:\d+: (Syntax|Indentation|Tab|Import)Error: .*`,
	}
}

var linters = []ecosystem.Linter{
	{Name: "ruff", Config: `^\.?ruff\.toml$`, Section: `\[tool\.ruff[].]`}, {Name: "flake8", Config: `^\.flake8$`, Section: `\[flake8]`},
	{Name: "mypy", Config: `^\.?mypy\.ini$`, Section: `\[(tool\.)?mypy]`}, {Name: "black", Section: `\[tool\.black]`},
	{Name: "pylint", Config: `^\.?pylintrc(\.toml)?$`, Section: `\[tool\.pylint[].]`},
}

var pytestFlags = &ecosystem.Runner{
	Filters: "k= m= deselect= ignore= ignore-glob= lf last-failed co collect-only setup-only setup-plan",
	Extras:  "doctest-modules doctest-glob=",
	Others:  "c= p= o= n= W= r= tb= cov= cov-report= cov-config= junitxml= junit-xml= rootdir= basetemp= durations= maxfail=",
}
