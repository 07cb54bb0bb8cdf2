package agentloop_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

func key(value string) func() (string, error) { return func() (string, error) { return value, nil } }

func TestConnectFindsTheModel(t *testing.T) {
	const two = `{"data":[{"id":"a"},{"id":"b","max_model_len":4096}]}`
	for name, c := range map[string]struct {
		models, props, wanted, prefer, want string
		window                              int
	}{
		"the only one":     {models: `{"data":[{"id":"a"}]}`, prefer: "b", want: "a"},
		"the preferred":    {models: two, prefer: "b", want: "b", window: 4096},
		"the named":        {models: two, wanted: " a ", prefer: "b", want: "a"},
		"gemini's prefix":  {models: `{"data":[{"id":"models/flash"},{"id":"models/pro"}]}`, wanted: "flash", want: "flash"},
		"ollama's tag":     {models: `{"data":[{"id":"Qwen3:latest"}]}`, wanted: "qwen3", want: "Qwen3:latest"},
		"no list":          {models: "<html>", wanted: "a", want: "a"},
		"llama.cpp's file": {models: `{"data":[{"id":"q.gguf","owned_by":"llamacpp","meta":{"n_ctx_train":262144}}]}`, props: `{"default_generation_settings":{"n_ctx":8192}}`, wanted: "qwen", want: "q.gguf", window: 8192},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.serve("/v1/models", c.models)
			r.serve("/props", c.props)
			for _, url := range []string{r.url, " " + r.url + "/ \r\n", r.url + "/chat/completions"} {
				client, err := agentloop.Connect(t.Context(), agentloop.Endpoint{BaseURL: url, Model: c.wanted, Prefer: c.prefer})
				testkit.Must(t, err)
				if client.Name() != c.want || client.Window() != c.window || len(r.server.Requests()) > 0 {
					t.Errorf("%q: got %q with a window of %d", url, client.Name(), client.Window())
				}
			}
		})
	}
}

func TestConnectNamesTheMend(t *testing.T) {
	r := rigWith(t, scripted.Options{Models: []string{"a", "b"}, Key: "right"})
	r.routes.HandleFunc("/gemini/models", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `[{"error":{"message":"API key not valid."}}]`, http.StatusBadRequest)
	})
	root := strings.TrimSuffix(r.url, "/v1")
	closed := httptest.NewServer(nil)
	closed.Close()
	for _, c := range []struct {
		endpoint agentloop.Endpoint
		words    string
	}{
		{agentloop.Endpoint{}, "write it like http://"},
		{agentloop.Endpoint{BaseURL: strings.TrimPrefix(r.url, "http://")}, "write it like http://"},
		{agentloop.Endpoint{BaseURL: root, Key: key("right")}, "lacks /v1; use " + r.url},
		{agentloop.Endpoint{BaseURL: strings.Replace(r.url, "http:", "https:", 1)}, "start the base URL with http://"},
		{agentloop.Endpoint{BaseURL: strings.Replace(closed.URL, "//", "//pat:hunter2@", 1)}, closed.URL + " refused the connection; start it"},
		{agentloop.Endpoint{BaseURL: r.url, Key: key("wrong")}, "refused the API key"},
		{agentloop.Endpoint{BaseURL: root + "/gemini"}, "refused the API key"},
		{agentloop.Endpoint{BaseURL: r.url, Key: func() (string, error) { return "", errors.New("no such file") }}, "no such file"},
		{agentloop.Endpoint{BaseURL: r.url, Key: key("right\r\n")}, "has several models; name one of: a, b"},
		{agentloop.Endpoint{BaseURL: r.url, Key: key("right"), Model: "c"}, "has no model \"c\" (The model `c` does not exist.); name one of: a, b"},
		{agentloop.Endpoint{BaseURL: r.url, Key: key("wrong"), Model: "a"}, "refused the API key"},
		{agentloop.Endpoint{BaseURL: r.url, API: "messages"}, "make it chat or responses"},
		{agentloop.Endpoint{BaseURL: root + "/other/v1", Key: key("right")}, "lists no model"},
	} {
		_, err := agentloop.Connect(t.Context(), c.endpoint)
		wantError(t, err, agentloop.ErrModel, c.words)
	}
}

