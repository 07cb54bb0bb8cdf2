package agentloop_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/mm/agentloop"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

type (
	step   = scripted.Step
	call   = scripted.Call
	script = []scripted.Step
)

const (
	hermesFix = `<tool_call>{"name":"edit_file","arguments":` + fixArgs + `}</tool_call>`
	bareFix   = `{"name":"edit_file","arguments":` + fixArgs + `}`
	lineFix   = `TOOL {"name":"edit_file","args":` + fixArgs + `}-{"Reason":"the sign is wrong"}`
	qwenFix   = "<tool_call>\n<function=edit_file>\n<parameter=path>\nsum.go\n</parameter>\n<parameter=edits>\n" +
		`[{"old":"a - b","new":"a + b"}]` + "\n</parameter>\n</function>\n</tool_call>"
	gemmaFix = `<|tool_call>call:edit_file{path:<|"|>sum.go<|"|>,edits:[{old:<|"|>a - b<|"|>,new:<|"|>a + b<|"|>}]}<tool_call|>`

	// Running this would leave the bug beyond the reach of fix.
	ruinArgs   = `{"path":"sum.go","content":"ruined"}`
	hermesRuin = `<tool_call>{"name":"write_file","arguments":` + ruinArgs + `}</tool_call>`
)

func raw(tool, args string) step { return step{Call: call{Name: tool, RawArgs: args}} }

func both(change func(*call)) step {
	calls := []call{read.Call, fix.Call}
	change(&calls[0])
	change(&calls[1])
	return step{Calls: calls}
}

