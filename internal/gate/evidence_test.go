package gate

import (
	"reflect"
	"slices"
	"testing"

	"example.com/mm/internal/gate/verdict"
)

func TestEvidence(t *testing.T) {
	t.Parallel()
	p := newProject(t, edited(t, stats, put("revive.toml", ""), put("staticcheck.conf", ""),
		add(tests, "func TestLater(t *testing.T) { t.Skip() }\n")))
	j := p.judge(t, Config{Require: []string{"echo staticcheck"}}, fix,
		add(tests, "func TestPair(t *testing.T) { is.Equal(t, Median([]float64{1, 2}), 1.5) }\n"),
		swap(tests, `{"one",`, "{\"none\", nil, 0},\n{\"one\","),
		add("go.mod", "require example.org/extra v1.0.0\nreplace example.org/extra => ./_extra\n"),
		put("_extra/go.mod", "module example.org/extra\n"), put("_extra/extra.go", "package extra\n"),
		swap(code, `"sort"`, "\"sort\"\n\n_ \"example.org/extra\""))
	expect(t, j, verdict.Green, "dependency_added example.org/extra")

	for i, c := range j.Evidence.Checks {
		if c.Seconds <= 0 && !c.Required {
			t.Errorf("%s has no time", c.Command)
		}
		j.Evidence.Checks[i].Seconds = 0
	}
	want := verdict.Evidence{
		Tree: j.Evidence.Tree,
		Checks: []verdict.Check{
			{Command: "go build ./...", Passed: true}, {Command: "go test -count=1 ./...", Passed: true},
			{Command: "echo staticcheck", Passed: true, Required: true}, {Command: "gofmt -e ./_extra/extra.go", Passed: true},
		},
		Tests: &verdict.Tests{
			Run: 8, Skipped: 1, Fixed: []string{"TestMedian"}, Added: []string{"TestPair"}, Changed: []string{"TestSum"}, AddedFailOnBase: new(true),
		},
		Coverage:      &verdict.Coverage{Changed: 1, Covered: 1},
		LintersNotRun: []string{"revive"}, DependenciesAdded: []string{"example.org/extra"},
	}
	if !reflect.DeepEqual(j.Evidence, want) {
		t.Errorf("got  %+v %+v\nwant %+v %+v", j.Evidence, j.Evidence.Tests, want, want.Tests)
	}

	j = p.judge(t, Config{}, add(code, "func Unused() {}\n"), add(tests, "func TestNone(t *testing.T) { is.Equal(t, Sum(nil), 0) }\n"))
	sum, check := j.Evidence.Tests, j.Evidence.Checks[1]
	if sum.AddedFailOnBase == nil || *sum.AddedFailOnBase {
		t.Errorf("a test that passes without the change is not said to: %+v", sum)
	}
	if !slices.Equal(sum.Failing, []string{"TestMedian"}) || sum.Fixed != nil || check.Passed || !check.FailsOnBase {
		t.Errorf("the old failure is not shown as one: %+v %+v", sum, check)
	}
}
