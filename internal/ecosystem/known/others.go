package known

import (
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/npm"
)

// others are the traits of what has no package here: it gets no default check, and its tests are compared as text.
var others = []ecosystem.Traits{
	{
		Name: "Python", Extensions: []string{".py"},
		Settings: `(^|/)\.?pytest\.ini$`,
		Runners:  map[string]*ecosystem.Runner{"pytest": npm.Runner},
		Linters:  []ecosystem.Linter{{Name: "ruff", Config: `^\.?ruff\.toml$`}},
	},
	{
		Extensions: strings.Fields(`.rb .java .kt .c .cc .cpp .h .cs .php .swift .sh .bats .lua .pl .ex .exs`),
		Settings:   `(^|/)(GNU)?makefile$`,
		OwnData:    `\.snap$`,
		Listing:    `(?i)read_?dir|listdir|iterdir|glob|walk`,
		Linters:    []ecosystem.Linter{{Name: "pre-commit", Config: `^\.pre-commit-config\.yaml$`}},
	},
}
