package jsonargs

import (
	"encoding/json"
	"errors"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/text/phrase"
)

func init() { _ = flag.Set("rapid.seed", "1") }

var repairs = map[string]string{
	``:                                 `{}`,
	`null`:                             `{}`,
	" {\"b\": 1,\r\n \"a\": \"<\"} ":   `{"b":1,"a":"<"}`,
	`{"a":[1,2,],}`:                    `{"a":[1,2]}`,
	`{a: 'it\'s "x"', b: True}`:        `{"a":"it's \"x\"","b":true}`,
	`{"a":"x" "b":"y"}`:                `{"a":"x","b":"y"}`,
	"{\"a\":\"x\n\ty\"}":               `{"a":"x\n\ty"}`,
	`{"a":"grep '\d\.go'"}`:            `{"a":"grep '\\d\\.go'"}`,
	`{"a":"cat /etc/x.txt\nls C:\\",}`: `{"a":"cat /etc/x.txt\nls C:\\"}`,
	`{"a":"\ud83d\ude00 §0 }",}`:       `{"a":"😀 §0 }"}`,
	`{path: sum.go}`:                   `{"path":"sum.go"}`,
	`{a:<|"|>"x\n"<|"|>,b:2}`:          `{"a":"\"x\\n\"","b":2}`,
	`"{\"a\":1}"`:                      `{"a":1}`,
	`[{"a":1}]`:                        `{"a":1}`,
	"```json\n{\"a\":1}\n```":          `{"a":1}`,
	`{"a":1}}</tool_call>`:             `{"a":1}`,
	`{}{"a":1}`:                        `{"a":1}`,
}

func TestRepair(t *testing.T) {
	for text, want := range repairs {
		if got, err := Repair(text); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v, want %s", text, got, err, want)
		}
	}
}

func TestRepairDoesNotGuess(t *testing.T) {
	for text, want := range map[string]error{
		`{"command":"rm -r build`:       ErrCutOff,
		`{"edits":[{"old":"a"}`:         ErrCutOff,
		`{"command":"echo "a", "b""}`:   ErrSyntax,
		`{"command":"rm -r "$dir"/tmp}`: ErrSyntax,
		`{"content":"a", "b"}`:          ErrSyntax,
		`{"path":"a","content":}`:       ErrSyntax,
		`{"path":"a","content":,"b":1}`: ErrSyntax,
		`{"a":["x", ...]}`:              ErrSyntax,
		`{"content":"x {"}, "y"}`:       ErrNotObject,
		`{"a":1}{"a":2}`:                ErrNotObject,
		`ls -l`:                         ErrNotObject,
		`[1]`:                           ErrNotObject,
	} {
		if got, err := Repair(text); !errors.Is(err, want) {
			t.Errorf("%s: got %s, %v, want %v", text, got, err, want)
		}
	}
}

func TestStringsSurviveAndCutsAreSeen(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`\`, `"`, "'", "}", "\n", "/usr/a.go", `C:\`, "§1", "```"}))
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOf(piece).Draw(t, "value"), "")
		whole := `{"a":` + phrase.Quote(value) + `,"b":[1]}`
		if got, err := Repair(strings.TrimSuffix(whole, "}") + ",}"); err != nil || string(got) != whole {
			t.Fatalf("got %s, %v", got, err)
		}
		if got, err := Repair(whole[:rapid.IntRange(1, len(whole)-1).Draw(t, "cut")]); err == nil {
			t.Fatalf("completed a cut-off call as %s", got)
		}
	})
}

func FuzzRepair(f *testing.F) {
	for text := range repairs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Repair(text)
		if err != nil {
			return
		}
		if again, _ := Repair(string(got)); !json.Valid(got) || got[0] != '{' || string(again) != string(got) {
			t.Errorf("got %s, and from that %s", got, again)
		}
	})
}
