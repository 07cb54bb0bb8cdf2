package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/tools"
)

// The task needs one call, and then its result, which no model could guess.
const (
	task     = "Read the file flower.txt with the read_file tool, and tell me the word that is in it."
	taskFile = "flower.txt"
	taskWord = "marigold"
)

// smallWindow leaves no room for a few files beside the prompt.
const smallWindow = 16384

func (d *doctor) models(ctx context.Context, report func(...Finding)) {
	names := slices.Sorted(maps.Keys(d.settings.Models))
	if len(names) == 0 {
		report(note("model", "there is none, so only jobs with --run can succeed",
			"Set OPENAI_BASE_URL, such as to http://127.0.0.1:8080/v1, with MM_MODEL if the server has several and OPENAI_API_KEY if it needs a key."))
		return
	}
	// One at a time, since they may share a server that holds only one.
	for _, name := range names {
		check := "model " + name
		report(d.within(ctx, slow, check, func(ctx context.Context) []Finding { return d.model(ctx, check, d.settings.Models[name]) })...)
	}
	if _, err := d.settings.Model("", "", false); err != nil {
		report(note("model", "a job that names no model fails: "+err.Error(), "Set defaultModel in the worker's settings to one of: "+strings.Join(names, ", ")))
	}
}

func (d *doctor) model(ctx context.Context, check string, model config.Model) []Finding {
	usual, err := config.Resolve("")
	if err != nil {
		return one(broken(check, err.Error(), "Install mm again: its built-in profile is damaged."))
	}
	serverFix := "See that the model's server is up and has the model loaded, and check its address, the model's name and the key in " +
		cmp.Or(model.KeyEnv, "the variable that keyEnv names") + "."
	if model.DefaultURL {
		serverFix = "Check the key in " + model.KeyEnv + " and the model's name. If they are for another server, set OPENAI_BASE_URL to its address."
	}
	client, err := agentloop.Connect(ctx, setup.Endpoint(d.settings, model, usual.Model))
	if err != nil {
		return one(broken(check, err.Error(), serverFix))
	}
	native, err := d.try(ctx, client, usual.Sampling, false)
	asText := native
	if err == nil && !native.called {
		asText, err = d.try(ctx, client, usual.Sampling, true)
	}
	if errors.Is(err, agentloop.ErrNoCredit) {
		return one(broken(check, err.Error(), "Add credit to the account, or use another's key. Until then, jobs wait for up to their maxWait."))
	}
	if err != nil {
		return one(broken(check, err.Error(), serverFix))
	}
	window := client.Window()
	if model.Window > 0 {
		window = min(cmp.Or(window, model.Window), model.Window)
	}
	findings := one(judgeCalls(check, client.Name(), native, asText))
	if client.API() == "responses" {
		findings[0].Detail += ", through the Responses API"
	}
	if window == 0 {
		assumed := agentloop.Config{Model: client}.ContextWindow()
		findings[0].Detail += fmt.Sprintf("; the server does not report its window, so jobs assume %d tokens (set window to change that)", assumed)
		return findings
	}
	findings[0].Detail += fmt.Sprintf("; its window is %d tokens", window)
	if window < smallWindow {
		findings = append(findings, note(check, fmt.Sprintf("a window of %d tokens is too small for most jobs", window),
			"Give it 32768 or more: --ctx-size for llama.cpp, OLLAMA_CONTEXT_LENGTH for Ollama, --max-model-len for vLLM; and raise the model's window in the settings, if it is set."))
	}
	return findings
}

func judgeCalls(check, name string, native, asText attempt) Finding {
	const parser = "Start the server with its tool parser: --jinja for llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM."
	const textCalls = " Or give jobs --profile mini, or toolCalls: text."
	switch {
	case !asText.called:
		return broken(check, fmt.Sprintf("%s answers in prose (%q) and makes no usable call, natively or as text", name, native.answer),
			"Use a model that was trained to call tools. "+parser)
	case !native.called:
		return note(check, fmt.Sprintf("%s answers in prose (%q), and calls a tool only when shown how to write that as text, in %s", name, native.answer, asText.took),
			parser+textCalls)
	case !native.native:
		return note(check, fmt.Sprintf("%s writes its calls as text, which mm can read, though less reliably; it took %s", name, native.took), parser+textCalls)
	case !native.heeded:
		return note(check, fmt.Sprintf("%s called a tool natively, but its answer (%q) ignores the result; it took %s", name, native.answer, native.took),
			"See that the server's chat template shows tool results, or use a larger model. mm-worker eval measures it.")
	}
	return fine(check, "%s called a tool natively and used the result, in %s", name, native.took)
}

// attempt is what a model made of the task. It stands between the agent and the
// client, since only there can a native call be told from one that the agent found in text.
type attempt struct {
	agentloop.Model
	lastNative bool // the last reply came with calls
	unpaid     error

	called, native, heeded bool
	answer                 string
	took                   time.Duration
}

func (a *attempt) Complete(ctx context.Context, request agentloop.Request) (agentloop.Event, error) {
	reply, err := a.Model.Complete(ctx, request)
	if errors.Is(err, agentloop.ErrNoCredit) {
		a.unpaid = err
		return reply, errors.New(err.Error()) // The agent would wait for credit.
	}
	if a.lastNative = len(reply.Calls) > 0; err == nil {
		a.answer = reply.Text
	}
	return reply, err
}

func (a *attempt) readFile(_ context.Context, raw json.RawMessage) (string, error) {
	var args struct{ Path string }
	if json.Unmarshal(raw, &args) != nil || !strings.HasSuffix(args.Path, taskFile) {
		return "", errors.New("path must be " + taskFile)
	}
	a.called, a.native = true, a.native || a.lastNative
	return taskWord, nil
}

// try gives the model the task. Its error is the server's: a model that fails the task is none.
func (d *doctor) try(ctx context.Context, client *agentloop.Client, sampling agentloop.Sampling, textCalls bool) (attempt, error) {
	a, began, news := attempt{Model: client}, time.Now(), "the model sent no whole reply"
	agent, err := agentloop.New(agentloop.Config{
		Model: &a, System: "You are a coding agent. Use the tools to look at files.", Sampling: sampling, TextCalls: textCalls, MaxTurns: 4,
		Notify: func(text string) { news = text },
		Tools: []tools.Tool{{
			Name: "read_file", Description: "Read a file.", Run: a.readFile,
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`),
		}},
	}, nil)
	if err == nil {
		err = agent.Tell(ctx, task)
	}
	if err == nil {
		_, err = agent.Run(ctx)
	}
	a.heeded = strings.Contains(strings.ToLower(a.answer), taskWord)
	a.answer, a.took = safetext.Line(d.redact(a.answer), 80), time.Since(began).Round(100*time.Millisecond)
	switch {
	case a.unpaid != nil:
		return a, a.unpaid
	case err != nil && ctx.Err() != nil:
		return a, errors.New(news)
	case errors.Is(err, agentloop.ErrBudget), errors.Is(err, agentloop.ErrLoop):
		return a, nil
	}
	return a, err
}
