package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/mm/internal/sandbox/egress"
)

// firstHighPort is the lowest that a process without capabilities may listen on.
const firstHighPort = 1024

func addressOf(u *url.URL) (egress.Address, bool) {
	a, ok := egress.ParseAddress(u.Host)
	if strings.HasSuffix(u.Scheme, "http") { // or Cargo's sparse+http
		a.Port = cmp.Or(a.Port, 80)
	}
	a.Port = cmp.Or(a.Port, 443)
	return a, ok
}

func isLoopback(a egress.Address) bool {
	ip, err := netip.ParseAddr(a.Host)
	return a.Host == "localhost" || err == nil && ip.IsLoopback()
}

// isLocal reports whether an address leads to the worker's own machine or its
// link, where clouds serve credentials.
func isLocal(ip netip.Addr) bool {
	ip = ip.Unmap()
	if !ip.IsGlobalUnicast() || slices.Contains(metadataAddresses, ip) {
		return true
	}
	// A server that listens on every interface, as a queue may, answers at these too.
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && subnet.IP.Equal(ip.AsSlice())
	})
}

// metadataAddresses are the clouds' credential services that are not link-local.
var metadataAddresses = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("100.100.100.200")}

// parseHosts reads Options.Hosts, where an entry with no port means 80 and 443.
func parseHosts(entries []string) (rules []egress.Pattern, err error) {
	for _, entry := range entries {
		rule, ok := egress.ParsePattern(entry)
		if !ok || rule.Host == "" {
			return nil, fmt.Errorf("sandbox.hosts has %q: write example.com, *.example.com or example.com:8443, with no scheme or path", entry)
		}
		for _, rule.Port = range []uint16{cmp.Or(rule.Port, 80), cmp.Or(rule.Port, 443)} {
			rules = append(rules, rule)
		}
	}
	return slices.Compact(rules), nil
}

// forward joins a port on a box's loopback to an address outside.
type forward struct {
	port   uint16
	target egress.Address
	// source marks a package source, which is closed while the network is off.
	source bool
}

func (f forward) listenAddress() string { return fmt.Sprintf("127.0.0.1:%d", f.port) }

// isDirect reports whether the target is what the port means on the worker's machine anyway.
func (f forward) isDirect() bool { return isLoopback(f.target) && f.target.Port == f.port }

func parsePorts(entries []string) ([]forward, error) {
	var forwards []forward
	for _, entry := range entries {
		port, target, mapped := strings.Cut(entry, "=")
		f := forward{port: egress.ParsePort(port)}
		f.target = egress.Address{Host: "localhost", Port: f.port}
		ok := true
		if mapped {
			f.target, ok = egress.ParseAddress(strings.TrimSpace(target))
		}
		switch {
		case !ok || f.port == 0 || f.target.Port == 0:
			return nil, fmt.Errorf("sandbox.ports has %q: write 5432 or 5432=db.internal:5432", entry)
		case f.port < firstHighPort:
			return nil, fmt.Errorf("sandbox.ports has %q, but a sandbox cannot listen below 1024: write %d=%s", entry, 8000+f.port, f.target)
		case hasPort(forwards, f.port):
			return nil, fmt.Errorf("sandbox.ports has %d twice: keep one", f.port)
		}
		forwards = append(forwards, f)
	}
	return forwards, nil
}

func hasPort(forwards []forward, port uint16) bool {
	return slices.ContainsFunc(forwards, func(f forward) bool { return f.port == port })
}
