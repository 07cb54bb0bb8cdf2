package agentloop_test

// The refusals in this file are those that the providers document, or that their users have quoted.

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

// connect gives the rig a client with these settings.
func (r *rig) connect(endpoint agentloop.Endpoint) {
	r.t.Helper()
	endpoint.BaseURL = r.url
	client, err := agentloop.Connect(r.t.Context(), endpoint)
	testkit.Must(r.t, err)
	r.cfg.Model = client
}

// refuse answers the requests on a route for which wrong holds, and counts them. The script gets the others.
func (r *rig) refuse(route string, status int, body string, wrong func(scripted.Request) bool) *atomic.Int32 {
	var refusals atomic.Int32
	r.routes.HandleFunc(route, func(w http.ResponseWriter, request *http.Request) {
		var q scripted.Request
		q.Body, _ = io.ReadAll(request.Body)
		_ = json.Unmarshal(q.Body, &q) // A listing has no body.
		if wrong(q) {
			refusals.Add(1)
			http.Error(w, body, status)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(q.Body))
		r.server.ServeHTTP(w, request)
	})
	return &refusals
}

func always(scripted.Request) bool { return true }

func viaOpenRouter(body string) string {
	return `{"error":{"message":"Provider returned error","code":400,"metadata":{"provider_name":"P","raw":` + string(toJSON(body)) + `}}}`
}

const invalidBearer = `{"type":"error","error":{"type":"authentication_error","message":"Invalid bearer token"}}`

func TestAnthropicsListingIsAskedInItsOwnWay(t *testing.T) {
	r := rigWith(t, scripted.Options{Key: "made-up"}, fix, done)
	r.routes.HandleFunc("/v1/models", func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Api-Key") != "made-up" || request.Header.Get("Anthropic-Version") == "" {
			http.Error(w, invalidBearer, http.StatusUnauthorized)
			return
		}
		_, _ = io.WriteString(w, `{"data":[{"type":"model","id":"claude-sonnet-5","max_input_tokens":1000000}]}`)
	})
	r.connect(agentloop.Endpoint{Model: "claude-sonnet-5", Key: key("made-up")})
	if r.mustFix(); r.cfg.ContextWindow() != 1_000_000 {
		t.Errorf("the window is %d", r.cfg.ContextWindow())
	}
}

func TestAListingIsAdvice(t *testing.T) {
	for name, c := range map[string]struct {
		status         int
		listing, model string
		window         int
	}{
		"a refused key":      {401, invalidBearer, "m", 0},
		"a restricted key":   {403, `{"error":"Missing scopes: api.model.read."}`, "m", 0},
		"a bad request":      {400, "no", "m", 0},
		"azure's deployment": {200, `{"data":[{"id":"gpt-4o"},{"id":"gpt-5"}]}`, "our-deployment", 0},
		"openrouter's nitro": {200, `{"data":[{"id":"a/b-c","context_length":9},{"id":"a/b","context_length":131072}]}`, "a/b:nitro", 131072},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigWith(t, scripted.Options{Unlisted: []string{c.model}, Key: "made-up"}, fix, done)
			r.refuse("/v1/models", c.status, c.listing, always)
			testkit.Must(t, agentloop.Probe(t.Context(), agentloop.Endpoint{BaseURL: r.url, Model: c.model, Key: key("made-up")}))
			r.connect(agentloop.Endpoint{Model: c.model, Key: key("made-up")})
			if r.mustFix(); r.lastRequest().Model != c.model || r.cfg.Model.Window() != c.window {
				t.Errorf("asked for %q, with a window of %d", r.lastRequest().Model, r.cfg.Model.Window())
			}
		})
	}
}

