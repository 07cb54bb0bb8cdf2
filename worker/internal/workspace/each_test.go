package workspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/mm/queue"
)

func TestPartsAreReadOneToALine(t *testing.T) {
	for printed, want := range map[string][]string{
		"":                              nil,
		"a.go\nb/c.go\n":                {"a.go", "b/c.go"},
		"\ufeffa.go\r\n\r\n  b.go \r\n": {"a.go", "b.go"},
		`"caf\303\251.go"`:              {"café.go"},
		"./a/\na\n./\n":                 {"a", "."},
		"my file.go\n$(id); -rf\n":      {"my file.go", "$(id); -rf"},
	} {
		if got, err := partNames(printed); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v; want %q", printed, got, err, want)
		}
	}
	for printed, want := range map[string]string{
		strings.Repeat("a\n", queue.MaxParts+1): "over 10000 lines",
		strings.Repeat("a", maxPartName+1):      "over 1024 bytes",
		"\x1b[35ma.go\x1b[m\n":                  "control character",
		"a.go\x00b.go\x00":                      "printed",
	} {
		if _, err := partNames(printed); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.20q gives the error %v, want one with %q", printed, err, want)
		}
	}
}

func FuzzPartNames(f *testing.F) {
	for _, seed := range []string{"a\nb\n", "./a//b/\r\n", "\xff\xfea\x00", "./ a\n", "a /\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, printed string) {
		names, err := partNames(printed)
		if err != nil {
			return
		}
		sorted := slices.Compact(slices.Sorted(slices.Values(names)))
		if len(sorted) != len(names) || slices.Contains(names, "") || strings.ContainsAny(strings.Join(names, ""), "\r\n\x00") {
			t.Errorf("%q gives %q", printed, names)
		}
	})
}
