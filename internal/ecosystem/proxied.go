package ecosystem

import "net/url"

// Proxied is a Toolchain whose own settings may name the proxy through which the worker reaches its package sources.
type Proxied interface {
	// ProxyFor returns the proxy for a host, or nil. The worker's HTTPS_PROXY and HTTP_PROXY come first.
	ProxyFor(host string) *url.URL
}
