package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// rewrite is another way to write a request, for a server that refuses the usual one.
type rewrite struct {
	// refusal matches what such a server says.
	refusal func() *regexp.Regexp
	// field is set if refusal only names a field, so that the server must also call it unsupported.
	field bool
	news  string
	apply func(*Request)
}

// without is the rewrite that leaves out a field.
func without(name string, apply func(*Request)) *rewrite {
	pattern := strings.ReplaceAll(name, "_", "[_.]") // The Responses API has reasoning.effort.
	return &rewrite{lazy.Regexp(pattern), true, "the model server refuses " + name + ", so it is left out", apply}
}

// inReplies applies a change to each earlier reply of a request.
func inReplies(change func(*Message)) func(*Request) {
	return func(r *Request) {
		r.Messages = slices.Clone(r.Messages)
		for i := range r.Messages {
			if r.Messages[i].Role == "assistant" {
				change(&r.Messages[i])
			}
		}
	}
}

var completionCap = &rewrite{
	lazy.Regexp(`max_tokens`), true, "the model server takes max_completion_tokens in place of max_tokens",
	func(r *Request) { r.MaxTokens, r.MaxCompletionTokens = nil, r.outputLimit() },
}

// rewrites are tried in this order.
var rewrites = []*rewrite{
	completionCap,
	{
		lazy.Regexp(`set reasoning_effort to .none`), false, "the model takes tools on chat completions only if it does not reason, so reasoning_effort is none",
		func(r *Request) { r.ReasoningEffort = "none" },
	},
	{
		lazy.Regexp(`(?i)reasoning_content.{0,40}(?:passed back|is missing)|missing .?reasoning_content`), false,
		"the model server wants reasoning with every earlier reply, so all of it is sent back",
		// Some servers take an empty one for none.
		inReplies(func(m *Message) { m.ReasoningContent = cmp.Or(m.Thought, " ") }),
	},
	{
		lazy.Regexp(`missing a thought_signature`), false, "the model server wants every call signed, so those that it did not sign are marked as such",
		inReplies(func(m *Message) {
			if len(m.ToolCalls) > 0 && m.ToolCalls[0].Extra == nil { // Gemini signs only a reply's first call.
				m.ToolCalls = slices.Clone(m.ToolCalls)
				m.ToolCalls[0].Extra = json.RawMessage(`{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
			}
		}),
	},
	{
		lazy.Regexp(`(?i)encrypted content is not supported|["']include["']`), true, "the model has no encrypted reasoning, so none is asked for",
		func(r *Request) { r.unsealed = true },
	},
	{
		lazy.Regexp(`must be verified to stream`), false, "the account may not stream this model, so each reply comes whole",
		func(r *Request) { r.Stream, r.StreamOptions = false, nil },
	},
	{
		lazy.Regexp(`text content blocks must be non-empty`), false, "the model server refuses empty text beside a call, so none is sent",
		func(r *Request) { r.nullContent = true },
	},
	without("stream_options", func(r *Request) { r.StreamOptions = nil }),
	without("top_k", func(r *Request) { r.TopK = nil }),
	without("chat_template_kwargs", func(r *Request) { r.Template = TemplateOptions{} }),
	without("parallel_tool_calls", func(r *Request) { r.ParallelToolCalls = nil }),
	without("reasoning_effort", func(r *Request) { r.ReasoningEffort = "" }),
	without("top_p", func(r *Request) { r.TopP = nil }),
	without("temperature", func(r *Request) { r.Temperature = nil }),
	{
		lazy.Regexp(`\breasoning(?:_content)?\b`), true, "the model server refuses earlier reasoning, so it is left out",
		inReplies(func(m *Message) { m.ReasoningContent, m.Reasoning = "", "" }),
	},
}

// fit completes a request, and writes it as the server has asked so far.
func (s Server) fit(request Request) Request {
	request.Model, request.Stream, request.StreamOptions = s.Model, true, json.RawMessage(`{"include_usage":true}`)
	if len(request.Tools) == 0 {
		request.ParallelToolCalls = nil
	}
	if len(s.stale) > 0 {
		inEchoes(&request, func(echo *json.RawMessage) {
			if slices.Contains(s.stale, string(*echo)) {
				*echo = nil
			}
		})
	}
	for _, r := range s.rewrites {
		r.apply(&request)
	}
	return request
}

// inEchoes visits all that a server attached to the earlier replies of a request, and to their calls.
func inEchoes(r *Request, visit func(*json.RawMessage)) {
	inReplies(func(m *Message) {
		visit(&m.Echo)
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for i := range m.ToolCalls {
			visit(&m.ToolCalls[i].Extra)
		}
	})(r)
}

var (
	noTools     = lazy.Regexp(`(?i)(?:not|n't) support (?:tool|function)|(?:tools?|tool use|(?:tool|function) calling) (?:is |are )?not (?:supported|enabled)|enable-auto-tool-choice|requires --jinja|no endpoints found that support tool`)
	noSystem    = lazy.Regexp(`(?i)system (?:role|messages?) (?:is |are )?not supported|developer instruction is not enabled`)
	unsupported = lazy.Regexp(`(?i)unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed|is deprecated|cannot both be`)
	// staleEcho is how a server refuses what another account or model sealed.
	staleEcho = lazy.Regexp(`(?i)encrypted content.*could not be|invalid .?signature|(?:corrupted|invalid) thought.signature|signature is not valid|reasoning_details|extra_content|item.{0,12}'rs_`)
	// location is where a validation error of a FastAPI server names the field.
	location = lazy.Regexp(`"loc"\s*:\s*\[[^\]]*\]`)
)

// adapt marks e as Adapted if it refuses a part of the request that can be
// written another way. Each change is made once, so retrying on it ends.
// then is what was known when the request was sent: another may have taught the same since.
func (c *Client) adapt(e *Error, then Server, sent Request) {
	// Some servers quote the request in their error, so only the message may name a field.
	said := e.said + strings.Join(location().FindAllString(e.body, -1), " ")
	fieldError := (e.status == http.StatusBadRequest || e.status == http.StatusUnprocessableEntity) && unsupported().MatchString(said)
	var echoes []string
	inEchoes(&sent, func(echo *json.RawMessage) {
		if *echo != nil && !slices.Contains(then.stale, string(*echo)) {
			echoes = append(echoes, string(*echo))
		}
	})
	var news string
	c.learn(func(s *Server) {
		switch {
		case len(sent.Tools) > 0 && noTools().MatchString(said):
			s.NoTools, news = true, "the model has no tool calling, so calls will be written as text"
		case len(sent.Messages) > 0 && sent.Messages[0].Role == "system" && noSystem().MatchString(said):
			s.NoSystem, news = true, "the model takes no system message, so the prompt goes with the request"
		case len(echoes) > 0 && staleEcho().MatchString(said):
			s.stale, news = slices.Concat(s.stale, echoes), "the model server cannot read the reasoning so far, so the model goes on without it"
		default:
			if i := slices.IndexFunc(rewrites, func(r *rewrite) bool {
				return (fieldError || !r.field) && r.refusal().MatchString(said) && !slices.Contains(then.rewrites, r) && r.changes(sent, then.API)
			}); i >= 0 {
				s.rewrites, news = append(slices.Clip(s.rewrites), rewrites[i]), rewrites[i].news
			}
		}
	})
	if news != "" {
		e.Kind, e.Message = Adapted, news
	}
}

// changes reports whether the rewrite makes a difference to a request that has been sent.
func (r *rewrite) changes(sent Request, api API) bool {
	before, _ := sent.body(api)
	r.apply(&sent)
	after, _ := sent.body(api)
	return !bytes.Equal(before, after)
}