func TestNothingGoesToADefaultServerBeforeItAcceptsTheKey(t *testing.T) {
	for name, c := range map[string]struct {
		listing int
		models  string
		status  int
		refusal string
	}{
		"a listing that fails":   {500, "", 401, "Incorrect API key provided"},
		"no listing":             {404, "", 401, "Incorrect API key provided"},
		"a listing that is shut": {403, "Missing scopes: api.model.read.", 401, "Incorrect API key provided"},
		"another server's model": {200, `{"data":[{"id":"a"},{"id":"b"}]}`, 404, "The model `m` does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigWith(t, scripted.Options{Unlisted: []string{"m"}}, scripted.Say("OK."), fix, done)
			r.refuse("/v1/models", c.listing, c.models, always)
			var leaked, fixed atomic.Bool
			// This server looks at a request's form before its key.
			r.refuse("/v1/chat/completions", c.status, c.refusal, func(q scripted.Request) bool {
				if !fixed.Load() && (len(q.Tools) > 0 || strings.Contains(q.Text(), request) || strings.Contains(q.Text(), r.cfg.System)) {
					leaked.Store(true)
				}
				return len(q.Messages) > 0 && !fixed.Load()
			})
			r.connect(agentloop.Endpoint{Model: "m", Key: key("made-up"), Default: true})
			_, err := r.tell(request)
			if wantError(t, err, agentloop.ErrModel, "the default model server"); leaked.Load() {
				t.Error("the request was sent")
			}
			fixed.Store(true)
			if outcome, err := r.agent().Run(t.Context()); err != nil || outcome.Answer != answer || len(r.server.Requests()) != 3 {
				t.Errorf("got %+v, %v", outcome, err)
			}
		})
	}

	r := newRig(t, fix, done) // A listing that has the model is proof enough.
	r.connect(agentloop.Endpoint{Model: "scripted", Default: true})
	r.mustFix()
}

func TestReasoningGoesBackUnderItsName(t *testing.T) {
	for _, field := range []string{"reasoning_content", "reasoning"} {
		for _, all := range []bool{true, false} {
			r := newRig(t, step{Think: "Be polite.", ThinkField: field, Say: "Hello."}, step{Think: "It is the sign.", ThinkField: field, Call: fix.Call}, done)
			var streamed string
			r.cfg.EchoReasoning, r.cfg.Stream = all, func(d agentloop.Delta) { streamed += d.Reasoning + d.Text }
			_, err := r.tell("Hello.")
			testkit.Must(t, err)
			r.mustFix()
			body := string(r.lastRequest().Body)
			wantIn(t, body, `"`+field+`":"It is the sign."`)
			if sent := strings.Contains(body, `"`+field+`":"Be polite."`); sent != all || streamed != "Be polite.Hello.It is the sign."+answer {
				t.Errorf("%s, all %v: sent an answer's reasoning %v, streamed %q", field, all, sent, streamed)
			}
		}
	}
}

func TestDeepSeekGetsReasoningWithEveryReply(t *testing.T) {
	r := newRig(t, step{Think: "Look first.", Call: read.Call}, step{Think: "Say so.", Say: "It subtracts."}, fix, done)
	refusals := r.refuse("/v1/chat/completions", http.StatusBadRequest,
		"{\"error\":{\"message\":\"The `reasoning_content` in the thinking mode must be passed back to the API.\"}}", func(q scripted.Request) bool {
			return slices.ContainsFunc(q.Messages, func(m scripted.Message) bool { return m.Role == "assistant" && m.ReasoningContent == "" })
		})
	if _, err := r.tell("What does Add do?"); err != nil || refusals.Load() > 0 {
		t.Fatalf("%v, after %d refusals", err, refusals.Load())
	}
	r.cfg.Model = nil
	r.mustFix()
	wantIn(t, string(r.lastRequest().Body), "Look first.", "Say so.")
}

func TestReasoningIsKeptFromAServerThatRefusesIt(t *testing.T) {
	r := newRig(t, step{Think: "It is the sign.", Call: fix.Call}, done)
	r.refuse("/v1/chat/completions", http.StatusBadRequest, `{"error":{"message":"property 'reasoning_content' is unsupported"}}`,
		func(q scripted.Request) bool { return strings.Contains(string(q.Body), "reasoning_content") })
	r.mustFix()
}

