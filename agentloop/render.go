package agentloop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/agentloop/internal/chat"
	"example.com/mm/agentloop/internal/textcall"
	"example.com/mm/internal/text/phrase"
)

// pinnedRequest is how much of the request is repeated in the system message
// for Ollama, which drops that message last.
const pinnedRequest = 1500

// What stands for an assistant message where a template needs one and the model wrote none.
const (
	noReply = "(no reply)"
	filler  = "(working)"
)

// dialogue is a list of messages that the strictest chat template takes: roles
// alternate, none is empty, and each call is followed at once by its result.
type dialogue struct {
	messages        []chat.Message
	textCalls, echo bool
}

// render writes a request for the server. More events only ever add messages,
// so that the server can reuse its work on the request before.
func render(r Request, server chat.Server) chat.Request {
	d := dialogue{textCalls: r.TextCalls || server.NoTools, echo: r.EchoReasoning}
	for _, s := range steps(r.Events) {
		d.addStep(s)
	}
	switch system := systemPrompt(r, d.textCalls, server.Ollama); {
	case system == "":
	case server.NoSystem && len(d.messages) > 0:
		d.messages[0].Content = phrase.Blocks(system, d.messages[0].Content)
	default:
		d.messages = slices.Insert(d.messages, 0, chat.Message{Role: "system", Content: system})
	}
	s := r.Sampling
	if server.LlamaCpp && s.ParallelToolCalls == nil && len(r.Tools) > 0 && !d.textCalls {
		// Left free, a small model edits files in the same breath as it asks to read them.
		s.ParallelToolCalls = new(false)
	}
	request := chat.Request{
		Messages: d.messages, Temperature: s.Temperature, TopP: s.TopP, TopK: s.TopK, MaxTokens: s.MaxTokens,
		ParallelToolCalls: s.ParallelToolCalls, ReasoningEffort: s.ReasoningEffort,
		Template: chat.TemplateOptions{EnableThinking: s.EnableThinking},
	}
	if !d.textCalls {
		for _, tool := range r.Tools {
			function := chat.Function{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
			request.Tools = append(request.Tools, chat.Tool{Type: "function", Function: function})
		}
	}
	return request
}

func systemPrompt(r Request, textCalls, pin bool) string {
	var prompt string
	if textCalls && len(r.Tools) > 0 {
		prompt = textcall.Instructions
		for _, tool := range r.Tools {
			prompt += fmt.Sprintf("\n- %s: %s %s", tool.Name, tool.Description, phrase.MapStrings(tool.Schema, nil))
		}
	}
	if i := lastIndex(r.Events, KindSystem); i >= 0 {
		prompt = phrase.Blocks(r.Events[i].Text, prompt)
	}
	if i := slices.IndexFunc(r.Events, func(e Event) bool { return e.Kind == KindUser }); pin && i >= 0 {
		prompt = phrase.Blocks(prompt, "The user's request:\n"+phrase.Clip(r.Events[i].Text, pinnedRequest))
	}
	return prompt
}

func (d *dialogue) addStep(s step) {
	if s.reply.Kind == KindReply {
		d.addReply(s.reply)
	}
	var results []int
	for _, call := range s.reply.Calls {
		var result Event
		if i := s.result(call); i >= 0 {
			result, results = s.after[i], append(results, i)
		}
		d.addResult(call, result)
	}
	for i, event := range s.after {
		switch {
		case slices.Contains(results, i):
		case event.Kind == KindCompaction, event.Kind == KindNudge && event.Flaw != "":
			d.extend(event.Text)
		case event.Kind == KindUser, event.Kind == KindNudge:
			// The message before may have been sent already, so it cannot be extended.
			if role := d.lastRole(); role == "user" || role == "tool" {
				d.messages = append(d.messages, chat.Message{Role: "assistant", Content: filler})
			}
			d.extend(event.Text)
		}
	}
}

func (d *dialogue) addReply(reply Event) {
	message := chat.Message{Role: "assistant", Content: reply.Text, Thought: reply.Reasoning, Echo: reply.Echo}
	for _, call := range reply.Calls {
		if d.textCalls {
			message.Content = strings.TrimLeft(message.Content+"\n"+textcall.Line(call.Name, call.Args, call.Reason), "\n")
			continue
		}
		function := chat.Function{Name: call.Name, Arguments: string(call.Args)}
		message.ToolCalls = append(message.ToolCalls, chat.ToolCall{ID: call.ID, Type: "function", Function: function, Extra: call.Extra})
	}
	if message.Content == "" && len(message.ToolCalls) == 0 {
		message.Content = noReply
	}
	switch echoField(reply, d.echo) {
	case chat.FieldReasoning:
		message.Reasoning = reply.Reasoning
	case chat.FieldContent:
		message.ReasoningContent = reply.Reasoning
	}
	d.messages = append(d.messages, message)
}

// echoField returns the name under which a reply's reasoning goes back as
// text, or "". Models that reason between calls need to see why they made each.
func echoField(reply Event, all bool) string {
	field := reply.ReasoningField
	if all {
		field = cmp.Or(field, chat.FieldContent)
	}
	if !all && len(reply.Calls) == 0 || field != chat.FieldContent && field != chat.FieldReasoning {
		return ""
	}
	return field
}

func (d *dialogue) addResult(call Call, result Event) {
	text := result.Text
	switch {
	case result.Kind == KindUser:
		text = "The user answers:\n" + text
	case result.Failed:
		text = "Error: " + text
	case strings.TrimSpace(text) == "":
		text = "(no output)"
	}
	if d.textCalls {
		d.extend("Result of " + call.Name + ":\n" + text)
		return
	}
	d.messages = append(d.messages, chat.Message{Role: "tool", ToolCallID: call.ID, Content: text})
}

// extend adds text to what the model is being told, starting a user message if it spoke last.
func (d *dialogue) extend(text string) {
	if role := d.lastRole(); role == "" || role == "assistant" {
		d.messages = append(d.messages, chat.Message{Role: "user"})
	}
	last := &d.messages[len(d.messages)-1]
	last.Content = phrase.Blocks(last.Content, text)
}

func (d *dialogue) lastRole() string {
	if len(d.messages) == 0 {
		return ""
	}
	return d.messages[len(d.messages)-1].Role
}
