package agentloop_test

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/agentloop"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// reading returns steps that each read another file of 2 KB.
func reading(r *rig, n int) script {
	var steps script
	for i := range n {
		name := fmt.Sprintf("doc%d.txt", i)
		testkit.Write(r.t, r.dir, testkit.Files{name: numbered(name+" line %d\n", 100)})
		steps = append(steps, scripted.Use("read_file", `{"path":"`+name+`"}`))
	}
	return steps
}

func largestRequest(r *rig) (tokens int) {
	for _, request := range r.server.Requests() {
		tokens = max(tokens, len(request.Body)/4)
	}
	return tokens
}

func TestCompactionKeepsWhatTheWorkNeeds(t *testing.T) {
	r := newRig(t,
		scripted.Use("plan", `{"steps":["an outdated plan"]}`),
		scripted.Use("plan", `{"steps":["read the docs","flip the sign"]}`),
		write("notes.md", "x"), scripted.Use("ask_user", `{"question":"May I read on?"}`))
	r.server.Add(append(reading(r, 40), fix, done)...)
	r.cfg.Window, r.cfg.Threshold = 20_000, 30
	_, err := r.tell(request)
	testkit.Must(t, err)
	r.checkFixed(r.tell("Yes, but keep the signature."))

	last := r.lastRequest().Text()
	wantIn(t, last, "You fix code.", request, "May I read on?", "keep the signature", "flip the sign", "changed:\nnotes.md", "doc39.txt line 99")
	if strings.Contains(last, "outdated") || strings.Contains(last, "doc0.txt line 50") {
		t.Errorf("old steps are still there:\n%s", last)
	}
	if n, largest := len(r.only(agentloop.KindCompaction)), largestRequest(r); n < 2 || n > 10 || largest < 5000 || largest > 6300 {
		t.Errorf("%d compactions, and requests of up to %d tokens for a threshold of 6000", n, largest)
	}
	wantIn(t, string(toJSON(r.events)), "doc0.txt line 50")
}

func TestEachServersOverflowIsLearnedFrom(t *testing.T) {
	for name, c := range map[string]struct {
		body   string
		window int
	}{
		"llama.cpp":                   {`{"error":{"code":400,"type":"exceed_context_size_error","message":"too long","n_prompt_tokens":9000,"n_ctx":4096}}`, 4096},
		"vllm":                        {`{"object":"error","message":"This model's maximum context length is 4100 tokens. However, you requested 9000 tokens."}`, 4100},
		"gemini":                      {`[{"error":{"code":400,"message":"The input token count (9000) exceeds the maximum number of tokens allowed (4200)."}}]`, 4200},
		"openai":                      {`{"error":{"message":"Too long.","code":"context_length_exceeded"}}`, 0},
		"ollama":                      {`{"error":"prompt is longer than the context length"}`, 0},
		"lm studio":                   {`{"error":"Cannot truncate prompt with n_keep (9000) \u003e= n_ctx (4300)"}`, 4300},
		"lm studio, in other words":   {`{"error":"The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000 >= n_ctx: 4400)."}`, 4400},
		"lm studio, with no figure":   {`{"error":"The number of tokens to keep from the initial prompt is greater than the context length."}`, 0},
		"openai, with a figure":       {`{"error":{"message":"Input tokens exceed the configured limit of 4500 tokens. Your messages resulted in 9000 tokens."}}`, 4500},
		"anthropic behind openrouter": {viaOpenRouter(`{"type":"error","error":{"message":"prompt is too long: 9000 tokens > 4600 maximum"}}`), 4600},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.server.Add(append(reading(r, 12), failure(400, c.body), fix, done)...)
			r.mustFix()
			requests, compactions := r.server.Requests(), r.only(agentloop.KindCompaction)
			refused, next := len(requests[12].Body), len(requests[13].Body)
			if len(compactions) != 1 || next > refused*2/3 {
				t.Fatalf("%d compactions took the request from %d to %d bytes", len(compactions), refused, next)
			}
			if got := compactions[0].Window; got != c.window && (c.window != 0 || got >= refused/4) {
				t.Errorf("learned a window of %d", got)
			}
		})
	}
}

func TestNothingHugeWedgesTheAgent(t *testing.T) {
	huge := numbered("line %d of a great many\n", 10_000)
	for name, c := range map[string]struct {
		request string
		steps   script
	}{
		"request":    {"Start. " + huge + request, script{read, read}},
		"result":     {request, script{bash("seq 100000"), after("100000", read)}},
		"results":    {request, script{{Calls: slices.Repeat([]call{bash("seq 100000").Call}, 8)}}},
		"arguments":  {request, script{write("big.txt", huge), after("big.txt", read)}},
		"reply":      {request, script{{Say: huge[5000:10000], Call: read.Call}, {Say: huge[:5000], Call: read.Call}}},
		"dense text": {request, script{write("quotes", strings.Repeat(`"`, 9000)), bash("cat quotes"), bash("cat ./quotes")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigWith(t, scripted.Options{Window: 4096}, append(c.steps, fix, done)...)
			r.checkFixed(r.tell(c.request))
			wantIn(t, r.lastRequest().Text(), request)
			if clipped := strings.Contains(strings.Join(r.news, ""), "request is too long"); clipped != (name == "request") {
				t.Errorf("the user was told %q", r.news)
			}
		})
	}
}

