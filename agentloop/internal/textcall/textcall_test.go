package textcall

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/text/phrase"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func schemas(name string) (json.RawMessage, bool) {
	return json.RawMessage(`{"properties":{"s":{"type":"string"},"n":{"type":"integer"},"b":{"type":"boolean"},"l":{"type":"array"}}}`), name == "f"
}

// show writes what was found as "prose|name args reason|…", with ! for a call that cannot be read.
func show(found Found) string {
	parts := []string{found.Prose}
	for _, call := range found.Calls {
		if call.Err != nil {
			call.Args = json.RawMessage("!")
		}
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %s", call.Name, call.Args, call.Reason)))
	}
	return strings.Join(parts, "|")
}

var made = map[string]string{
	"<function=f><parameter=s>12</parameter><parameter=n>12</parameter><parameter=b>True</parameter></function>": `|f {"s":"12","n":12,"b":true}`,
	"<function=f>\r\n<parameter=s>\r\n  a\n\r\n</parameter>\r\n</function>":                                      `|f {"s":"  a\n"}`,
	"<function=f><parameter=l>['a',]</parameter></function>":                                                     `|f {"l":["a"]}`,
	"<function=f><parameter=l>one step</parameter><parameter=n></parameter></function>":                          `|f {"l":"one step","n":""}`,
	"<function=f><parameter=s>a </parameter> b</parameter></function>":                                           `|f {"s":"a </parameter> b"}`,
	"<function=f>\n<parameter=s>\na\n<parameter=n>\n1\n</parameter>\n</function>":                                `|f {"s":"a","n":1}`,
	"<function=f>\n<parameter=s>\na\n</function>":                                                                `|f {"s":"a"}`,
	"<function=f><parameter=s>a</parameter>":                                                                     `|f !`,
	"<function=f>s=1</function>":                                                                                 `|f !`,
	`<function=f>{"n":1}</function>`:                                                                             `|f {"n":1}`,

	"So:\n<tool_call><function=f></function></tool_call>\n<tool_call><function=g></function></tool_call>": `So:|f {}|g {}`,

	`Reading.<tool_call>{"name":"f","arguments":{"n":1}}</tool_call><|im_end|>`: `Reading.|f {"n":1}`,
	`<tool_call>{"name":"f","arguments":"{\"n\":1}"}`:                           `|f {"n":1}`,
	`<tool_call>{"name":"f","arguments":{"n":1}</tool_call>`:                    `|f {"n":1}`,
	`<tool_call>{"name":"f","arguments":{"n":1}`:                                `|f !`,
	`<tool_call>{"name":"f","n":1}</tool_call>`:                                 `|f {"n":1}`,
	`<tool_call>{"name":"f","arguments":{"s":"</tool_call>"}}</tool_call>`:      `|f {"s":"</tool_call>"}`,
	"Reading.\n<tool_call>":                                                     `Reading.|!`,

	`<|tool_call>call:f{s:<|"|>a, b: {<|"|>,n:1}`:                                `|f {"s":"a, b: {","n":1}`,
	`<|tool_call>call:f{}<tool_call|><|tool_call>call:g{b:true}<|tool_response>`: `|f {}|g {"b":true}`,
	`<|tool_call>call:f{s:<|"|>a`:                                                `|f !`,

	`TOOL {"name":"f","args":{}}-{"Reason":"to see"}`:                   `|f {} to see`,
	"So.\r\nTOOL: {'name':'f','args':{}} - {\"reason\":\"x\"}\r\nDone!": `So.|f {} x`,
	`TOOL {"name":"f","args":{"n":1}-{"Reason":"a brace short"}`:        `|f {"n":1} a brace short`,
	`TOOL {"name":"f","args":{}}-{"Reason":"cut`:                        `|f {}`,
	"```\nTOOL {\"name\":\"f\",\"args\":{}}\n```":                       `|f {}`,
	"I will check the format:\nTOOL {\"name\":\"f\"}":                   `I will check the format:|f {}`,
	"Let me see what it contains:\n<function=f></function>":             `Let me see what it contains:|f {}`,
	"See `TOOL {\"name\":\"g\"}`.\nTOOL {\"name\":\"f\"}":               "See `TOOL {\"name\":\"g\"}`.|f {}",

	`[{"type":"function","function":{"name":"f","arguments":{}}}, {"tool":"f","input":{"n":1}}]`: `|f {}|f {"n":1}`,
}

func TestCallsThatAreMade(t *testing.T) {
	for text, want := range made {
		if got := show(Find(text, schemas)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestCallsThatAreShown(t *testing.T) {
	const call = `<tool_call>{"name":"f","arguments":{}}</tool_call>`
	for _, text := range []string{
		"Use:\n```\n" + call + "\n```",
		"```\n" + call + "\n```\nis one call, and this is another:\n```\n" + call + "\n```",
		"Use:\n\n    " + call,
		"It looks like this:\n" + call,
		"The format is " + call,
		"In that format the call is written " + call,
		call + " is how a call is written.",
		`TOOL {"name":"f","args":{}} is how a call is written.`,
		"It stops at <tool_call>",
		"The tag <function=NAME> opens a call.",
		`{"name":"f"}`, `{"name":"g","arguments":{}}`, "[]",
	} {
		if found := Find(text, schemas); found.Calls != nil || found.Prose != text {
			t.Errorf("%s\ngot %s", text, show(found))
		}
	}
}

func TestSplitReasoning(t *testing.T) {
	for text, want := range map[string]string{
		"\n<think>\na\n</think>\n\nb":    "a|b",
		"<think>a":                       "a|",
		"a\n</think>\n\nb":               "a|b",
		"<|channel>thought\na<channel|>": "a|",
		"It ends at `</think>`.":         "",
		"Write <think>a</think>\nso.":    "",
		"<function=f><parameter=s>\n</think>\n</parameter></function>": "",
	} {
		if want == "" {
			want = "|" + text
		}
		if reasoning, rest := SplitReasoning(text); reasoning+"|"+rest != want {
			t.Errorf("%q: got %q and %q", text, reasoning, rest)
		}
	}
}

func TestEveryFormatCarriesAnyText(t *testing.T) {
	piece := rapid.OneOf(rapid.StringMatching(`[ -~\né]*`), rapid.SampledFrom([]string{"\n```\n", `\`, `"`, "}", "</tool_call>", "\nTOOL {"}))
	rapid.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOf(piece).Draw(t, "value"), "")
		args := `{"s":` + phrase.Quote(value) + `}`
		for _, call := range []string{
			Line("f", json.RawMessage(args), ""),
			`<tool_call>{"name":"f","arguments":` + args + `}</tool_call>`,
			"<function=f>\n<parameter=s>\n" + value + "\n</parameter>\n</function>",
			`<|tool_call>call:f{s:<|"|>` + value + `<|"|>}<tool_call|>`,
		} {
			if got := show(Find("So.\n"+call, schemas)); got != "So.|f "+args {
				t.Fatalf("%s\ngot %s", call, got)
			}
		}
	})
}

func FuzzFind(f *testing.F) {
	for text := range made {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, text = SplitReasoning(text)
		for _, call := range Find(text, schemas).Calls {
			if call.Err == nil && (!json.Valid(call.Args) || call.Args[0] != '{') {
				t.Errorf("got the arguments %s", call.Args)
			}
		}
	})
}
