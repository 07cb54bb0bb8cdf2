package gate

import (
	"go/build"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestTheGateImportsNoLanguage(t *testing.T) {
	gate, err := build.ImportDir(".", 0)
	testkit.Must(t, err)
	for _, name := range gate.Imports {
		_, below, ok := strings.Cut(name, "/internal/ecosystem/")
		ofGo := strings.HasPrefix(name, "go/") || strings.HasPrefix(name, "golang.org/x/mod") || strings.HasPrefix(name, "golang.org/x/tools")
		if ofGo || ok && !slices.Contains([]string{"known", "shortcut", "testrun", "testtext"}, below) {
			t.Errorf("the gate imports %s; ask for it through package ecosystem", name)
		}
	}
}
