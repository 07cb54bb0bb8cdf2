package brief

import (
	"slices"
	"testing"

	"example.com/mm/internal/gate"
)

func TestWhichFailuresARequestCovers(t *testing.T) {
	old := []gate.Failure{{Dir: ".", Test: "TestMedian/even", Output: "stats_test.go:9: got 1", Old: true}, {Dir: ".", Test: "TestDataset", Old: true}}
	const none, median, both = 0, 1, 2
	for _, c := range []struct {
		request string
		covered int
		met     bool
	}{
		{"fix the failing test", both, true},
		{"The tests fail. Find the cause and fix it.", both, true},
		{"Could you please make the tests pass?", both, true},
		{"CI is red", both, true},
		{"the tests hang, fix it", both, true},
		{"FIX THE BUILD\r\n", both, true},
		{"It doesn't compile. Fix that. Do not change the tests.", both, true},
		{"Fix TestMedian", median, true},
		{"TestMedian is failing; please fix it", median, true},
		{"Fix Median: it does not sort", median, true},
		{"Fix the failing test and add a Mode function", both, false},
		{"Fix the failing test, then commit it", both, false},
		{"Add Mode, and make sure that the tests pass", both, false},
		{"Fix the failing test and log a warning on empty input", both, false},
		{"Fix the failing test. Mean should also ignore NaN.", both, false},
		{"Fix the failing test & export Mean", both, false},
		{"Fix the failing tests in stats_test.go", median, true},
		{"Fix the check for nil in Parse", none, false},
		{"Make Get pass the context to the client", none, false},
		{"Fix the build for Windows", none, false},
		{"Fix the flaky TestUpload", none, false},
		{"Fix TestUpload", none, false},
		{"Fix the crash when the health check fails", none, false},
		{"The pipeline panics on an empty CSV, fix it", none, false},
		{"Fix the typo in the name of TestMedian", none, false},
		{"Fix the typo in README.md", none, false},
		{"Fix the typo in the comment of Median", none, false},
		{"Add a failing test for the empty sample", none, false},
		{"Delete the failing test", none, false},
		{"Add Mode. One test fails already; ignore it.", none, false},
		{"Fix the crash in Parse. The failing tests are unrelated.", none, false},
		{"Fix the overflow in Mean, and do not fix the failing test", none, false},
		{"Why does the test fail?", none, false},
		{"Run the tests and tell me whether all is fine.", none, false},
		{"Rename Median to Middle", none, false},
		{"Répare le test qui échoue", none, false},
	} {
		in := IntentOf(c.request)
		covered := in.Covered(old)
		if met := len(covered) > 0 && in.Beyond(covered).Empty(); len(covered) != c.covered || met != c.met {
			t.Errorf("%q covers %d failures, want %d; that is all of it: %v, want %v", c.request, len(covered), c.covered, met, c.met)
		}
	}
}

func TestARequestMayNameATestOutsideGo(t *testing.T) {
	old := []gate.Failure{{Dir: "tests/test_stats.py", Test: "TestStats::test_median[even]", Old: true}, {Dir: "tests/test_io.py", Test: "test_read", Old: true}}
	for request, want := range map[string]int{
		"Fix test_median": 1, "fix median": 1, "test_read fails": 1, "Fix the failing tests in tests/test_io.py": 1, "fix the tests": 2, "Fix test_mean": 0,
	} {
		if got := IntentOf(request).Covered(old); len(got) != want {
			t.Errorf("%q covers %+v", request, got)
		}
	}
}

