package chat

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
)

// maxBody bounds a response that is read whole.
const maxBody = 32 << 20

// Reply is what the model sent. The arguments of its calls may be any text.
type Reply struct {
	Text, Reasoning string
	// ReasoningField is the name under which the reasoning came.
	ReasoningField string
	Calls          []ToolCall
	CutOff         bool
	// InputTokens and OutputTokens are 0 if the server did not count them.
	InputTokens, OutputTokens int
	// Work is how long the model worked, as opposed to keeping the request waiting.
	Work time.Duration
}

// Delta is a piece of a Reply.
type Delta struct{ Text, Reasoning, Args string }

// chunk is an event of a stream, or a whole unstreamed response.
type chunk struct {
	Error   json.RawMessage
	Object  string
	Choices []struct {
		Delta, Message part
		Finish         string `json:"finish_reason"`
	}
	Usage struct {
		Input  int `json:"prompt_tokens"`
		Output int `json:"completion_tokens"`
	}
	Timings struct {
		Prompt float64 `json:"prompt_ms"`
	}
}

type part struct {
	Content, Reasoning, Refusal text
	ReasoningContent            text       `json:"reasoning_content"`
	ToolCalls                   []callPart `json:"tool_calls"`
}

type callPart struct {
	Index    *int
	ID       text
	Function struct {
		Name      string
		Arguments json.RawMessage
	}
	Extra json.RawMessage `json:"extra_content"`
}

// text is a string, or a list of parts that hold strings. Anything else is empty.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	var parts []struct{ Text string }
	if json.Unmarshal(data, (*string)(t)) != nil && json.Unmarshal(data, &parts) == nil {
		for _, p := range parts {
			*t += text(p.Text)
		}
	}
	return nil
}

// read takes a response for what it is, whatever its content type says.
func (c *Client) read(ctx context.Context, body io.Reader, sent time.Time, watch func(Delta) bool) (Reply, error) {
	a := assembly{client: c, watch: watch}
	buffered := bufio.NewReader(body)
	first, err := skipSpace(buffered)
	switch {
	case err != nil:
		return Reply{}, c.readFailure(ctx, err)
	case first == '<':
		return Reply{}, &Error{Message: c.String() + " answered with a web page; check the base URL, which usually ends in /v1"}
	case first == '{' || first == '[':
		data, err := io.ReadAll(io.LimitReader(buffered, maxBody))
		if err != nil {
			return Reply{}, c.readFailure(ctx, err)
		}
		if err := a.add(data); err != nil {
			return Reply{}, err
		}
		if a.choices == 0 {
			return Reply{}, c.failure(0, nil, data)
		}
		reply := a.reply()
		reply.Work = time.Since(sent) // With no stream, work cannot be told from waiting.
		return reply, nil
	}
	return a.stream(ctx, buffered)
}

func skipSpace(r *bufio.Reader) (byte, error) {
	for {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n", rune(b)) {
			return b, r.UnreadByte()
		}
	}
}

// assembly puts a Reply together from chunks.
type assembly struct {
	client *Client
	watch  func(Delta) bool

	Reply
	text, reasoning strings.Builder
	calls           []*openCall
	choices         int
	finish          string
	stopped         bool
	began           time.Time
}

type openCall struct {
	ToolCall
	index *int
	args  []byte
}

func (a *assembly) stream(ctx context.Context, body io.Reader) (Reply, error) {
	// The decoder drops a last event that no blank line follows.
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(io.MultiReader(body, strings.NewReader("\n\n")))})
	done := false
	for !done && !a.stopped && events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if done = string(data) == "[DONE]"; done || len(data) == 0 {
			continue
		}
		if events.Event().Type == "error" {
			return Reply{}, a.client.failure(0, nil, data)
		}
		if err := a.add(data); err != nil {
			return Reply{}, err
		}
	}
	switch {
	case a.finish != "":
		a.client.learn(func(s *Server) { s.finishes = true })
	case a.stopped:
	case events.Err() != nil:
		return Reply{}, a.client.readFailure(ctx, events.Err())
	case !done || a.choices == 0 || a.client.Server().finishes && len(a.calls) == 0:
		// Whole calls can be told by their syntax, but half an answer reads like a whole one.
		return Reply{}, &Error{Kind: Faulty, Message: a.client.String() + " ended its reply without a finish reason"}
	}
	return a.reply(), nil
}

