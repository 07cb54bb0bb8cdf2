package agentloop

import (
	"context"
	"encoding/json"
	"errors"

	"example.com/mm/agentloop/internal/chat"
	"example.com/mm/tools"
)

// Model is what an Agent asks. A *Client is one; wrap it to limit or observe its requests.
type Model interface {
	// Complete makes one attempt at a reply. The Args of its calls are as the
	// model wrote them, and Seconds is the time in which the model worked. An
	// attempt that passes nothing to Request.Watch for ten minutes is made again.
	// An error ends the agent's run, unless it is a Client's or an *UnavailableError.
	Complete(ctx context.Context, request Request) (Event, error)
	// Window returns the context window in tokens, or 0 if it is not known.
	Window() int
}

// Request asks a Model for its next reply.
type Request struct {
	// Events is the conversation as the model is to see it.
	Events   []Event
	Tools    []tools.Tool
	Sampling Sampling
	// TextCalls and EchoReasoning are as in Config.
	TextCalls, EchoReasoning bool
	// Watch, if set, gets each piece of the reply, and returns false to cut it off there.
	Watch func(Delta) bool
}

// Delta is a piece of a reply: of its text, its reasoning, or the arguments of a call.
// An empty one says that the model is at work, with nothing to show yet.
type Delta struct{ Text, Reasoning, Args string }

// Endpoint says where a model is.
type Endpoint struct {
	// BaseURL is the address of an OpenAI-compatible API, such as http://127.0.0.1:8080/v1.
	BaseURL string
	// Model is the model's name. If it is empty, the model is Prefer if that is listed, else the only one listed.
	Model, Prefer string
	// Key, if set, is called for each request, so that the key can change.
	Key func() (string, error)
	// API is "chat" for chat completions, or "responses". If it is empty, the
	// first is used until the server asks for the second.
	API string
	// Default is set if the user did not name BaseURL, and so may have meant
	// another. No Request goes there before it has accepted the key and the model.
	Default bool
}

// Client is a Model behind an OpenAI-compatible API. It is safe for concurrent use.
type Client struct {
	chat *chat.Client
}

// Connect checks the address, the key and the model's name, and spends no
// token. Its error is an ErrModel that names the fix. A server that is there
// but not ready is no error: the checks are then made before the first request.
func Connect(ctx context.Context, endpoint Endpoint) (*Client, error) {
	client, err := chat.New(chat.Endpoint(endpoint))
	if err != nil {
		return nil, giveUp(ErrModel, "%v", err)
	}
	err = client.Discover(ctx)
	failure, failed := errors.AsType[*chat.Error](err)
	switch {
	case err != nil && !failed:
		return nil, err
	case failed && failure.Kind != chat.Busy && failure.Kind != chat.Faulty:
		return nil, modelError(err, err.Error(), err.Error())
	}
	return &Client{client}, nil
}

// Probe makes Connect's checks, and fails for a server that is not ready too.
func Probe(ctx context.Context, endpoint Endpoint) error {
	client, err := chat.New(chat.Endpoint(endpoint))
	if err == nil {
		err = client.Discover(ctx)
	}
	if err != nil {
		return modelError(err, err.Error(), err.Error())
	}
	return nil
}

// Name returns the model's name. If none was given, it is empty until the server is ready.
func (c *Client) Name() string { return c.chat.Server().Model }

// Window returns the context window in tokens, or 0 if the server has not told it.
func (c *Client) Window() int { return c.chat.Server().Window }

// LikelyWindow returns the window to assume if the server tells none and none
// is set: that of a known hosted model, a large one for any other, and 0 for a local model.
func (c *Client) LikelyWindow() int { return c.chat.LikelyWindow() }

// API returns the protocol in use, as in Endpoint. A request may change it.
func (c *Client) API() string { return string(c.chat.Server().API) }

// Complete implements Model.
func (c *Client) Complete(ctx context.Context, request Request) (Event, error) {
	if err := c.chat.Discover(ctx); err != nil {
		return Event{}, err
	}
	reply, err := c.chat.Complete(ctx, render(request, c.chat.Server()), func(delta chat.Delta) bool {
		return request.Watch == nil || request.Watch(Delta(delta))
	})
	if err != nil {
		return Event{}, err
	}
	event := Event{
		Kind: KindReply, Text: reply.Text, Reasoning: reply.Reasoning, ReasoningField: reply.ReasoningField, Echo: reply.Echo,
		Usage:   Usage{Requests: 1, InputTokens: reply.InputTokens, OutputTokens: reply.OutputTokens},
		Seconds: seconds(reply.Work),
	}
	for _, call := range reply.Calls {
		event.Calls = append(event.Calls, Call{ID: call.ID, Name: call.Function.Name, Args: json.RawMessage(call.Function.Arguments), Extra: call.Extra})
	}
	if reply.CutOff {
		event.Flaw = FlawCutOff
	}
	return event, nil
}