func TestMisbehaviourEndsInTheFix(t *testing.T) {
	say := scripted.Say
	for name, steps := range map[string]script{
		"none":                    {read, after("a - b", fix), done},
		"trailing comma":          {raw("edit_file", `{"path":"sum.go","edits":[{"old":"a - b","new":"a + b"},],}`), done},
		"python dict":             {raw("edit_file", `{'path': 'sum.go', edits: [{'old': 'a - b', 'new': 'a + b'}]}`), done},
		"raw line ends":           {raw("write_file", `{"path":"sum.go","content":"`+fixed+`"}`), done},
		"encoded twice":           {raw("edit_file", string(toJSON(fixArgs))), done},
		"one brace too many":      {raw("edit_file", fixArgs+"}"), done},
		"path inside the edit":    {raw("edit_file", `{"edits":[{"path":"sum.go","old":"a - b","new":"a + b"}]}`), done},
		"arguments as an object":  {both(func(c *call) { c.ObjectArgs = true }), done},
		"no arguments":            {raw("edit_file", ""), after("Error:", fix), done},
		"unescaped quotes":        {raw("write_file", `{"path":"sum.go","content":"say("hi", "you")"}`), after("not valid JSON", fix), done},
		"arguments stop short":    {raw("write_file", `{"path":"sum.go","content":"ruin`), after("stop before their end", fix), done},
		"whole call, reply cut":   {{Call: raw("write_file", ruinArgs).Call, Finish: "length"}, after("cut off", fix), done},
		"text call, reply cut":    {{Say: hermesRuin, Finish: "length"}, after("cut off", fix), done},
		"text call stops short":   {say("<function=write_file><parameter=path>sum.go</parameter><parameter=content>ruin"), after("Not run", fix), done},
		"unknown tool":            {raw("apply_patch_v9", "{}"), after("The tools are: bash", fix), done},
		"illegal tool name":       {raw("run the <tests>", "{}"), after("no tool", fix), done},
		"another name for a tool": {raw("functions.editFile", fixArgs), done},
		"several calls":           {both(func(*call) {}), after("a - b", done)},
		"no ids":                  {both(func(c *call) { c.NoID = true }), after("a - b", done)},
		"no indexes":              {both(func(c *call) { c.NoIndex = true }), after("a - b", done)},
		"no ids or indexes":       {both(func(c *call) { c.NoID, c.NoIndex = true, true }), after("a - b", done)},
		"one id for all":          {both(func(c *call) { c.ID = "call_0" }), both(func(c *call) { c.ID = "call_0" }), done},
		"stop with calls":         {{Call: fix.Call, Finish: "stop"}, done},
		"thought signatures":      {both(func(c *call) { c.Extra = json.RawMessage(`{"google":{"thought_signature":"c2ln"}}`) }), read, done},
		"unstreamed":              {{Calls: []call{read.Call, fix.Call}, Unstreamed: true}, {Say: answer, Unstreamed: true}},
		"never a finish reason":   {{Call: fix.Call, Finish: "none"}, {Say: answer, Finish: "none"}},
		"a lost finish reason":    {fix, {Say: "Make A", Finish: "none"}, done},
		"stream dropped":          {{Call: raw("write_file", ruinArgs).Call, Drop: true}, fix, done},
		"error in the stream":     {{Say: "I", StreamError: "worker died"}, fix, done},
		"server cannot parse":     {failure(500, `{"error":{"message":"Failed to parse input at pos 12"}}`), after("could not be parsed", fix), done},
		"qwen xml":                {say("I will fix it.\n" + qwenFix), done},
		"hermes json":             {say(hermesFix), done},
		"gemma":                   {say("<|channel>thought\nthe sign<channel|>" + gemmaFix), done},
		"tool line":               {say(lineFix), done},
		"bare json":               {say(bareFix), done},
		"fenced json":             {say("```json\n" + `{"name":"edit_file","parameters":` + fixArgs + "}\n```"), done},
		"call in the reasoning":   {{Think: "The sign is wrong.\n" + qwenFix}, done},
		"call in inline thinking": {say("<think>Hm.\n" + hermesFix + "</think>"), say("<think>Done?</think>\n" + answer)},
		"call only considered":    {fix, {Think: "I could\n" + hermesRuin, Say: answer}},
		"call amid prose":         {say("One way:\n" + hermesRuin + "\nBut that loses the code."), after("was not run", fix), done},
		"call ends a sentence":    {say("A call is written " + hermesRuin), after("was not run", fix), done},
		"change only shown":       {say("Here is the change:\n```\n" + lineFix + "\n```"), after("No file has changed", fix), done},
		"gives up after one edit": {raw("edit_file", `{"path":"sum.go","edits":[{"old":"x?","new":"y"}]}`), say("It is not there."), after("No file has changed", fix), done},
		"steps only listed":       {say("Here is the plan to fix it:\n\n1. Edit sum.go.\n\nThat will do."), after("No file has changed", fix), done},
		"bare json amid prose":    {say("The calls:\n```\n" + `{"name":"write_file","arguments":` + ruinArgs + "}\n```\nThat will do."), after("was not run", fix), done},
		"bare json after prose":   {say("The sign is wrong.\n\n" + bareFix), done},
		"bare json, broken":       {say(`{"name":"edit_file","arguments":{"path":"sum.go","edits":[{"old":"a","new":"b"}}}`), after("Not run", fix), done},
		"call, then its result":   {say(bareFix + "\n\nThe tests pass."), done},
		"call, then a long guess": {{Say: bareFix + "\n\n" + numbered("case %d: no fault\n", 60), Finish: "length"}, done},
		"calls without end":       {{Say: bareFix + numbered("\n"+`{"name":"bash","arguments":{"command":"echo %d"}}`, 40), Finish: "length"}, done},
		"empty reply":             {{}, after("empty", fix), say(" \n"), after("empty", done)},
		"reasoning alone":         {{Think: "Hm.", ThinkField: "reasoning"}, after("empty", fix), done},
		"answer cut off":          {fix, {Say: "Make", Finish: "length"}, after("cut off", done)},
		"question in prose":       {say("Which file do you mean?"), after("ask_user", fix), done},
		"announcement":            {say("I found the bug. Now I'll fix the sign."), after("called no tool", fix), done},
		"repeated calls":          {read, read, read, after("repeating", fix), done},
		"repeated prose":          {say(strings.Repeat("I should fix the sign. ", 20)), after("repeating", fix), done},
		"endless prose":           {{Say: "Wait, the sign. ", Endless: true}, after("repeating", fix), done},
		"endless reasoning":       {{Think: "But wait, is it the sign? ", Endless: true}, after("repeating", fix), done},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, steps...)
			r.mustFix()
			if got := len(r.server.Requests()); got != len(steps) {
				t.Errorf("%d requests for %d steps", got, len(steps))
			}
		})
	}
}

