package chat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Request is the body of a chat request. Unset fields are not sent.
type Request struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	Tools               []Tool          `json:"tools,omitempty"`
	Messages            []Message       `json:"messages"`
	Temperature         *float64        `json:"temperature,omitempty"`
	TopP                *float64        `json:"top_p,omitempty"`
	TopK                *int            `json:"top_k,omitempty"`
	MaxTokens           *int            `json:"max_tokens,omitempty"`
	MaxCompletionTokens *int            `json:"max_completion_tokens,omitempty"`
	ParallelToolCalls   *bool           `json:"parallel_tool_calls,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	Template            TemplateOptions `json:"chat_template_kwargs,omitzero"`
}

// TemplateOptions are passed to the model's chat template.
type TemplateOptions struct {
	EnableThinking *bool `json:"enable_thinking,omitempty"`
}

// Message is one message of a Request.
type Message struct {
	Role             string     `json:"role"`
	Content          string     `json:"content"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
	Reasoning        string     `json:"reasoning,omitempty"`
	ToolCalls        []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID       string     `json:"tool_call_id,omitempty"`
}

// Tool declares a function that the model may call.
type Tool struct {
	Type     string   `json:"type"`
	Function Function `json:"function"`
}

// ToolCall is a call that the model made.
type ToolCall struct {
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function Function        `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

// Function is the function of a Tool, with Parameters, or of a ToolCall, with Arguments.
type Function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

// optional clears each field that a request can do without.
var optional = []struct {
	name  string
	clear func(*Request)
}{
	{"stream_options", func(r *Request) { r.StreamOptions = nil }},
	{"top_k", func(r *Request) { r.TopK = nil }},
	{"chat_template_kwargs", func(r *Request) { r.Template = TemplateOptions{} }},
	{"parallel_tool_calls", func(r *Request) { r.ParallelToolCalls = nil }},
	{"reasoning_effort", func(r *Request) { r.ReasoningEffort = "" }},
	{"temperature", func(r *Request) { r.Temperature = nil }},
	{"top_p", func(r *Request) { r.TopP = nil }},
}

// Complete sends a request, once, and reads the reply. It passes each piece to
// watch; if that returns false, the reply ends there and counts as cut off.
func (c *Client) Complete(ctx context.Context, request Request, watch func(Delta) bool) (Reply, error) {
	server := c.Server()
	request.Model, request.Stream, request.StreamOptions = server.Model, true, json.RawMessage(`{"include_usage":true}`)
	if server.completionCap {
		request.MaxTokens, request.MaxCompletionTokens = nil, request.MaxTokens
	}
	if len(request.Tools) == 0 {
		request.ParallelToolCalls = nil
	}
	for _, field := range optional {
		if slices.Contains(server.refused, field.name) {
			field.clear(&request)
		}
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(request); err != nil {
		return Reply{}, fmt.Errorf("write the request: %w", err)
	}
	sent := time.Now()
	response, err := c.send(ctx, c.base.JoinPath("chat", "completions"), body.Bytes())
	if e, ok := errors.AsType[*Error](err); ok && (e.Kind == Refused || e.Kind == Faulty) {
		c.adapt(e, request, body.String())
	}
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply, err := c.read(ctx, response.Body, sent, watch)
	if err == nil && server.Ollama && server.Window == 0 {
		c.askOllama(ctx)
	}
	return reply, err
}

var (
	noTools     = regexp.MustCompile(`(?i)(?:not|n't) support (?:tool|function)|(?:tools?|tool use|(?:tool|function) calling) (?:is |are )?not (?:supported|enabled)|enable-auto-tool-choice|requires --jinja|no endpoints found that support tool`)
	noSystem    = regexp.MustCompile(`(?i)system (?:role|messages?) (?:is |are )?not supported|developer instruction is not enabled`)
	unsupported = regexp.MustCompile(`(?i)unsupported|not support|unknown|unrecogni[sz]ed|not permitted|not allowed`)
)

// adapt marks e as Adapted if it refuses a part of the request that can be
// written another way. Each change is made once, so retrying on it ends.
func (c *Client) adapt(e *Error, sent Request, body string) {
	var change string
	// Some servers quote the request in their error, so only the message may name a field.
	said := messageIn([]byte(e.body))
	if strings.Contains(e.body, `"loc"`) {
		said += strings.Join(location.FindAllString(e.body, -1), " ")
	}
	fieldError := (e.status == http.StatusBadRequest || e.status == http.StatusUnprocessableEntity) && unsupported.MatchString(said)
	c.learn(func(s *Server) {
		switch {
		case len(sent.Tools) > 0 && noTools.MatchString(said):
			s.NoTools, change = true, "the model has no tool calling, so calls will be written as text"
		case sent.Messages[0].Role == "system" && noSystem.MatchString(said):
			s.NoSystem, change = true, "the model takes no system message, so the prompt goes with the request"
		case fieldError && sent.MaxTokens != nil && strings.Contains(said, "max_tokens"):
			s.completionCap, change = true, "the model server takes max_completion_tokens in place of max_tokens"
		case fieldError:
			for _, field := range optional {
				if strings.Contains(said, field.name) && strings.Contains(body, `"`+field.name+`":`) && !slices.Contains(s.refused, field.name) {
					s.refused, change = append(slices.Clip(s.refused), field.name), "the model server refuses "+field.name+", so it is left out"
					break
				}
			}
		}
	})
	if change != "" {
		e.Kind, e.Message = Adapted, change
	}
}

// location is where a validation error of a FastAPI server names the field.
var location = regexp.MustCompile(`"loc"\s*:\s*\[[^\]]*\]`)
