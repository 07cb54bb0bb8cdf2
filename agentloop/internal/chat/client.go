// Package chat speaks the OpenAI chat completions protocol, as llama.cpp,
// vLLM, Ollama, Gemini and OpenAI each understand it.
package chat

import (
	"bytes"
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

// Client talks to one model on one server. It is safe for concurrent use.
type Client struct {
	base           *url.URL
	key            func() (string, error)
	wanted, prefer string
	http           *http.Client

	mu     sync.Mutex
	server Server
}

// Server is what a Client has learned about the other end.
type Server struct {
	Model string
	// Window is the context window in tokens; 0 if the server has not told it.
	Window int
	// NoTools is set for a model that cannot be sent tools, and NoSystem for one that takes no system message.
	NoTools, NoSystem bool
	// Ollama is set for a server that silently drops old messages which do not fit.
	Ollama bool
	// LlamaCpp is set for llama.cpp, which can hold a model to one call a reply.
	LlamaCpp bool

	discovered    bool
	finishes      bool // it has sent a finish reason, so a reply without one is broken
	completionCap bool // it takes max_completion_tokens, not max_tokens
	refused       []string
}

// New checks the base URL and returns a client that has made no request yet. key may be nil.
func New(baseURL, model, prefer string, key func() (string, error)) (*Client, error) {
	base, err := url.Parse(strings.TrimSpace(baseURL))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The text is not repeated, since it may hold a password.
		return nil, errors.New("the model's base URL is not an http or https address; write it like http://127.0.0.1:8080/v1")
	}
	base.Path = strings.TrimSuffix(strings.TrimRight(base.Path, "/"), "/chat/completions")
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		// Servers close idle connections after 5 s, and a request that meets the closing is lost.
		IdleConnTimeout:   3 * time.Second,
		ForceAttemptHTTP2: true,
	}
	c := &Client{base: base, key: key, wanted: strings.TrimSpace(model), prefer: strings.TrimSpace(prefer)}
	c.http = &http.Client{Transport: transport, CheckRedirect: c.checkRedirect}
	c.server.Model = c.wanted
	c.server.completionCap = base.Hostname() == "api.openai.com"
	return c, nil
}

// String names the server, without any credentials that its URL holds.
func (c *Client) String() string { return "the model server at " + shown(c.base) }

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

// send makes a request and returns a successful response. A nil body makes it a GET.
func (c *Client) send(ctx context.Context, target *url.URL, body []byte) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, c.connectionFailure(ctx, err)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	key, err := c.readKey()
	if err != nil {
		return nil, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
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

func (c *Client) readKey() (string, error) {
	if c.key == nil {
		return "", nil
	}
	key, err := c.key()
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