func TestGeminiTakesACallThatItDidNotSign(t *testing.T) {
	signed := read
	signed.Extra = json.RawMessage(`{"google":{"thought_signature":"` + sealed + `"}}`)
	r := newRig(t, signed, scripted.Say(`<tool_call>{"name":"edit_file","arguments":`+fixArgs+`}</tool_call>`), done)
	r.cfg.Redact = maskSealed
	r.refuse("/v1/chat/completions", http.StatusBadRequest, `[{"error":{"code":400,"message":"Function call is missing a thought_signature in functionCall parts."}}]`,
		func(q scripted.Request) bool {
			return slices.ContainsFunc(q.Messages, func(m scripted.Message) bool { return len(m.ToolCalls) > 0 && m.ToolCalls[0].Extra == nil })
		})
	r.mustFix()
}

func TestGeminiGoesOnWithoutASignatureThatItCannotRead(t *testing.T) {
	const invalid = `[{"error":{"code":400,"message":"Unable to submit request because Thought signature is not valid."}}]`
	resumed := func(wrong func(scripted.Request) bool) *rig {
		r := newRig(t, fix, done)
		r.events = []agentloop.Event{
			{Kind: agentloop.KindUser, Text: request},
			{Kind: agentloop.KindReply, Calls: []agentloop.Call{{ID: "old", Name: read.Name, Args: read.Args, Extra: json.RawMessage(`{"google":{"thought_signature":"theirs"}}`)}}},
		}
		r.refuse("/v1/chat/completions", http.StatusBadRequest, invalid, wrong)
		return r
	}
	r := resumed(func(q scripted.Request) bool { return strings.Contains(string(q.Body), "theirs") })
	r.checkFixed(r.agent().Run(t.Context()))

	// Nor is it asked for ever if it refuses the mark that stands for a signature.
	r = resumed(func(q scripted.Request) bool { return strings.Contains(string(q.Body), "thought_signature") })
	r.server = scripted.New(scripted.Options{}, failure(400, `{"error":{"message":"Function call is missing a thought_signature."}}`))
	_, err := r.agent().Run(t.Context())
	wantError(t, err, agentloop.ErrModel, "signature is not valid")
}

func TestWhatAProviderRefusesIsWrittenItsWay(t *testing.T) {
	for message, refused := range map[string]string{
		"Your organization must be verified to stream this model.":           `"stream":true|stream_options`,
		"`temperature` is deprecated for this model.":                        `"temperature"`,
		"`temperature` and `top_p` cannot both be specified for this model.": `"top_p"`,
		"messages: text content blocks must be non-empty":                    `"content":""`,
	} {
		r := newRig(t, fix, done)
		r.cfg.Sampling = agentloop.Sampling{Temperature: new(0.6), TopP: new(0.9)}
		refusals := r.refuse("/v1/chat/completions", http.StatusBadRequest, `{"error":{"message":"`+message+`"}}`,
			func(q scripted.Request) bool { return regexp.MustCompile(refused).Match(q.Body) })
		if _, err := r.tell(request); err != nil || r.file("sum.go") != fixed || refusals.Load() != 1 {
			t.Errorf("%s: got %v after %d refusals", message, err, refusals.Load())
		}
	}
}

func TestRequestsThatAreRefusedTogetherAreAllSentAgain(t *testing.T) {
	r := newRig(t, done, done)
	r.cfg.Sampling.TopK, r.cfg.Notify = new(20), nil
	var refused, samples sync.WaitGroup
	refused.Add(2)
	r.refuse("/v1/chat/completions", http.StatusBadRequest, "Unknown parameter: 'top_k'.", func(q scripted.Request) bool {
		if !bytes.Contains(q.Body, []byte("top_k")) {
			return false
		}
		refused.Done()
		refused.Wait()
		return true
	})
	r.agent()
	for range 2 {
		samples.Go(func() {
			if _, err := agentloop.Sample(t.Context(), r.cfg, request, nil); err != nil {
				t.Error(err)
			}
		})
	}
	samples.Wait()
}

