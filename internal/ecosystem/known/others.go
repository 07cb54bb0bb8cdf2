package known

import (
	"strings"

	"example.com/mm/internal/ecosystem"
)

// others are the traits of what has no package here: it gets no default check, and its tests are compared as text.
var others = []ecosystem.Traits{
	{
		Extensions: strings.Fields(`.rb .kt .c .cc .cpp .h .cs .php .swift .sh .bats .lua .pl .ex .exs`),
		Settings:   `(^|/)(GNU)?makefile$`,
		OwnData:    `\.snap$`,
		Listing:    `(?i)read_?dir|listdir|iterdir|glob|walk`,
		Linters:    []ecosystem.Linter{{Name: "pre-commit", Config: `^\.pre-commit-config\.yaml$`}},
	},
}
