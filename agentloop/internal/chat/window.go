package chat

import (
	"context"
	"net/url"
	"regexp"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// hostedWindow is taken for a hosted model that nothing is known of. It errs
// upwards: an overflow corrects a window that is too large, and nothing one that is too small.
const hostedWindow = 200_000

// families has the input tokens that hosted models take, where their servers
// do not tell. The first match counts. The figures are those of models.dev,
// and a version that it did not list has that of the one before.
var families = []struct {
	name   func() *regexp.Regexp
	window int
}{
	{lazy.Regexp(`^gpt-(?:4o|4-turbo|5\.\d+-chat)`), 128_000},
	{lazy.Regexp(`^gpt-4\.1`), 1_047_576},
	{lazy.Regexp(`^gpt-5(?:\.[1-3])?(?:-|$)|^gpt-[5-9].*-(?:mini|nano)`), 272_000},
	{lazy.Regexp(`^gpt-[5-9]`), 922_000},
	{lazy.Regexp(`^(?:o[134](?:-|$)|claude-)`), 200_000},
	{lazy.Regexp(`^gemini-`), 1_048_576},
	{lazy.Regexp(`^deepseek-(?:chat|reasoner|v[4-9])`), 1_000_000},
}

// LikelyWindow returns the window to assume while the server tells none, or 0
// for a local server, which may cut a prompt that is too long and say nothing.
func (c *Client) LikelyWindow() int {
	server := c.Server()
	if server.Ollama || server.lmStudio {
		return 0
	}
	name := strings.ToLower(server.Model[strings.LastIndex(server.Model, "/")+1:])
	for _, family := range families {
		if family.name().MatchString(name) {
			return family.window
		}
	}
	if c.base.Scheme == "https" {
		return hostedWindow
	}
	return 0
}

// identify finds out which local server this is, if any, and asks it for the window.
func (c *Client) identify(ctx context.Context, model listedModel) {
	switch path := c.base.Path; {
	case path != "" && !strings.HasSuffix(path, "/v1"):
	case model.OwnedBy == lmStudioOwner:
		c.learn(func(s *Server) { s.lmStudio = true })
		c.askLMStudio(ctx)
	case !c.askLlamaCpp(ctx):
		ollama := c.askOllama(ctx) || model.OwnedBy == "library"
		c.learn(func(s *Server) { s.Ollama = ollama })
	}
}

// askLoaded asks again a server that tells the window only while the model is loaded.
func (c *Client) askLoaded(ctx context.Context) {
	switch server := c.Server(); {
	case server.Window > 0:
	case server.Ollama:
		c.askOllama(ctx)
	case server.lmStudio:
		c.askLMStudio(ctx)
	}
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
	}](ctx, c, c.beside("/props"), bearer)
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

// askOllama reads the window that the model is loaded with, and reports whether this is Ollama.
func (c *Client) askOllama(ctx context.Context) bool {
	running, err := get[struct {
		Models []struct {
			Name   string `json:"name"`
			Window int    `json:"context_length"`
		}
	}](ctx, c, c.beside("/api/ps"), bearer)
	c.learn(func(s *Server) {
		for _, m := range running.Models {
			if sameModel(m.Name, s.Model) {
				s.Window = m.Window
			}
		}
	})
	return err == nil && running.Models != nil
}

// askLMStudio reads the window that the model is loaded with.
func (c *Client) askLMStudio(ctx context.Context) {
	all, _ := get[struct { // Before 0.4 there is no such route, and an overflow tells.
		Models []struct {
			Loaded []struct {
				ID     string
				Config struct {
					Window int `json:"context_length"`
				}
			} `json:"loaded_instances"`
		}
	}](ctx, c, c.beside("/api/v1/models"), bearer)
	c.learn(func(s *Server) {
		for _, m := range all.Models {
			for _, loaded := range m.Loaded {
				if sameModel(loaded.ID, s.Model) {
					s.Window = loaded.Config.Window
				}
			}
		}
	})
}