func TestLongReasoningDoesNotPushAResultOutOfASmallWindow(t *testing.T) {
	r := newRig(t)
	steps := reading(r, 4)
	for i := range steps {
		for n := 0; len(steps[i].Think) < 6000; n++ {
			steps[i].Think += fmt.Sprintf("%x ", sha256.Sum256([]byte{byte(n)}))
		}
	}
	r.server.Add(append(steps, fix, done)...)
	r.cfg.Window = 4096
	r.mustFix()
	for i, q := range r.server.Requests()[1:] {
		if last := q.Messages[len(q.Messages)-1]; last.Role != "tool" {
			t.Errorf("request %d has no result, and ends: %.200s", i+2, last.Content)
		}
	}
}

// maskSealed is a redactor that takes signatures for keys.
var maskSealed = strings.NewReplacer(sealed, "[redacted]", "hunter2", "[redacted]").Replace

func TestOpenRoutersDetailsComeBackThroughTheRecord(t *testing.T) {
	thinking := func(call call, pieces ...string) step {
		s := step{Think: strings.Join(pieces, ""), ThinkField: "reasoning", Call: call}
		for _, piece := range pieces {
			s.Details = append(s.Details, json.RawMessage(`{"type":"reasoning.text","text":"`+piece+`","index":0}`))
		}
		s.Details = append(s.Details, json.RawMessage(`{"type":"reasoning.text","signature":"`+sealed+`","index":0}`),
			json.RawMessage(`{"type":"reasoning.encrypted","data":"`+sealed+`"}`))
		return s
	}
	r := newRig(t, thinking(read.Call, "Is a ", "< b?"), thinking(scripted.Use("ask_user", `{"question":"Go on?"}`).Call, "The key is hun", "ter2."), fix, done)
	r.cfg.Redact = maskSealed
	_, err := r.tell(request)
	testkit.Must(t, err)
	r.cfg.Model = nil
	r.checkFixed(r.tell("Yes."))

	const encrypted = `{"data":"` + sealed + `","type":"reasoning.encrypted"}`
	last := r.lastRequest()
	if got := string(last.Messages[2].ReasoningDetails); got != `[{"index":0,"signature":"`+sealed+`","text":"Is a < b?","type":"reasoning.text"},`+encrypted+`]` {
		t.Errorf("sent back %s", got)
	}
	if got := string(last.Messages[4].ReasoningDetails); got != "["+encrypted+"]" || bytes.Contains(toJSON(r.events), []byte("hunter2")) {
		t.Errorf("of reasoning with a secret in it, sent back %s and recorded %s", got, toJSON(r.events))
	}
	if bytes.Contains(last.Body, []byte(`"reasoning":`)) {
		t.Error("the reasoning was sent without its signature too")
	}
}

func TestASampleHasNoSecretInItsEcho(t *testing.T) {
	const kept = `{"data":"` + sealed + `","type":"reasoning.encrypted"}`
	details := []json.RawMessage{
		json.RawMessage(`{"type":"reasoning.text","text":"The key is hunter2."}`),
		json.RawMessage(`{"type":"reasoning.plan","steps":["Log in with hunter2."]}`),
		json.RawMessage(kept),
	}
	for want, s := range map[string]step{`{"details":[` + kept + `]}`: {Details: details, Call: fix.Call}, "": {Details: details, Say: "Hello."}} {
		r := newRig(t, s)
		r.cfg.Redact = maskSealed
		if reply, err := r.sample(nil); err != nil || string(reply.Echo) != want {
			t.Errorf("got %s (%v), want %s", reply.Echo, err, want)
		}
	}
}

