package supervisor

import (
	"strings"
	"testing"
)

func FuzzParseStat(f *testing.F) {
	for _, name := range []string{"sleep", "a) Z 1 1 1", "((\n))", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got, ok := parseStat(7, []byte("7 ("+name+") S 5 6 4"+strings.Repeat(" 1", 40)+"\n"))
		if want := (process{pid: 7, parent: 5, session: 4}); !ok || got != want {
			t.Fatalf("got %+v, %v; want %+v", got, ok, want)
		}
	})
}
