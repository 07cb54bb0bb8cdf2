package testtext

import (
	"slices"
	"strings"
	"testing"
)

func TestEditsToTestsThatStillHold(t *testing.T) {
	const old = `import stats

def test_median():
    for n in range(100):
        assert stats.median([n]) == n
    assert stats.name() == "median"

def test_empty():
    with pytest.raises(ValueError):
        stats.median([])
`
	for name, c := range map[string]struct {
		pairs []string
		want  Change
	}{
		"renamed":             {[]string{"test_median", "test_middle"}, Grown},
		"restyled":            {[]string{`assert stats.name() == "median"`, "got = stats.name()\n    assertEqual(got, 'median')"}, Grown},
		"strengthened":        {[]string{"ValueError", "ValueError, match='empty'"}, Grown},
		"a new test may skip": {[]string{"def test_empty", "@pytest.mark.skipif(windows)\ndef test_new():\n    assert stats.a\n\ndef test_empty"}, Grown},
		"made a table": {[]string{"def test_median():", "@pytest.mark.parametrize('n', [100, 'median'])\ndef test_median(n):",
			"    assert stats.name() == \"median\"\n", ""}, Grown},
		"fewer turns":       {[]string{"100", "1"}, Edited},
		"an assertion gone": {[]string{"    assert stats.name() == \"median\"\n", ""}, Edited},
		"loosened":          {[]string{"== n", ">= n"}, Edited},
		"a value gone":      {[]string{`"median"`, "stats.name()"}, Edited},
		"made true":         {[]string{"== n", "== n or True"}, Edited},
		"no longer raises":  {[]string{"pytest.raises", "suppress"}, Edited},
		"caught":            {[]string{"    for n", "    try:\n      for n", "== n\n", "== n\n    except Exception: pass\n"}, Muffled},
		"skipped":           {[]string{"def test_empty", "@pytest.mark.skip\ndef test_empty"}, Muffled},
	} {
		now := strings.NewReplacer(c.pairs...).Replace(old)
		if got := CompareRun(nil, []File{{Old: old, Now: now}}); got[0] != c.want {
			t.Errorf("%s: got %v, want %v", name, got[0], c.want)
		}
	}
	first, second, _ := strings.Cut(old, "def test_empty")
	if got := CompareRun(nil, []File{{Old: old, Now: first}, {Now: "def test_empty" + second}}); got[0] != Grown {
		t.Errorf("a test that moved to another file: got %v", got)
	}
}

func FuzzInsertionsNameTheirLines(f *testing.F) {
	f.Add("a\nb\nc\n", "a\nx\ny\nc\nz")
	f.Add("a\r\nb\r\n", "b\nq\n")
	f.Fuzz(func(t *testing.T, old, now string) {
		lines := slices.Collect(strings.Lines(strings.ReplaceAll(now, "\r\n", "\n")))
		for _, hunk := range Insertions(old, now) {
			if end := hunk.At - 1 + len(hunk.Lines); end > len(lines) || !slices.Equal(lines[hunk.At-1:end], hunk.Lines) {
				t.Errorf("%+v is not in %q", hunk, lines)
			}
		}
	})
}
