package chat

import (
	"cmp"
	"encoding/json"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// responsesBody writes a request for the Responses API. The server is told to
// store nothing, so each request holds the whole conversation.
func responsesBody(r Request) responses.ResponseNewParams {
	body := responses.ResponseNewParams{
		Model: r.Model, Store: param.NewOpt(false), Reasoning: shared.ReasoningParam{Effort: shared.ReasoningEffort(r.ReasoningEffort)},
		Temperature: optional(r.Temperature), TopP: optional(r.TopP), ParallelToolCalls: optional(r.ParallelToolCalls),
	}
	if limit := r.outputLimit(); limit != nil {
		body.MaxOutputTokens = param.NewOpt(int64(*limit))
	}
	if !r.unsealed {
		body.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	body.Input.OfInputItemList = responses.ResponseInputParam{}
	for _, message := range r.Messages {
		body.Input.OfInputItemList = append(body.Input.OfInputItemList, inputItems(message)...)
	}
	for _, tool := range r.Tools {
		// Strict, which is the default, would make every argument a required one.
		function := responses.FunctionToolParam{Name: tool.Function.Name, Description: param.NewOpt(tool.Function.Description), Strict: param.NewOpt(false)}
		schema := tool.Function.Parameters
		if schema == nil {
			schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		function.SetExtraFields(map[string]any{"parameters": schema}) // As a map, it would lose the order of its keys.
		body.Tools = append(body.Tools, responses.ToolUnionParam{OfFunction: &function})
	}
	extra := map[string]any{"stream": r.Stream}
	if r.TopK != nil {
		extra["top_k"] = *r.TopK
	}
	if r.Template != (TemplateOptions{}) {
		extra["chat_template_kwargs"] = r.Template
	}
	body.SetExtraFields(extra)
	return body
}

func optional[T comparable](value *T) param.Opt[T] {
	if value == nil {
		return param.Opt[T]{}
	}
	return param.NewOpt(*value)
}

// inputItems writes a message. No item names one of the server's by its id, which it would look for in its store.
func inputItems(m Message) (items []responses.ResponseInputItemUnionParam) {
	if m.Role == "tool" {
		output := responses.ResponseInputItemFunctionCallOutputParam{CallID: param.NewOpt(m.ToolCallID)}
		output.Output.OfString = param.NewOpt(m.Content)
		return append(items, responses.ResponseInputItemUnionParam{OfFunctionCallOutput: &output})
	}
	e := readEcho(m.Echo)
	for _, item := range e.Items {
		reasoning := responses.ResponseReasoningItemParam{ID: item.ID, Summary: []responses.ResponseReasoningItemSummaryParam{}}
		switch {
		case item.Sealed != "":
			reasoning.EncryptedContent = param.NewOpt(item.Sealed)
			reasoning.SetExtraFields(map[string]any{"id": param.Omit})
		case m.ReasoningContent != "":
			reasoning.Content, m.ReasoningContent = []responses.ResponseReasoningItemContentParam{{Text: m.ReasoningContent}}, ""
		default:
			continue
		}
		items = append(items, responses.ResponseInputItemUnionParam{OfReasoning: &reasoning})
	}
	if m.Content != "" {
		message := responses.EasyInputMessageParam{
			Type: responses.EasyInputMessageTypeMessage, Role: responses.EasyInputMessageRole(m.Role), Phase: responses.EasyInputMessagePhase(e.Phase),
		}
		message.Content.OfString = param.NewOpt(m.Content)
		items = append(items, responses.ResponseInputItemUnionParam{OfMessage: &message})
	}
	for _, call := range m.ToolCalls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.Function.Arguments, call.ID, call.Function.Name))
	}
	return items
}

// addEvent reads an event of the Responses API, or a whole unstreamed response.
func (a *assembly) addEvent(data []byte) error {
	var event responses.ResponseStreamEventUnion
	if json.Unmarshal(data, &event) != nil || event.Type == "error" {
		return a.client.failure(0, nil, data)
	}
	a.choices++
	var delta Delta
	switch event.Type {
	case "":
		var whole responses.Response
		if json.Unmarshal(data, &whole) != nil || !whole.JSON.Output.Valid() {
			return a.client.failure(0, nil, data)
		}
		return a.end(whole, string(whole.Status))
	case "response.completed", "response.incomplete", "response.failed":
		return a.end(event.Response, event.Type[len("response."):])
	case "response.output_text.delta", "response.refusal.delta":
		delta.Text = event.Delta
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		delta.Reasoning = event.Delta
	case "response.function_call_arguments.delta":
		delta.Args = event.Delta
	case "response.output_item.done":
		a.addItem(event.Item)
		return nil
	}
	a.passItem(delta)
	return nil
}

// passItem is pass, with a blank line between the texts of two items.
func (a *assembly) passItem(delta Delta) {
	if delta.Text != "" && a.text.Len() > 0 && a.text.Len() == a.settled.text {
		delta.Text = "\n\n" + delta.Text
	}
	a.pass(delta)
}

// addItem takes a finished item, whose text has as a rule been streamed already.
func (a *assembly) addItem(item responses.ResponseOutputItemUnion) {
	var content string
	for _, part := range item.Content {
		content += part.Text + part.Refusal
	}
	a.settled.items++
	switch item.Type {
	case "message":
		if a.text.Len() == a.settled.text {
			a.passItem(Delta{Text: content})
		}
		a.settled.text, a.echo.Phase = a.text.Len(), string(item.Phase)
	case "reasoning":
		if a.reasoning.Len() == a.settled.reasoning {
			a.pass(Delta{Reasoning: content})
		}
		a.settled.reasoning = a.reasoning.Len()
		if item.EncryptedContent != "" {
			a.ReasoningField, a.echo.Items = "encrypted_content", append(a.echo.Items, reasoningItem{Sealed: item.EncryptedContent})
		} else if content != "" {
			a.ReasoningField, a.echo.Items = FieldContent, append(a.echo.Items, reasoningItem{ID: item.ID})
		}
	case "function_call":
		call := item.AsFunctionCall()
		a.calls = append(a.calls, &openCall{ToolCall: ToolCall{ID: call.CallID, Function: Function{Name: call.Name}}, args: []byte(call.Arguments)})
	}
}

func (a *assembly) end(response responses.Response, status string) error {
	if status != "" && status != "completed" && status != "incomplete" {
		return a.client.failure(0, nil, []byte(cmp.Or(response.Error.RawJSON(), "the reply ended as "+status)))
	}
	// Not every server sends an event for each finished item.
	for _, item := range response.Output[min(a.settled.items, len(response.Output)):] {
		a.addItem(item)
	}
	a.InputTokens, a.OutputTokens = int(response.Usage.InputTokens), int(response.Usage.OutputTokens)
	a.finish = "stop"
	if status == "incomplete" || response.Status == responses.ResponseStatusIncomplete {
		a.finish = "length"
	}
	return nil
}