func TestAnswersAreLeftAlone(t *testing.T) {
	for name, text := range map[string]string{
		"call in a code block": "The parser takes this:\n```xml\n" + hermesRuin + "\n```",
		"call in a code span":  "It parses `" + hermesRuin + "`",
		"call in a quotation":  "The log has:\n> " + hermesRuin,
		"call in a sentence":   "A reply of " + hermesRuin + " writes the file.",
		"call as an example":   "Calls are lines, for example:\n" + `TOOL {"name":"write_file","args":` + ruinArgs + "}",
		"json that is no call": `{"name":"sum","arguments":{"a":1}}`,
		"a tag that it names":  "The parser looks for <tool_call> and </think> in the text.",
		"a list of like rows":  "All pass:\n" + numbered("- case %d passes\n", 40) + "- case 40 passes",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, scripted.Say(text))
			outcome, err := r.tell("Explain.")
			if err != nil || outcome.Answer != text || r.file("sum.go") != broken {
				t.Errorf("got %+v, %v, with sum.go %q", outcome, err, r.file("sum.go"))
			}
		})
	}
}

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestAModelThatInsistsIsBelieved(t *testing.T) {
	for text, requests := range map[string]int{"Is that right?": 3, "Next, I will run the tests.": 4, "Fixed. Would you like me to add tests?": 2} {
		r := newRig(t, fix, step{Say: text, Repeat: true})
		outcome, err := r.tell(request)
		if got := len(r.server.Requests()); err != nil || outcome.Answer != text || got != requests {
			t.Errorf("%q: got %+v, %v after %d requests, want %d", text, outcome, err, got, requests)
		}
	}
}

func TestEndlessLoopsAreWarnedThenStopped(t *testing.T) {
	test := bash("echo FAIL sum 0.${RANDOM}s; exit 1")
	unfix := scripted.Use("edit_file", `{"path":"sum.go","edits":[{"old":"a + b","new":"a - b"}]}`)
	for name, steps := range map[string]script{
		"one read":             forever(read),
		"one write":            forever(write("new.txt", "x")),
		"one edit":             forever(fix),
		"a test that is timed": forever(test),
		"changing output":      forever(bash("echo x >> log; wc -l log")),
		"write and test":       forever(write("new.txt", "x"), test),
		"edit, test and undo":  forever(fix, test, unfix, bash("true")),
		"five steps":           forever(read, test, bash("true"), bash("ls"), bash("pwd")),
		"an unknown tool":      forever(raw("think", "{}")),
		"broken arguments":     forever(raw("bash", `{"command":"ls`)),
		"announcements":        forever(scripted.Say("Let me look at the file.")),
		"cut-off replies":      forever(step{Say: "So", Finish: "length"}),
		"a call, then nothing": forever(read, step{}),
		"an endless stream":    forever(step{Say: "I am sorry. ", Endless: true}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, steps...)
			_, err := r.tell(request)
			wantError(t, err, agentloop.ErrLoop, "despite being told")
			if requests, nudges := len(r.server.Requests()), len(r.only(agentloop.KindNudge)); requests > 12 || nudges == 0 {
				t.Errorf("stopped after %d requests and %d warnings", requests, nudges)
			}
			before := len(r.server.Requests())
			if _, err = r.agent().Run(t.Context()); len(r.server.Requests()) != before {
				t.Errorf("resuming asked the model again, and gave %v", err)
			}
		})
	}
}

func TestOnlyEmptyRepliesAreTheModelsFault(t *testing.T) {
	_, err := newRig(t, step{Repeat: true}).tell(request)
	wantError(t, err, agentloop.ErrModel, "empty")
}

func TestChecksBetweenRealEditsAreNoLoop(t *testing.T) {
	var steps script
	for i := range 8 {
		edit := write("try.txt", fmt.Sprint(i))
		if i%2 == 1 {
			edit = bash(fmt.Sprintf("echo %d > try.txt", i))
		}
		steps = append(steps, edit, bash("true"), read, bash("echo FAIL; exit 1"))
	}
	r := newRig(t, append(steps, fix, done)...)
	r.mustFix()
	if nudges := r.only(agentloop.KindNudge); len(nudges) > 0 {
		t.Errorf("warned: %+v", nudges)
	}
}

func TestALargeFileOfLikeRowsIsWritten(t *testing.T) {
	table := strings.Repeat("0, 0, 0, 0,\n", 20_000)
	r := newRig(t, write("table.csv", table), fix, done)
	r.mustFix()
	if r.file("table.csv") != table {
		t.Error("the file was not written whole")
	}
}

