package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/netutil"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/sandbox/egress"
)

const (
	dialTimeout = 30 * time.Second
	// maxConnections, for each port of a box, keeps it from using up the worker's open files.
	maxConnections = 256
)

var errLocalAddress = errors.New("the address is the worker's own")

// network decides where a Host's boxes may connect, and makes their connections.
type network struct {
	setting  string
	hosts    []egress.Pattern // the package sources, and Options.Hosts
	forwards []forward
	locators []ecosystem.Locator
	// proxyFor returns the proxy that the worker itself must use, if any.
	proxyFor       func(*url.URL) (*url.URL, error)
	open, guarded  route
	stopForwarding func()
}

// route is one way out. The guarded one refuses local addresses, whatever name led to them.
type route struct {
	dial      func(ctx context.Context, network, address string) (net.Conn, error)
	transport *http.Transport
}

func newNetwork(opts Options, tools toolchains) (*network, error) {
	hosts, err := parseHosts(opts.Hosts)
	if err != nil {
		return nil, err
	}
	forwards, err := parsePorts(opts.Ports)
	if err != nil {
		return nil, err
	}
	for _, source := range tools.Sources {
		if a, ok := addressOf(source); ok {
			hosts = append(hosts, egress.Pattern{Address: a})
		}
	}
	for _, rule := range hosts {
		// Programs never ask a proxy for loopback, so such a host is passed in as a port.
		if isLoopback(rule.Address) && rule.Port >= firstHighPort && !hasPort(forwards, rule.Port) {
			forwards = append(forwards, forward{port: rule.Port, target: rule.Address, source: true})
		}
	}
	n := &network{
		setting: opts.Network, hosts: hosts, forwards: forwards, locators: ecosystem.Those[ecosystem.Locator](tools.all),
		proxyFor: proxies(tools), stopForwarding: func() {},
	}
	n.open = n.newRoute(nil)
	n.guarded = n.newRoute(func(_, resolved string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(resolved); err != nil || isLocal(to.Addr()) {
			return errLocalAddress
		}
		return nil
	})
	return n, nil
}

// proxies goes by the worker's environment, and then by its toolchains' settings.
func proxies(tools toolchains) func(*url.URL) (*url.URL, error) {
	usual, others := httpproxy.FromEnvironment().ProxyFunc(), ecosystem.Those[ecosystem.Proxied](tools.all)
	return func(to *url.URL) (*url.URL, error) {
		proxy, err := usual(to)
		for _, tool := range others {
			proxy = cmp.Or(proxy, tool.ProxyFor(to.Hostname()))
		}
		return proxy, err
	}
}

func (n *network) newRoute(check func(string, string, syscall.RawConn) error) route {
	dialer := &net.Dialer{Timeout: dialTimeout, Control: check}
	return route{dial: dialer.DialContext, transport: &http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return n.proxyFor(r.URL) },
		DialContext: dialer.DialContext, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 8,
		TLSHandshakeTimeout: dialTimeout, ResponseHeaderTimeout: 5 * time.Minute, IdleConnTimeout: time.Minute,
	}}
}

// routeTo returns false for a destination that the worker's settings do not allow.
func (n *network) routeTo(ctx context.Context, scheme string, to egress.Address, userAgent string) (route, bool) {
	named := slices.ContainsFunc(n.hosts, func(r egress.Pattern) bool { return !r.Wildcard && r.Matches(to) })
	if named || n.isSource(ctx, to, userAgent) {
		return n.open, true
	}
	if n.setting != NetworkOn && !slices.ContainsFunc(n.hosts, func(r egress.Pattern) bool { return r.Matches(to) }) {
		return route{}, false
	}
	if ip, err := netip.ParseAddr(to.Host); err == nil && isLocal(ip) {
		return route{}, false
	}
	if proxy, _ := n.proxyFor(&url.URL{Scheme: scheme, Host: to.String()}); proxy != nil {
		return n.open, true // the worker's proxy resolves the name, and may itself be local
	}
	return n.guarded, true
}

// isSource asks the toolchains that have package sources which no setting names.
func (n *network) isSource(ctx context.Context, to egress.Address, userAgent string) bool {
	client := &http.Client{Transport: n.open.transport, Timeout: dialTimeout}
	asked := func(u *url.URL) bool {
		a, ok := addressOf(u)
		return ok && a == to
	}
	return slices.ContainsFunc(n.locators, func(l ecosystem.Locator) bool { return l.HasSource(ctx, client, userAgent, asked) })
}

// tunnel connects to an address, through the worker's own proxy if it has one.
func (n *network) tunnel(ctx context.Context, way route, to egress.Address) (net.Conn, error) {
	proxy, err := n.proxyFor(&url.URL{Scheme: "https", Host: to.String()})
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return way.dial(ctx, "tcp", to.String())
	}
	via, _ := addressOf(proxy) // a bad one fails to dial
	conn, err := way.dial(ctx, "tcp", via.String())
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Host})
	}
	if err := askForTunnel(conn, proxy.User, to); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the worker's proxy: %w", err)
	}
	return conn, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, to egress.Address) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(dialTimeout)), req.Write(conn)); err != nil {
		return err
	}
	// In TLS the client speaks first, so the buffer takes nothing of the tunnel's.
	resp, err := http.ReadResponse(bufio.NewReader(conn), req) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return conn.SetDeadline(time.Time{})
}

// forwardOnHost serves Options.Ports where boxes have no loopback of their own.
func (n *network) forwardOnHost() error {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	n.stopForwarding = func() { cancel(); serving.Wait() }
	for _, f := range n.forwards {
		if f.isDirect() {
			continue
		}
		listener, err := net.Listen("tcp", f.listenAddress())
		if err != nil {
			n.stopForwarding()
			return fmt.Errorf("sandbox.ports: without bubblewrap, port %d must be free on this machine: %w", f.port, err)
		}
		context.AfterFunc(ctx, func() { listener.Close() })
		serving.Go(func() { n.serveForward(listener, f.target, func() context.Context { return ctx }) })
	}
	return nil
}

// serveForward joins each connection to the target, for as long as the context that it then gets lasts.
func (n *network) serveForward(listener net.Listener, target egress.Address, lifetime func() context.Context) {
	var joined sync.WaitGroup
	defer joined.Wait()
	listener = netutil.LimitListener(listener, maxConnections)
	for {
		inside, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of files, for now
			continue
		}
		joined.Go(func() {
			defer inside.Close()
			ctx := lifetime()
			if outside, err := n.open.dial(ctx, "tcp", target.String()); err == nil {
				join(ctx, inside, inside, outside)
			}
		})
	}
}

// join copies both ways until both sides have finished, or ctx ends.
func join(ctx context.Context, inside net.Conn, fromInside io.Reader, outside net.Conn) {
	closeBoth := func() { inside.Close(); outside.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var passing sync.WaitGroup
	passing.Go(func() { pass(outside, fromInside) })
	pass(inside, outside)
	passing.Wait()
}

func (n *network) close() {
	n.stopForwarding()
	n.open.transport.CloseIdleConnections()
	n.guarded.transport.CloseIdleConnections()
}