func TestEncryptedReasoningIsNotTakenForASecret(t *testing.T) {
	r := responsesRig(t, step{Sealed: sealed, Call: fix.Call}, done)
	r.cfg.Redact = maskSealed
	r.mustFix()
}

func TestAHostedModelIsNotCompactedAsASmallOne(t *testing.T) {
	r := rigWith(t, scripted.Options{Models: []string{"gemini-flash-latest"}})
	r.server.Add(append(reading(r, 60), fix, done)...)
	r.mustFix()
	if n := len(r.only(agentloop.KindCompaction)); n > 0 || largestRequest(r) < 32768 || r.cfg.ContextWindow() != 1_048_576 {
		t.Errorf("%d compactions in a window of %d, with requests of up to %d tokens", n, r.cfg.ContextWindow(), largestRequest(r))
	}
	if r.cfg.Window = 2_000_000; r.cfg.ContextWindow() != r.cfg.Window {
		t.Errorf("a window that is set gave way to %d", r.cfg.ContextWindow())
	}
}

func TestLMStudioTellsItsWindowOnceTheModelIsLoaded(t *testing.T) {
	r := newRig(t, fix, done)
	r.serve("/v1/models", `{"data":[{"id":"gemma","owned_by":"organization_owner"}]}`)
	r.routes.HandleFunc("/api/v1/models", func(w http.ResponseWriter, _ *http.Request) {
		loaded := strings.Repeat(`{"id":"gemma","config":{"context_length":8192}}`, min(1, len(r.server.Requests())))
		_, _ = io.WriteString(w, `{"models":[{"key":"gemma","max_context_length":262144,"loaded_instances":[`+loaded+`]}]}`)
	})
	if r.mustFix(); r.cfg.ContextWindow() != 8192 {
		t.Errorf("the window is %d", r.cfg.ContextWindow())
	}
	_, err := agentloop.Connect(t.Context(), agentloop.Endpoint{BaseURL: r.url, Model: "scripted"})
	wantError(t, err, agentloop.ErrModel, `has no model "scripted"; name one of: gemma`)
}

func TestAnEmptyBalanceIsWaitedFor(t *testing.T) {
	t.Parallel()
	const low = `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low to access the Anthropic API."}}`
	for name, empty := range map[string]step{
		"deepseek":           failure(402, `{"error":{"message":"Insufficient Balance"}}`),
		"openrouter":         failure(402, `{"error":{"code":402,"message":"This request requires more credits, or fewer max_tokens."}}`),
		"anthropic":          failure(400, low),
		"passed on":          failure(400, viaOpenRouter(low)),
		"openai":             failure(429, `{"error":{"message":"You exceeded your current quota.","code":"insufficient_quota"}}`),
		"wrapped":            failure(400, `{"error":{"message":`+string(toJSON("litellm.BadRequestError: AnthropicException - "+low))+`}}`),
		"a spending limit":   failure(400, `{"error":{"message":"You have reached your specified workspace API usage limits."}}`),
		"a key's limit":      failure(403, `{"error":{"code":403,"message":"Key limit exceeded (total limit)"}}`),
		"a gateway's budget": failure(400, `{"error":{"message":"Budget has been exceeded! Current cost: 26.075, Max budget: 0.25"}}`),
		"gemini":             failure(429, `[{"error":{"message":"Your prepayment credits are depleted.","status":"RESOURCE_EXHAUSTED"}}]`),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, empty, fix, done)
			r.mustFix()
			wantIn(t, strings.Join(r.news, "\n"), "waiting for the model", "has no credit left")

			r.server.Add(forever(empty)...)
			r.cfg.MaxOutage = time.Millisecond
			_, err := r.tell("More.")
			if cause, ok := errors.AsType[*agentloop.UnavailableError](err); !ok || cause.Faulty || !strings.Contains(cause.Cause, "no credit") {
				t.Errorf("got %v", err)
			}
		})
	}
}
