package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// lookupTimeout bounds each request that asks the server about itself.
const lookupTimeout = 15 * time.Second

type listedModel struct {
	ID            string `json:"id"`
	OwnedBy       string `json:"owned_by"`
	MaxModelLen   int    `json:"max_model_len"`
	ContextLength int    `json:"context_length"`
}

// Discover settles the model's name and learns what the server tells of it.
// It spends no token, and does nothing once it has succeeded.
func (c *Client) Discover(ctx context.Context) error {
	if c.Server().discovered {
		return nil
	}
	models, err := c.list(ctx)
	if err != nil {
		return err
	}
	model, err := c.choose(models)
	if err != nil {
		return err
	}
	c.learn(func(s *Server) {
		s.Model, s.Window = model.ID, cmp.Or(model.MaxModelLen, model.ContextLength)
	})
	if path := c.base.Path; c.Server().Window == 0 && (path == "" || strings.HasSuffix(path, "/v1")) && !c.askLlamaCpp(ctx) {
		ollama := c.askOllama(ctx) || model.OwnedBy == "library"
		c.learn(func(s *Server) { s.Ollama = ollama })
	}
	c.learn(func(s *Server) { s.discovered = ctx.Err() == nil })
	return context.Cause(ctx)
}

// get reads JSON. A body of another kind is reported as a missing route.
func get[T any](ctx context.Context, c *Client, target *url.URL) (value T, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, &Error{Kind: Busy, Message: c.String() + " does not answer"})
	defer cancel()
	response, err := c.send(ctx, target, nil)
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if err != nil {
		return value, c.readFailure(ctx, err)
	}
	if json.Unmarshal(body, &value) != nil {
		return value, &Error{status: http.StatusNotFound, Message: c.String() + " did not answer in JSON"}
	}
	return value, nil
}

// list returns the server's models, or none if it does not list them.
func (c *Client) list(ctx context.Context) ([]listedModel, error) {
	type listing struct{ Data []listedModel }
	models, err := get[listing](ctx, c, c.base.JoinPath("models"))
	e, failed := errors.AsType[*Error](err)
	switch {
	case !failed:
		return models.Data, err
	case e.status == http.StatusForbidden && strings.Contains(e.body, "scope"):
		return nil, nil // A restricted key may chat without being allowed to list.
	case e.status >= http.StatusInternalServerError && e.Kind == Faulty && c.wanted != "":
		return nil, nil
	case !slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, e.status):
		return nil, err
	}
	if !strings.HasSuffix(c.base.Path, "/v1") {
		_, err := get[listing](ctx, c, c.base.JoinPath("v1", "models"))
		if e, _ := errors.AsType[*Error](err); err == nil || e != nil && (e.Kind == Busy || e.status == http.StatusUnauthorized) {
			return nil, &Error{Message: fmt.Sprintf("the model's base URL lacks /v1; use %s/v1", shown(c.base))}
		}
	}
	return nil, nil
}

func (c *Client) choose(models []listedModel) (listedModel, error) {
	name := cmp.Or(c.wanted, c.prefer)
	if i := slices.IndexFunc(models, func(m listedModel) bool { return m.ID == name }); i >= 0 {
		return models[i], nil
	}
	if i := slices.IndexFunc(models, func(m listedModel) bool { return sameModel(m.ID, name) }); i >= 0 {
		models[i].ID = strings.TrimPrefix(models[i].ID, "models/")
		return models[i], nil
	}
	switch {
	case len(models) == 0 && name != "":
		return listedModel{ID: name}, nil
	case len(models) == 0:
		return listedModel{}, &Error{Message: c.String() + " lists no model; name the model, or check the base URL"}
	case len(models) == 1 && (c.wanted == "" || models[0].OwnedBy == "llamacpp"):
		// llama.cpp serves its one model under any name, and lists it by its file.
		return models[0], nil
	}
	var names []string
	for _, m := range models[:min(len(models), 10)] {
		names = append(names, oneLine(m.ID))
	}
	if more := len(models) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	cause := "has several models"
	if c.wanted != "" {
		cause = fmt.Sprintf("has no model %q", c.wanted)
	}
	return listedModel{}, &Error{Message: fmt.Sprintf("%s %s; name one of: %s", c, cause, strings.Join(names, ", "))}
}

// sameModel allows for letter case, Gemini's prefix and Ollama's default tag.
func sameModel(a, b string) bool {
	bare := func(name string) string { return strings.TrimSuffix(strings.TrimPrefix(name, "models/"), ":latest") }
	return strings.EqualFold(bare(a), bare(b))
}

// beside returns the address of a route that stands next to /v1.
func (c *Client) beside(route string) *url.URL {
	target := *c.base
	target.Path, target.RawPath = strings.TrimSuffix(target.Path, "/v1")+route, ""
	return &target
}

// askLlamaCpp reads the window that the server really gives a request, which
// is often far less than the model's own, and whether its template has tools.
func (c *Client) askLlamaCpp(ctx context.Context) bool {
	props, err := get[struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
		Template string `json:"chat_template"`
		Caps     struct {
			Tools *bool `json:"supports_tools"`
		} `json:"chat_template_caps"`
	}](ctx, c, c.beside("/props"))
	if err != nil || props.Settings.Window <= 0 {
		return false
	}
	noTools := props.Template != "" && !strings.Contains(props.Template, "tool")
	if props.Caps.Tools != nil {
		noTools = !*props.Caps.Tools
	}
	c.learn(func(s *Server) { s.Window, s.NoTools, s.LlamaCpp = props.Settings.Window, noTools, true })
	return true
}

// askOllama reads the window, which Ollama tells only while the model is loaded.
func (c *Client) askOllama(ctx context.Context) bool {
	running, err := get[struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		}
	}](ctx, c, c.beside("/api/ps"))
	c.learn(func(s *Server) {
		for _, m := range running.Models {
			if sameModel(m.Name, s.Model) {
				s.Window = m.Window
			}
		}
	})
	return err == nil && running.Models != nil
}
