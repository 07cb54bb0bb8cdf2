package standin

import (
	"slices"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
)

func TestTheExitStatusFollowsTheReport(t *testing.T) {
	failing := func(test string) map[string]*testrun.Suite {
		return map[string]*testrun.Suite{"a.rs": {Failed: true, Tests: map[string]testrun.Status{test: testrun.Fail}}}
	}
	for name, c := range map[string]struct {
		report     testrun.Report
		code, want int
	}{
		"no test ran":            {testrun.Report{}, 101, 101},
		"a failure is ignored":   {testrun.Report{Suites: failing("new")}, 0, 1},
		"a known test fails":     {testrun.Report{Suites: failing("old")}, 101, 0},
		"and so does the build":  {testrun.Report{Suites: failing("old"), BuildFailed: true}, 1, 1},
		"a failure outside test": {testrun.Report{Suites: map[string]*testrun.Suite{"a.rs": {Failed: true}}}, 0, 1},
	} {
		if got := status(c.report, []string{"old"}, c.code); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestLinesAreWholeHoweverTheyArrive(t *testing.T) {
	for _, size := range []int{1, 3, 100} {
		var got []string
		w := lines{read: func(line string) { got = append(got, line) }}
		for chunk := range slices.Chunk([]byte("one\n\ntwo\nrest"), size) {
			_, _ = w.Write(chunk)
		}
		w.flush()
		if want := []string{"one\n", "\n", "two\n", "rest"}; !slices.Equal(got, want) {
			t.Errorf("in writes of %d bytes: got %q, want %q", size, got, want)
		}
	}
}
