package gate

import (
	"os"
	"testing"

	"example.com/mm/internal/testkit"
	"example.com/mm/internal/verdict"
)

// rehearsable passes only when it is run for the first time in its sandbox, from a binary that was linked beforehand.
var rehearsable = files{
	"go.mod": "module example.com/r\n\ngo 1.24\n",
	"r.go":   "package r\n\nconst Two = 2\n",
	"r_test.go": `package r

import ("os"; "strings"; "testing")

var first = os.Mkdir("/tmp/ran", 0o700) == nil

func TestTwo(t *testing.T) {
	if Two != 2 || !first || !strings.HasPrefix(os.Args[0], "/mm/box/") {
		t.Fatal(Two, first, os.Args[0])
	}
}
`,
}

func TestARehearsalRunsNothingAndServesOnlyItsTree(t *testing.T) {
	t.Parallel()
	p := newProject(t, rehearsable)
	good, bad := p.tree(t, add("r.go", "\nvar More = 1\n")), p.tree(t, swap("r.go", "2", "3"))
	g := p.gate(t, Config{})
	for _, c := range []struct {
		rehearsed, judged string
		want              verdict.Verdict
	}{{good, good, verdict.Green}, {good, bad, verdict.Red}} {
		g.Rehearse(t.Context(), bad)
		g.Rehearse(t.Context(), c.rehearsed)
		j, err := g.Judge(t.Context(), c.judged)
		testkit.Must(t, err)
		expect(t, j, c.want)
	}
	g.Rehearse(t.Context(), good)
	g.Close()
	if left, err := os.ReadDir(g.Dir); err != nil || len(left) > 0 {
		t.Errorf("the gate left %v, %v", left, err)
	}
}
