// Package egress reads the lists of hosts that a sandbox or the tool fetch_url may reach.
package egress

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// Address is a host, in lower case and with no final dot, and a TCP port.
type Address struct {
	Host string
	Port uint16
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(int(a.Port))) }

var hostName = lazy.Regexp(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseAddress takes "host" or "host:port". The port is 0 if there is none.
func ParseAddress(text string) (Address, bool) {
	var a Address
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if a.Port = ParsePort(port); a.Port == 0 {
		return Address{}, false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		a.Host = ip.Unmap().String()
		return a, ip.Zone() == ""
	}
	a.Host = strings.TrimSuffix(strings.ToLower(host), ".")
	return a, hostName().MatchString(a.Host)
}

// ParsePort returns 0 for anything but a port.
func ParsePort(text string) uint16 {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

// Pattern is one entry of a list. Port 0 means any port.
type Pattern struct {
	Address
	// Wildcard matches the subdomains of Host, or every host if that is "".
	Wildcard bool
}

// ParsePattern takes "example.com", "*.example.com" or "*", with an optional ":port".
func ParsePattern(text string) (Pattern, bool) {
	text = strings.TrimSpace(text)
	if host, port, hasPort := strings.Cut(text, ":"); host == "*" {
		return Pattern{Address{Port: ParsePort(port)}, true}, !hasPort || ParsePort(port) != 0
	}
	rest, wildcard := strings.CutPrefix(text, "*.")
	a, ok := ParseAddress(rest)
	return Pattern{a, wildcard}, ok
}

// Matches reports whether the pattern allows an address.
func (p Pattern) Matches(a Address) bool {
	if p.Port != 0 && p.Port != a.Port {
		return false
	}
	if p.Wildcard {
		return p.Host == "" || strings.HasSuffix(a.Host, "."+p.Host)
	}
	return a.Host == p.Host
}

// Check reports an entry of fetchHosts that could match no host.
func Check(patterns []string) error {
	for _, text := range patterns {
		if _, ok := ParsePattern(text); !ok {
			return fmt.Errorf("fetchHosts: %q is not a host; write example.com, *.example.com or *, with an optional :port", text)
		}
	}
	return nil
}

// Allow says whether any entry of fetchHosts matches a host, and whether one names it outright.
func Allow(patterns []string, host, port string) (allowed, named bool) {
	to, valid := ParseAddress(net.JoinHostPort(host, port))
	for _, text := range patterns {
		if p, ok := ParsePattern(text); valid && ok && p.Matches(to) {
			allowed, named = true, named || !p.Wildcard
		}
	}
	return allowed, named
}
