package gate

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

var spinning = files{
	"go.mod": "module example.com/spin\n\ngo 1.22\n",
	"spin.go": `package spin

func Spin() {
	for {
	}
}

func Sign(n int) int {
	if n < 0 {
		return 0
	}
	return 1
}
`,
	"spin_test.go": `package spin

import "testing"

func TestSpin(t *testing.T) { Spin() }

func TestPositive(t *testing.T) { Sign(1) }

func TestNegative(t *testing.T) {
	if Sign(-1) != -1 {
		t.Error("wrong, with hunter2")
	}
}
`,
}

func namesOf(s Survey) (names []string) {
	for _, f := range s.Failures {
		if names = append(names, f.Name()); f.Hung {
			names[len(names)-1] += " hangs"
		}
	}
	return names
}

func TestASurveyGetsPastAHangAndTheLabFollowsEachFix(t *testing.T) {
	t.Parallel()
	p := newProject(t, spinning)
	g, base := p.gate(t, Config{}), p.repo.Base().Tree
	s, err := g.Survey(t.Context(), base, time.Hour)
	testkit.Must(t, err)
	if got := namesOf(s); !slices.Equal(got, []string{"TestNegative", "TestSpin hangs"}) {
		t.Fatalf("got %q", got)
	}
	if said, stack := s.Failures[0].Output, s.Failures[1].Output; !strings.Contains(said, "with [secret]") || !strings.Contains(stack, "\tspin.go:") {
		t.Errorf("the failures say:\n%s\n%s", said, stack)
	}

	lab := g.Lab(base)
	defer lab.Close()
	spectrum, err := lab.Cover(t.Context(), base, s, nil)
	testkit.Must(t, err)
	var alone []int
	for block, hits := range spectrum.Blocks {
		if hits == (Hits{Failing: 1}) {
			alone = append(alone, block.Line)
		}
	}
	if len(alone) != 1 || alone[0] != 9 && alone[0] != 10 {
		t.Errorf("only the failing test runs the blocks at %v: %v", alone, spectrum.Blocks)
	}

	fixed := p.tree(t, swap("spin.go", "for {\n\t}", "", "return 0", "return -1"))
	for tree, want := range map[string][]string{
		p.tree(t, swap("spin.go", "for {\n\t}", "")):       {"TestNegative", "TestSpin hangs"},
		p.tree(t, swap("spin.go", "return 0", "return x")): {"./spin.go:10:10: undefined: x", "TestSpin hangs"},
		fixed: nil,
	} {
		got, err := lab.Try(t.Context(), tree, s.Failures)
		if testkit.Must(t, err); !slices.Equal(namesOf(got), want) {
			t.Errorf("got %q, want %q", namesOf(got), want)
		}
	}
	j, err := g.Judge(t.Context(), fixed)
	testkit.Must(t, err)
	if expect(t, j, verdict.Green); p.ranBase() || len(j.Evidence.Tests.Fixed) != 2 {
		t.Errorf("the base ran again, or the fixed tests are not both there: %v", j.Evidence.Tests.Fixed)
	}
}

func TestASlowTestIsNotTakenForAFixedOne(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, spinning, swap("spin.go", "package spin\n", "package spin\n\nimport \"time\"\n", "for {", "for began := time.Now(); time.Since(began) < 4*time.Second; {")))
	g := p.gate(t, Config{})
	_, err := g.Survey(t.Context(), p.repo.Base().Tree, time.Hour)
	testkit.Must(t, err)
	j, err := g.Judge(t.Context(), p.tree(t, swap("spin.go", "return 0", "return -1")))
	testkit.Must(t, err)
	if got := j.Evidence.Tests.Fixed; !slices.Equal(got, []string{"TestNegative"}) {
		t.Errorf("fixed: %q", got)
	}
}

func TestAHangIsNotFixedByEndingJustInTime(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, spinning, swap("spin.go", "return 0", "return -1")))
	g, base := p.gate(t, Config{}), p.repo.Base().Tree
	s, err := g.Survey(t.Context(), base, time.Hour)
	testkit.Must(t, err)
	lab := g.Lab(base)
	defer lab.Close()
	slow := swap("spin.go", "package spin\n", "package spin\n\nimport \"time\"\n", "for {", "for began := time.Now(); time.Since(began) < 2800*time.Millisecond; {")
	got, err := lab.Try(t.Context(), p.tree(t, slow), s.Failures)
	if testkit.Must(t, err); !slices.Equal(namesOf(got), []string{"TestSpin hangs"}) {
		t.Errorf("got %q", namesOf(got))
	}
}

func TestATestThatWaitsIsNotTakenToHang(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, spinning, swap("spin.go", "package spin\n", "package spin\n\nimport \"time\"\n", "for {\n\t}", "time.Sleep(4 * time.Second)", "return 0", "return -1")))
	s, err := p.gate(t, Config{}).Survey(t.Context(), p.repo.Base().Tree, time.Hour)
	if testkit.Must(t, err); !s.Ran || len(s.Failures) > 0 {
		t.Errorf("got %q", namesOf(s))
	}
}

func TestASurveyIsRememberedAndSoIsThatItTakesTooLong(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"README.md": "Words.\n"})
	survey := func(check string, wait time.Duration) Survey {
		p.steps = nil
		s, err := p.gate(t, Config{Checks: []string{check}}).Survey(t.Context(), p.repo.Base().Tree, wait)
		testkit.Must(t, err)
		return s
	}
	const fails = "echo no; false"
	if s := survey(fails, 0); s.Ran || !slices.Equal(s.Checks, []string{fails}) {
		t.Errorf("with no time: %+v", s)
	}
	survey(fails, time.Hour)
	if s := survey(fails, 0); len(p.steps) > 0 || len(s.Failures) != 1 || s.Failures[0].Output != "no\n" || !s.Failures[0].Old {
		t.Errorf("remembered: %+v, after %q", s, p.steps)
	}
	if s := survey("sleep 600", time.Second); s.Ran {
		t.Errorf("a slow check: %+v", s)
	}
	g := p.gate(t, Config{Checks: []string{"sleep 600"}})
	g.Dir = "/dev/null" // in which nothing can be run
	_, err := g.Survey(t.Context(), p.repo.Base().Tree, time.Second)
	testkit.Must(t, err)
}
