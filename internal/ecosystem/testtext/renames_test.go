package testtext

import (
	"maps"
	"testing"
)

var likeC = &Syntax{Literal: func(text string, _ byte) (int, bool) { return Quoted(text, `"`, false), false }}

func TestWhatCountsAsARename(t *testing.T) {
	const old = "int get() { return 2; }\nint pop() { return 1; }\n"
	for now, want := range map[string]Renames{
		"int value() { return 2; }\r\nint pop() { return 1; } // not get\r\n":           {"get": "value"},
		"int value() { return 3; }\nint pop() { return 1; }\n":                          {},
		"int pop() { return 2; }\n":                                                     {},
		"int value() { return 2; }\nint pop() { return 1; }\nint get() { return 0; }\n": {},
	} {
		got := Renames{}
		if got.Learn(likeC, old, now); !maps.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", now, got, want)
		}
	}
}

func TestOldTestsFollowARenameAndKeepTheirValues(t *testing.T) {
	const old = "is(list.get(0), 1);\nis(two.get(), \"get\");\n"
	got := Renames{"get": "value"}.Follow(likeC, old, "is(list.get(0), 1);\nis(two.value(), \"value\");\n")
	if want := "is(list.get(0), 1);\nis(two.value(), \"get\");\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzAFileHasNoRenamesOfItsOwn(f *testing.F) {
	f.Add("int get() { return \"é\"; } /* a\n */", "int value() {}\n")
	f.Fuzz(func(t *testing.T, old, now string) {
		r := Renames{}
		r.Learn(likeC, old, now)
		if got := r.Follow(likeC, old, old); got != old {
			t.Errorf("%v turns %q into %q", r, old, got)
		}
	})
}