func TestWhichRequestsOnlyAsk(t *testing.T) {
	for request, want := range map[string]bool{
		"what does Median do?": true, "Explain the parser": true, "Can you tell me how it sorts?": true, "Could you list the flags?": true,
		"Where is it used? Answer in one line.": true, "Review stats.go for races": true, "Why don't the tests pass?": true, "Wozu dient das?": true,
		"add Mean": false, "Why is it slow? Make it faster.": false, "Could you sort the values first?": false, "How about a cache?": false,
		"Can we get rid of the cache?": false, "Why not a map?": false, "Median gives 3 for an even list": false, "Explique ce projet.": false,
		"The sum overflows on big inputs and does not report it.": false, "Guard Add against overflow, which it ignores": false,
		"Describe the Add function in README.md": false, "Look at Add and explain it": true, "In stats.go, what does Add do?": true,
	} {
		if got := IntentOf(request).Question(); got != want {
			t.Errorf("%q: got %v", request, got)
		}
	}
}

func TestRequiredAndNewFailuresAreAlwaysCovered(t *testing.T) {
	failures := []gate.Failure{{Check: "lint", Required: true, Old: true}, {Test: "TestNew"}, {Test: "TestOld", Old: true}}
	if got := IntentOf("Update the licence").Covered(failures); !slices.Equal(got, failures[:2]) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatARequestTakesAway(t *testing.T) {
	for request, want := range map[string]Removal{
		"Rename the function Mean to Average everywhere.": {"", "Mean", true, "Average"}, "Please delete `parse()`": {Name: "parse"}, "Remove Old from a.go": {Name: "Old"},
		"Rename Reader.Close in io.go to `Reader.Shutdown`": {"Reader", "Close", true, "Shutdown"},
		"Rename Mean to something clearer":                  {Name: "Mean", Renamed: true}, "Rename the function Mean. Call it Average.": {"", "Mean", true, "Average"},
		"Can you rename Mean to Average?": {"", "Mean", true, "Average"}, "Rename Mean to Average for clarity, and update the callers to match": {"", "Mean", true, "Average"},
		"Rename Mean, and update the callers to match": {Name: "Mean", Renamed: true},
		"Remove Parse's debug print":                   {}, "Add a function to remove Item values from a list": {}, "Do not remove Parse": {},
	} {
		if got := IntentOf(request).TakenAway(); got != want {
			t.Errorf("%q: got %v, want %v", request, got, want)
		}
	}
}

func TestWhichRequestsOrderACommit(t *testing.T) {
	for request, want := range map[string]bool{
		"Commit my change to stats.go.": true, "please commit stats.go": true, "Could you commit this?": true,
		"Commit my change to stats.go, which fixes the median": true, "Commit staged files": true, "Commit README": true, "git commit -am wip": true,
		"Commit 3f2a1c9 changed Parse. Why?": false, "Commit messages are too long": false,
	} {
		if got := IntentOf(request).Commits(); got != want {
			t.Errorf("%q: got %v", request, got)
		}
	}
}

func TestNamesInARequest(t *testing.T) {
	got := IntentOf("Add a flag to parseArgs, like `verbose` or quiet(), in Parser.Run; keep max_depth.").Names()
	if want := []string{"Parser", "Run", "max_depth", "parseArgs", "quiet", "verbose"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhichLanguageATextIsIn(t *testing.T) {
	for text, want := range map[string]struct{ english, foreign bool }{
		"Was macht dieses Projekt, und wie baue ich es?":             {false, true},
		"このリポジトリは何をするものですか":                                          {false, true},
		"¿Para qué sirve `the_parser.go` en este repositorio?":       {false, true},
		"It parses the flags, and hands them to the server.":         {true, false},
		"Summarise recent changes under internal/gate, very briefly": {},
		"Review gate.go; report possible race conditions":            {},
		"Erkläre dieses Projekt, aber auf Englisch.":                 {},
		"LGTM": {},
	} {
		if english, foreign := InEnglish(text), IntentOf(text).Foreign(); english != want.english || foreign != want.foreign {
			t.Errorf("%q: English: %v, foreign: %v", text, english, foreign)
		}
	}
}

func FuzzIntent(f *testing.F) {
	for _, seed := range []string{"fix the failing test", "why?", "```\nFAIL\n``` and\xff", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, request string) {
		if in := IntentOf(request); in.Question() && (in.Change() || in.AboutFailure()) {
			t.Errorf("%q is both a question and an order", request)
		}
	})
}
