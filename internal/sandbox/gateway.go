package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/sandbox/egress"
)

var silent = log.New(io.Discard, "", 0)

// gateway is a box's only way out. It listens on the box's loopback and runs in
// the worker: an HTTP proxy, the toolchains' own proxies, and the ports that are passed in.
type gateway struct {
	network *network
	server  *http.Server
	env     map[string]string // leads commands here
	// proxies go by a path that is hard to guess, since without bubblewrap other users share the loopback.
	proxies map[string]ecosystem.Handler
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	mu        sync.Mutex
	setups    int
	access    context.Context // ends when the package sources close
	endAccess context.CancelFunc
	refusal   string
	refusedAt time.Time
}

func (h *Host) openGateway(listener net.Listener) *gateway {
	const loopback = "localhost,127.0.0.1,127.0.0.0/8,::1,0.0.0.0,sandbox"
	url := "http://" + listener.Addr().String()
	g := &gateway{network: h.network, proxies: map[string]ecosystem.Handler{}, env: map[string]string{
		"HTTP_PROXY": url, "http_proxy": url, "HTTPS_PROXY": url, "https_proxy": url, "NO_PROXY": loopback, "no_proxy": loopback,
	}}
	for _, proxy := range ecosystem.Those[ecosystem.Proxy](h.tools.all) {
		path := "/" + rand.Text()
		handler, env := proxy.Serve(ecosystem.Gateway{
			URL: url + path, Open: h.network.setting == NetworkOn, Transport: h.network.open.transport, Private: h.opts.PrivateModule,
		})
		g.proxies[path] = handler
		maps.Copy(g.env, env)
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.access, g.endAccess = context.WithCancel(g.life)
	if g.network.setting == NetworkOff {
		g.endAccess()
	}
	g.server = &http.Server{Handler: g, ErrorLog: silent, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute}
	g.serving.Go(func() { _ = g.server.Serve(netutil.LimitListener(listener, maxConnections)) }) // ends at close
	return g
}

func (g *gateway) forward(listener net.Listener, f forward) {
	lifetime := func() context.Context { return g.life }
	if f.source {
		lifetime = g.currentAccess
	}
	g.serving.Go(func() { g.network.serveForward(listener, f.target, lifetime) })
}

// close expects the listeners to be closed.
func (g *gateway) close() {
	g.end()
	g.server.Close()
	g.serving.Wait()
}

func (g *gateway) currentAccess() context.Context {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.access
}

// beginSetup opens the package sources, if the network is off, until the last
// setup command ends. That also cuts the connections made meanwhile.
func (g *gateway) beginSetup() (end func()) {
	if g.network.setting != NetworkOff {
		return func() {}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.setups++; g.setups == 1 {
		g.access, g.endAccess = context.WithCancel(g.life)
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.setups--; g.setups == 0 {
			g.endAccess()
		}
	}
}

// refusedSince returns the last refusal if it is that recent. Most programs show
// only a proxy's status code, so the model learns the reason from Result.Limit.
func (g *gateway) refusedSince(start time.Time) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.refusedAt.Before(start) {
		return ""
	}
	return g.refusal
}

func (g *gateway) refuse(w http.ResponseWriter, sentence string) {
	g.note(sentence)
	http.Error(w, sentence, http.StatusForbidden)
}

func (g *gateway) note(sentence string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refusal, g.refusedAt = sentence, time.Now()
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	access := g.currentAccess()
	if access.Err() != nil {
		g.refuse(w, "The sandbox's network is off: only what setup has fetched is available.")
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(access, cancel)()
	r = r.WithContext(ctx)

	for prefix, serve := range g.proxies {
		if path, ok := strings.CutPrefix(r.URL.Path, prefix+"/"); ok && r.URL.Host == "" {
			serve(w, r, path)
			return
		}
	}
	to, ok := addressOf(r.URL)
	if !ok || len(to.Host) > 253 || r.Method != http.MethodConnect && r.URL.Scheme != "http" {
		http.Error(w, "This is the sandbox's HTTP proxy.", http.StatusBadRequest)
		return
	}
	scheme := "http"
	if r.Method == http.MethodConnect {
		scheme = "https"
	}
	way, ok := g.network.routeTo(ctx, scheme, to, r.UserAgent())
	switch {
	case !ok:
		g.refuseHost(w, to)
	case r.Method == http.MethodConnect:
		g.tunnel(access, w, way, to)
	default:
		proxy := httputil.ReverseProxy{
			// The Host header could otherwise name another site at the same address.
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.Host = "" },
			Transport: way.transport, ErrorLog: silent,
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { g.fail(w, to, err) },
		}
		proxy.ServeHTTP(w, r)
	}
}

func (g *gateway) refuseHost(w http.ResponseWriter, to egress.Address) {
	reason := "only package sources and the hosts in the worker's sandbox.hosts are allowed"
	if g.network.setting == NetworkOn {
		reason = "it is local to the worker's machine, and not in the worker's sandbox.hosts"
	}
	g.refuse(w, fmt.Sprintf("The sandbox refused a connection to %s: %s.", to, reason))
}

func (g *gateway) fail(w http.ResponseWriter, to egress.Address, err error) {
	if errors.Is(err, errLocalAddress) {
		g.refuseHost(w, to)
		return
	}
	http.Error(w, fmt.Sprintf("The sandbox could not reach %s: %v", to, err), http.StatusBadGateway)
}

func (g *gateway) tunnel(ctx context.Context, w http.ResponseWriter, way route, to egress.Address) {
	outside, err := g.network.tunnel(ctx, way, to)
	if err != nil {
		g.fail(w, to, err)
		return
	}
	defer outside.Close()
	inside, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer inside.Close()
	if _, err := io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		join(ctx, inside, buffered, outside)
	}
}
