package chat

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mm/internal/text/lazy"
)

// Complete sends a request and reads the reply. It passes each piece to watch;
// if that returns false, the reply ends there and counts as cut off.
func (c *Client) Complete(ctx context.Context, request Request, watch func(Delta) bool) (Reply, error) {
	if c.endpoint.Default && !c.Server().accepted {
		// The key may be meant for another server, and then so is the request.
		if _, err := c.exchange(ctx, Request{Messages: []Message{{Role: "user", Content: "Say OK."}}}, hangUp); err != nil {
			return Reply{}, err
		}
		c.learn(func(s *Server) { s.accepted = true })
	}
	reply, err := c.exchange(ctx, request, watch)
	if err == nil {
		c.askLoaded(ctx)
	}
	return reply, err
}

// hangUp watches a request of which only the start of the answer matters.
func hangUp(Delta) bool { return false }

// exchange sends a request in the protocol that the server takes, and learns from a refusal.
func (c *Client) exchange(ctx context.Context, request Request, watch func(Delta) bool) (Reply, error) {
	server := c.Server()
	request = server.fit(request)
	reply, err := c.post(ctx, server.API, request, watch)
	if e := refusal(err); e != nil && c.endpoint.API == "" && e.pointsAway(server.API) {
		other := Responses
		if server.API == Responses {
			other = Completions
		}
		second, secondErr := c.post(ctx, other, request, watch)
		if e, failed := errors.AsType[*Error](secondErr); !failed || !e.refusesProtocol() && !e.denied() {
			c.learn(func(s *Server) { s.API = other })
			reply, err, server.API = second, secondErr, other
		}
	}
	if e, ok := errors.AsType[*Error](err); ok && (e.Kind == Refused || e.Kind == Faulty) {
		if e.lacksModel() && len(server.listed) > 0 {
			e.Message = fmt.Sprintf("%s has no model %q (%s); %s", c, server.Model, oneLine(e.said), nameOneOf(server.listed))
		}
		c.adapt(e, server, request)
	}
	return reply, err
}

var (
	wantsResponses = lazy.Regexp(`(?i)/responses\b|responses (?:api|endpoint)|not a chat model`)
	wrongProtocol  = lazy.Regexp(`(?i)operation (?:does not work|is unsupported)|not accessible via`)
)

// refusesProtocol reports whether the server lacks the route, or does not serve the model on it.
func (e *Error) refusesProtocol() bool {
	return e.lacksRoute() && !staleEcho().MatchString(e.said) || wrongProtocol().MatchString(e.said)
}

// pointsAway reports whether the protocol that was not used may do better.
func (e *Error) pointsAway(used API) bool {
	return used == Completions && wantsResponses().MatchString(e.said) || e.refusesProtocol() && !e.lacksModel()
}

func (c *Client) post(ctx context.Context, api API, request Request, watch func(Delta) bool) (Reply, error) {
	route := "chat/completions"
	if api == Responses {
		route = "responses"
	}
	sent := time.Now()
	response, err := c.send(ctx, c.base.JoinPath(route), bearer, func() ([]byte, error) { return request.body(api) })
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	reply, err := c.read(ctx, api, response.Body, sent, watch)
	if limit := request.outputLimit(); api == Responses && limit != nil && reply.OutputTokens >= *limit {
		reply.CutOff = true // llama.cpp calls such a response completed.
	}
	return reply, err
}