func (a *assembly) add(data []byte) error {
	var c chunk
	if json.Unmarshal(data, &c) != nil || len(c.Error) > 0 && string(c.Error) != "null" || c.Object == "error" {
		return a.client.failure(0, nil, data)
	}
	// Servers that count on every chunk send running totals.
	a.InputTokens, a.OutputTokens = max(a.InputTokens, c.Usage.Input), max(a.OutputTokens, c.Usage.Output)
	a.Work = max(a.Work, time.Duration(c.Timings.Prompt*float64(time.Millisecond)))
	if len(c.Choices) == 0 {
		return nil
	}
	choice := c.Choices[0]
	if choice.Finish == "error" {
		return a.client.failure(0, nil, []byte("the reply ended in an error"))
	}
	a.choices++
	a.finish = cmp.Or(a.finish, choice.Finish)
	a.addPart(choice.Delta, false)
	if a.began.IsZero() { // Some servers repeat the whole message on their last chunk.
		a.addPart(choice.Message, true)
	}
	return nil
}

func (a *assembly) addPart(p part, whole bool) {
	delta := Delta{Text: string(p.Content + p.Refusal), Reasoning: string(cmp.Or(p.ReasoningContent, p.Reasoning))}
	if p.ReasoningContent != "" {
		a.ReasoningField = "reasoning_content"
	} else if p.Reasoning != "" {
		a.ReasoningField = "reasoning"
	}
	a.text.WriteString(delta.Text)
	a.reasoning.WriteString(delta.Reasoning)
	for _, piece := range p.ToolCalls {
		var args string
		if json.Unmarshal(piece.Function.Arguments, &args) != nil {
			args = string(piece.Function.Arguments)
		}
		call := a.continued(piece, args)
		if call == nil || whole {
			call = &openCall{index: piece.Index}
			a.calls = append(a.calls, call)
		}
		call.ID, call.Function.Name = cmp.Or(call.ID, string(piece.ID)), cmp.Or(call.Function.Name, piece.Function.Name)
		call.args = append(call.args, args...)
		if len(piece.Extra) > 0 && string(piece.Extra) != "null" {
			call.Extra = piece.Extra
		}
		delta.Args += cmp.Or(args, piece.Function.Name)
	}
	if delta == (Delta{}) {
		return
	}
	if a.began.IsZero() {
		a.began = time.Now()
	}
	a.stopped = !a.watch(delta)
}

// continued returns the call that a piece goes on with, or nil if it starts
// one. No field settles that alone: servers leave out the index or the id, give
// every call the same one, or repeat the name on every piece.
func (a *assembly) continued(piece callPart, args string) *openCall {
	for i := len(a.calls) - 1; i >= 0; i-- {
		call := a.calls[i]
		if piece.Index != nil && call.index != nil && *piece.Index != *call.index {
			continue
		}
		name, id := piece.Function.Name, string(piece.ID)
		switch {
		case name == "" && piece.Index == nil && id != "" && id != call.ID && i > 0:
			continue
		case name == "" || call.Function.Name == "":
			return call
		case name != call.Function.Name, id != "" && call.ID != "" && id != call.ID:
			return nil
		case json.Valid(call.args) && (args != "" || piece.Index == nil):
			return nil
		}
		return call
	}
	return nil
}

func (a *assembly) reply() Reply {
	reply := a.Reply
	reply.Text, reply.Reasoning = a.text.String(), a.reasoning.String()
	reply.CutOff = a.stopped || a.finish == "length" || a.finish == "content_filter" || a.finish == "abort"
	if !a.began.IsZero() {
		reply.Work += time.Since(a.began)
	}
	for _, call := range a.calls {
		call.Function.Arguments = string(call.args)
		reply.Calls = append(reply.Calls, call.ToolCall)
	}
	return reply
}