func TestTextCalls(t *testing.T) {
	textScript := script{
		scripted.Say(`TOOL {"name":"readFile","args":{"path":"sum.go"}}-{"Reason":"to see it"}` + "\nResult: an invented one"),
		after("a - b", scripted.Say(lineFix)), done,
	}
	refusing := func(status int, body string) func(*testing.T) *rig {
		return func(t *testing.T) *rig { return newRig(t, append(script{failure(status, body)}, textScript...)...) }
	}
	props := func(rest string) func(*testing.T) *rig {
		return func(t *testing.T) *rig {
			r := newRig(t, textScript...)
			r.serve("/props", `{"default_generation_settings":{"n_ctx":8192},`+rest+`}`)
			return r
		}
	}
	for name, setup := range map[string]func(*testing.T) *rig{
		"configured": func(t *testing.T) *rig {
			r := newRig(t, textScript...)
			r.cfg.TextCalls = true
			return r
		},
		"ollama":             refusing(400, `{"error":{"message":"library/gemma3:1b does not support tools"}}`),
		"vllm":               refusing(400, `{"object":"error","message":"\"auto\" tool choice requires --enable-auto-tool-choice"}`),
		"llama.cpp no jinja": refusing(500, `{"error":{"message":"tools param requires --jinja flag"}}`),
		"llama.cpp caps":     props(`"chat_template":"{{ tool }}","chat_template_caps":{"supports_tools":false}`),
		"llama.cpp template": props(`"chat_template":"{{ message.content }}"`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := setup(t)
			r.cfg.Sampling.ParallelToolCalls = new(false)
			r.mustFix()
			last := r.lastRequest()
			for _, unwanted := range []string{`"tools"`, `tool_calls"`, `"role":"tool"`, "invented"} {
				if strings.Contains(string(last.Body), unwanted) {
					t.Errorf("the request holds %s", unwanted)
				}
			}
			wantIn(t, last.Messages[0].Content, "You fix code.", "TOOL {", "- edit_file: ", `"edits"`)
			wantIn(t, last.Text(), lineFix)
			if got := r.only(agentloop.KindReply)[0].Calls[0]; got.Name != "read_file" || got.Reason != "to see it" {
				t.Errorf("recorded the call %+v", got)
			}
		})
	}
}

func TestAQuestionWaitsForItsAnswer(t *testing.T) {
	ask := scripted.Use("ask_user", `{"question":"Add or multiply?"}`)
	ask.Calls = []call{raw("write_file", ruinArgs).Call}
	r := newRig(t, ask, fix, done)
	outcome, err := r.tell(request)
	if err != nil || outcome != (agentloop.Outcome{Question: "Add or multiply?"}) {
		t.Fatalf("got %+v, %v", outcome, err)
	}
	resumed := r.agent()
	testkit.Must(t, resumed.Note(t.Context(), "Processes are gone."))
	if again, err := resumed.Run(t.Context()); err != nil || again != outcome || len(r.server.Requests()) != 1 {
		t.Fatalf("with no answer, got %+v, %v", again, err)
	}
	r.checkFixed(r.tell("Add, please."))
	wantIn(t, r.lastRequest().Messages[3].Content, "Add, please.")
	wantIn(t, r.lastRequest().Text(), "Not run", "Processes are gone.")
}

func TestAnAnswerThatSoundsLikeAPlanIsBelievedInTheEnd(t *testing.T) {
	for text, changed := range map[string][]string{
		"There are no tests. To be safe, we need to add one.": nil,
		"Done. Next time, I will add a test.":                 {"made-by-bash.txt"},
	} {
		r := newRig(t, forever(scripted.Say(text))...)
		r.cfg.Changed = func() []string { return changed }
		if outcome, err := r.tell("Look."); err != nil || outcome.Answer != text || len(r.server.Requests()) != 3 {
			t.Errorf("%s: got %+v and %v after %d requests", text, outcome, err, len(r.server.Requests()))
		}
	}
}

func TestAMadeUpResultIsNotWaitedFor(t *testing.T) {
	r := newRig(t, scripted.Say(bareFix+"\n\n"+numbered("case %d: no fault\n", 200)+"The end."), done)
	var streamed strings.Builder
	r.cfg.Stream = func(delta agentloop.Delta) { streamed.WriteString(delta.Text) }
	r.mustFix()
	if strings.Contains(streamed.String(), "The end.") {
		t.Error("the reply was read to its end")
	}
}