func TestTheUserIsToldOnceThatALaterMessageIsClipped(t *testing.T) {
	r := newRig(t, fix, done, read, done, done)
	r.cfg.Window = 8192
	r.mustFix()
	for _, message := range []string{numbered("requirement %d\n", 1000), "Thank you."} {
		_, err := r.tell(message)
		if told := strings.Count(strings.Join(r.news, ""), "last message is too long"); err != nil || told != 1 {
			t.Fatalf("%v; the user was told %q", err, r.news)
		}
	}
}

func TestALongRequestIsKeptWholeWhereItFits(t *testing.T) {
	long := numbered("requirement %d\n", 14_000)
	r := newRig(t)
	r.server.Add(append(reading(r, 10), fix, done)...)
	r.cfg.Window, r.cfg.Threshold = 262_144, 10
	r.checkFixed(r.tell(long))
	if n := len(r.only(agentloop.KindCompaction)); n > 0 || r.lastRequest().Messages[1].Content != long {
		t.Errorf("%d compactions, and %d of the request's %d bytes", n, len(r.lastRequest().Messages[1].Content), len(long))
	}
}

func TestAWindowThatHoldsNothingIsNamed(t *testing.T) {
	_, err := rigWith(t, scripted.Options{Window: 100}).tell(request)
	wantError(t, err, agentloop.ErrModel, "larger context window")
}

func TestTheServersWindowWinsAndCapsTheOutput(t *testing.T) {
	r := rigWith(t, scripted.Options{Window: 8192})
	r.server.Add(append(reading(r, 20), fix, done)...)
	r.serve("/v1/models", `{"data":[{"id":"qwen","max_model_len":8192}]}`)
	r.cfg.Window, r.cfg.Threshold, r.cfg.Sampling.MaxTokens = 262_144, 30, new(32768)
	r.mustFix()
	for i, request := range r.server.Requests() {
		if total := len(request.Body)/4 + request.MaxTokens; total > 8192 || request.MaxTokens < 1000 {
			t.Errorf("request %d asks for %d tokens, %d in all", i, request.MaxTokens, total)
		}
	}
}

// Ollama refuses nothing: it drops the oldest messages, and tells its window only once the model is loaded.
func TestOllamaIsNeverSentMoreThanItKeeps(t *testing.T) {
	r := newRig(t)
	r.server.Add(append(reading(r, 15), fix, done)...)
	r.routes.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
		loaded := ""
		if len(r.server.Requests()) > 0 {
			loaded = `{"name":"scripted:latest","context_length":4096}`
		}
		fmt.Fprintf(w, `{"models":[%s]}`, loaded)
	})
	r.cfg.Window = 262_144
	r.mustFix()
	wantIn(t, r.server.Requests()[0].Messages[0].Content, request)
	if largest := largestRequest(r); largest > 4096 {
		t.Errorf("sent %d tokens", largest)
	}
}

// The scripted server refuses any history that is not valid, which fails the run.
func TestAnyConversationStaysValid(t *testing.T) {
	moves := script{
		read, {}, {Say: "So", Finish: "length"}, raw("bash", `{"a`), raw("nothing", "{}"), done,
		scripted.Say(hermesFix), scripted.Say("Which?"), both(func(c *call) { c.ID = "same" }),
		{Calls: []call{read.Call, scripted.Use("ask_user", `{"question":"Why?"}`).Call, read.Call}},
		write("big", numbered("%d\n", 2000)), scripted.Use("read_file", `{"path":"big"}`),
	}
	rapid.Check(t, func(rt *rapid.T) {
		steps := rapid.SliceOfN(rapid.SampledFrom(moves), 1, 12).Draw(rt, "steps")
		r := rigWith(t, scripted.Options{Window: rapid.IntRange(2500, 6000).Draw(rt, "window")}, append(steps, step{Say: answer, Repeat: true})...)
		r.cfg.TextCalls = rapid.Bool().Draw(rt, "text calls")
		for round := range 4 {
			agent := r.agent()
			if round > 0 && rapid.Bool().Draw(rt, "note") {
				testkit.Must(t, agent.Note(t.Context(), "Resumed."))
			}
			if _, err := r.tell(request); err != nil && !strings.Contains(err.Error(), "in a row") && !errors.Is(err, agentloop.ErrLoop) {
				rt.Fatal(err)
			}
			r.events = r.events[:rapid.IntRange(2, len(r.events)).Draw(rt, "crash")]
		}
	})
}