func TestTheKeyStaysWithItsEndpoint(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	r := newRig(t, fix, done, read, done)
	r.routes.Handle("/away/", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	r.routes.Handle("/moved/chat/completions", http.RedirectHandler("/v1/chat/completions", http.StatusTemporaryRedirect))
	root := strings.TrimSuffix(r.url, "/v1")

	_, err := agentloop.Connect(t.Context(), agentloop.Endpoint{BaseURL: root + "/away", Key: key("made-up")})
	wantError(t, err, agentloop.ErrModel, "redirects to "+other.URL)
	if reached.Load() {
		t.Error("the redirect to another port was followed")
	}
	if r.mustFix(); r.lastRequest().Key != "" {
		t.Errorf("sent the key %q", r.lastRequest().Key)
	}
	rotated := func() (string, error) { return fmt.Sprint("key-", len(r.server.Requests())), nil }
	r.cfg.Model, err = agentloop.Connect(t.Context(), agentloop.Endpoint{BaseURL: root + "/moved", Model: "m", Key: rotated})
	testkit.Must(t, err)
	if r.mustFix(); r.lastRequest().Key != "key-3" {
		t.Errorf("sent the key %q", r.lastRequest().Key)
	}
}

func fields(t *testing.T, request scripted.Request) string {
	var body map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal(request.Body, &body))
	return strings.Join(slices.Sorted(maps.Keys(body)), " ")
}

func TestOnlyWhatWasAskedForIsSent(t *testing.T) {
	r := newRig(t, fix, done, done)
	r.mustFix()
	if got := fields(t, r.lastRequest()); got != "messages model stream stream_options tools" {
		t.Errorf("sent %s", got)
	}
	r.cfg.Sampling = agentloop.Sampling{
		Temperature: new(0.0), TopP: new(0.95), TopK: new(64), MaxTokens: new(900),
		ParallelToolCalls: new(false), EnableThinking: new(false), ReasoningEffort: "medium",
	}
	r.mustFix()
	wantIn(t, string(r.lastRequest().Body), `"temperature":0,`, `"top_p":0.95`, `"top_k":64`, `"max_tokens":900`,
		`"parallel_tool_calls":false`, `"reasoning_effort":"medium"`, `"chat_template_kwargs":{"enable_thinking":false}`)
}

