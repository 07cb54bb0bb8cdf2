// Package chat speaks OpenAI's two protocols, chat completions and the
// Responses API, as local servers and hosted providers each understand them.
package chat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"
)

// API is a protocol.
type API string

// The protocols.
const (
	Completions API = "chat"
	Responses   API = "responses"
)

// Endpoint is agentloop.Endpoint, which says what the fields mean.
type Endpoint struct {
	BaseURL       string
	Model, Prefer string
	Key           func() (string, error)
	API           string
	Default       bool
}

// Client talks to one model on one server. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	base     *url.URL
	http     *http.Client

	mu     sync.Mutex
	server Server
}

// Server is what a Client has learned about the other end.
type Server struct {
	Model string
	API   API
	// Window is the context window in tokens; 0 if the server has not told it.
	Window int
	// NoTools is set for a model that cannot be sent tools, and NoSystem for one that takes no system message.
	NoTools, NoSystem bool
	// Ollama is set for a server that silently drops old messages which do not fit.
	Ollama bool
	// LlamaCpp is set for llama.cpp, which can hold a model to one call a reply.
	LlamaCpp bool

	lmStudio   bool
	discovered bool
	listed     []listedModel
	accepted   bool       // it has taken the key, and has the model
	finishes   bool       // it has sent a finish reason, so a reply without one is broken
	rewrites   []*rewrite // those that its refusals asked for
	stale      []string   // the echoes that it could not read
}

// New checks the endpoint and returns a client that has made no request yet.
func New(endpoint Endpoint) (*Client, error) {
	api := cmp.Or(API(endpoint.API), Completions)
	if api != Completions && api != Responses {
		return nil, fmt.Errorf("the model's api is %q; make it %s or %s, or leave it out", api, Completions, Responses)
	}
	base, err := url.Parse(strings.TrimSpace(endpoint.BaseURL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the model's base URL is not an http or https address; write it like http://127.0.0.1:8080/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	if path, named := strings.CutSuffix(base.Path, "/responses"); named {
		base.Path, api = path, cmp.Or(API(endpoint.API), Responses)
	}
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		// Servers close idle connections after 5 s, and a request that meets the closing is lost.
		IdleConnTimeout:   3 * time.Second,
		ForceAttemptHTTP2: true,
	}
	endpoint.Model, endpoint.Prefer = strings.TrimSpace(endpoint.Model), strings.TrimSpace(endpoint.Prefer)
	c := &Client{endpoint: endpoint, base: base, server: Server{Model: endpoint.Model, API: api}}
	c.http = &http.Client{Transport: transport, CheckRedirect: c.checkRedirect}
	if base.Hostname() == "api.openai.com" {
		c.server.rewrites = []*rewrite{completionCap}
	}
	return c, nil
}

// String names the server, without any credentials that its URL holds.
func (c *Client) String() string {
	if c.endpoint.Default {
		return "the default model server at " + shown(c.base)
	}
	return "the model server at " + shown(c.base)
}

func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// Server returns what is known so far.
func (c *Client) Server() Server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.server
}

func (c *Client) learn(update func(*Server)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	update(&c.server)
}

// checkRedirect keeps the key and the conversation on their endpoint. By itself,
// net/http would pass the key to another port, a subdomain or plain http.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if next.URL.Scheme != c.base.Scheme || next.URL.Host != c.base.Host || next.Method != via[0].Method || len(via) > 5 {
		return &Error{Message: fmt.Sprintf("%s redirects to %s, which is not followed; if that is the server, put it in the base URL", c, shown(next.URL))}
	}
	return nil
}

// signer puts a key on a request.
type signer func(header http.Header, key string)

func bearer(header http.Header, key string) { header.Set("Authorization", "Bearer "+key) }

// anthropic signs for Anthropic's own routes, of which its listing is one.
func anthropic(header http.Header, key string) {
	header.Set("X-Api-Key", key)
	header.Set("Anthropic-Version", "2023-06-01")
}

// send makes a request and returns a successful response. A nil body makes it a GET.
func (c *Client) send(ctx context.Context, target *url.URL, sign signer, body func() ([]byte, error)) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return nil, c.connectionFailure(ctx, err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		if err := setBody(request, body); err != nil {
			return nil, fmt.Errorf("write the request: %w", err)
		}
	}
	key, err := c.readKey()
	if err != nil {
		return nil, err
	}
	if key != "" {
		sign(request.Header, key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.connectionFailure(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // The status stands even if the body breaks off.
	if len(key) >= 8 {
		text = bytes.ReplaceAll(text, []byte(key), []byte("[key]"))
	}
	return nil, c.failure(response.StatusCode, response.Header, text)
}

// setBody gives a request a body that is not held while the reply is awaited. For a redirect, it is written again.
func setBody(request *http.Request, write func() ([]byte, error)) error {
	// A MultiReader lets go of what it has read.
	once := func(data []byte) io.ReadCloser { return io.NopCloser(io.MultiReader(bytes.NewReader(data))) }
	data, err := write()
	request.Body, request.ContentLength = once(data), int64(len(data))
	request.GetBody = func() (io.ReadCloser, error) {
		data, err := write()
		return once(data), err
	}
	return err
}

func (c *Client) readKey() (string, error) {
	if c.endpoint.Key == nil {
		return "", nil
	}
	key, err := c.endpoint.Key()
	if err != nil {
		return "", &Error{Message: "cannot read the model's API key: " + err.Error()}
	}
	if key = strings.TrimSpace(key); strings.ContainsAny(key, "\r\n") {
		return "", &Error{Message: "the model's API key has more than one line; give the key alone"}
	}
	return key, nil
}

// connectionFailure explains why a request got no response.
func (c *Client) connectionFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // Its text would repeat the whole URL.
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return &Error{Message: c.String() + " speaks plain HTTP; start the base URL with http://"}
	case untrusted:
		return &Error{Message: fmt.Sprintf("%s is not trusted (%v); name its authority's certificate in SSL_CERT_FILE", c, err)}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Error{Kind: Unreachable, Message: c.String() + " refused the connection; start it, or correct the base URL"}
	}
	// That includes a connection closed unanswered, as by a forwarded port whose server is down.
	return &Error{Kind: Unreachable, Message: fmt.Sprintf("cannot reach %s (%s); check the base URL and the network", c, oneLine(err.Error()))}
}

// readFailure explains why a response did not arrive whole.
func (c *Client) readFailure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &Error{Kind: Faulty, Message: fmt.Sprintf("%s broke off (%s)", c, oneLine(err.Error()))}
}