func TestRefusedFieldsAreWrittenAnotherWay(t *testing.T) {
	r := newRig(t,
		failure(400, `{"error":{"message":"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}}`),
		failure(400, `[{"error":{"message":"Invalid JSON payload received. Unknown name \"top_k\""}}]`),
		failure(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`),
		failure(500, `{"error":{"message":"System role not supported"}}`),
		fix, done)
	r.cfg.Sampling = agentloop.Sampling{TopK: new(64), TopP: new(0.9), MaxTokens: new(900)}
	r.mustFix()
	if got := fields(t, r.lastRequest()); got != "max_completion_tokens messages model stream tools top_p" || len(r.news) != 4 {
		t.Errorf("sent %s, and told the user %q", got, r.news)
	}
	wantIn(t, r.lastRequest().Messages[0].Content, "You fix code.", request)
}

func TestTimeoutHoldsAgainstAModelThatFallsSilent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		responses bool
		step      step
		stall     time.Duration
	}{
		"after a word":        {false, step{Say: "I", Hang: true}, time.Hour},
		"in a call":           {false, step{Call: fix.Call, Hang: true}, time.Hour},
		"at every try":        {false, step{Say: "I", Hang: true}, 200 * time.Millisecond},
		"in hidden reasoning": {true, step{Sealed: sealed, Think: " ", Hang: true}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rigWith(t, scripted.Options{Responses: c.responses}, forever(c.step)...)
			r.cfg.Timeout = time.Second
			agentloop.SetStall(&r.cfg, c.stall)
			_, err := r.tell(request)
			wantError(t, err, agentloop.ErrBudget, "time (1s)")
			// The time is on record, so resuming brings none back.
			asked := len(r.server.Requests())
			_, err = r.agent().Run(t.Context())
			wantError(t, err, agentloop.ErrBudget, "time (1s)")
			if len(r.server.Requests()) != asked || r.file("sum.go") != broken {
				t.Errorf("the agent went on, and left:\n%s", r.file("sum.go"))
			}
		})
	}
}

func TestAReplyThatStallsIsAskedForAgainAtTheCostOfItsTime(t *testing.T) {
	t.Parallel()
	r := newRig(t, step{Say: "I", Hang: true}, fix, done)
	agentloop.SetStall(&r.cfg, 2*time.Second)
	r.mustFix()
	if took := r.only(agentloop.KindReply)[0].Seconds; took < 2 {
		t.Errorf("the reply took %v s", took)
	}
}

func TestWaitingSpendsNoActiveTime(t *testing.T) {
	t.Parallel()
	for name, trouble := range map[string]script{
		"loading":          {{Status: 503, Times: 4}},
		"rate-limited":     {{Status: 429, RetryAfter: "3"}},
		"behind a gateway": {{Status: 502, Body: toJSON("<html>Bad gateway</html>"), Times: 4}},
		"silent":           {{Hang: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, append(trouble, fix, done)...)
			r.cfg.Timeout = 2500 * time.Millisecond
			agentloop.SetStall(&r.cfg, 3*time.Second)
			r.mustFix()
			if waited := r.only(agentloop.KindReply)[0].Waited; waited <= r.cfg.Timeout.Seconds() || len(r.news) != 1 {
				t.Errorf("waited %v s, and told the user %q", waited, r.news)
			}
		})
	}
}

func TestAServerThatIsLoadingAtFirstIsNoWrongAddress(t *testing.T) {
	t.Parallel()
	r := newRig(t, fix, done)
	var asked atomic.Int32
	r.routes.HandleFunc("/v1/models", func(w http.ResponseWriter, request *http.Request) {
		if asked.Add(1) <= 2 {
			http.Error(w, `{"error":{"code":503,"message":"Loading model","type":"unavailable_error"}}`, http.StatusServiceUnavailable)
			return
		}
		r.server.ServeHTTP(w, request)
	})
	if r.mustFix(); r.lastRequest().Model != "scripted" {
		t.Errorf("asked for the model %q", r.lastRequest().Model)
	}
}

// flaky closes connections unanswered while down is set, as a forwarded port does.
type flaky struct {
	net.Listener
	down *atomic.Bool
}

func (l flaky) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil && l.down.Load() {
		conn.Close()
	}
	return conn, err
}

func TestAServerThatGoesAwayIsWaitedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, fix, done)
	var down atomic.Bool
	server := httptest.NewUnstartedServer(r.server)
	server.Listener = flaky{server.Listener, &down}
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	defer server.Close()
	r.url = server.URL + "/v1"
	r.cfg.Notify = func(string) { down.Store(false) }
	r.agent()
	down.Store(true)
	r.mustFix()

	server.Close()
	r.cfg.MaxOutage = 300 * time.Millisecond
	_, err := r.tell("More.")
	wantError(t, err, agentloop.ErrModel, "gave up after waiting 300ms: the model server at "+r.url+" refused the connection")
}

func TestWaitingEndsAtMaxWaitAcrossResumes(t *testing.T) {
	t.Parallel()
	for _, trouble := range []step{{Status: 503, Repeat: true}, {Hang: true, Repeat: true}, {Status: 429, RetryAfter: "86400"}} {
		r := newRig(t, trouble)
		r.cfg.MaxWait = time.Hour
		r.events = []agentloop.Event{{Kind: agentloop.KindUser, Text: request}, {Kind: agentloop.KindReply, Text: "No.", Waited: 3599.7}}
		_, err := r.tell("Try again.")
		wantError(t, err, agentloop.ErrModel, "gave up after waiting 1h")
	}
}

func TestFailuresThatWillNotPassEndQuickly(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step     step
		requests int
		words    string
	}{
		"only 500":             {step{Status: 500}, 4, "500 Internal Server Error (tried 4 times)"},
		"an error as 200":      {failure(200, `{"error":"out of memory"}`), 4, "out of memory"},
		"a string":             {failure(400, `{"error":"bad\nthing"}`), 1, "400 bad thing"},
		"a list":               {failure(400, `[{"error":{"code":400,"message":"bad thing"}}]`), 1, "400 bad thing"},
		"a detail":             {failure(400, `{"detail":"bad thing"}`), 1, "400 bad thing"},
		"plain text":           {failure(404, "no route"), 1, "404 no route; check the model's name and the base URL"},
		"a web page":           {failure(200, "<html>"), 1, "web page"},
		"a revoked key":        {step{Status: 401}, 1, "refused the API key"},
		"a provider's cause":   {failure(400, viaOpenRouter(`{"error":{"message":"bad thing"}}`)), 1, "400 bad thing"},
		"words of the request": {failure(400, `{"error":{"message":"The second message of the conversation could not be validated: \"return insufficient funds\""}}`), 1, "could not be validated"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, forever(c.step)...)
			_, err := r.tell(request)
			wantError(t, err, agentloop.ErrModel, c.words)
			if got := len(r.server.Requests()); got != c.requests {
				t.Errorf("%d requests, want %d", got, c.requests)
			}
		})
	}
}

func TestOnlyLlamaCppIsAskedForOneCallAReply(t *testing.T) {
	for props, want := range map[string]bool{`{"default_generation_settings":{"n_ctx":32768}}`: true, `{}`: false} {
		r := newRig(t, fix, done)
		r.serve("/props", props)
		r.mustFix()
		if got := strings.Contains(string(r.lastRequest().Body), `"parallel_tool_calls":false`); got != want {
			t.Errorf("with the props %s: %v", props, got)
		}
	}
}
