package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// firstHighPort is the lowest that a process without capabilities may listen on.
const firstHighPort = 1024

// address is a host, in lower case and with no final dot, and a TCP port.
type address struct {
	host string
	port uint16
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(int(a.port))) }

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// parseAddress takes "host" or "host:port". The port is 0 if there is none.
func parseAddress(text string) (address, bool) {
	var a address
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	} else if a.port = parsePort(port); a.port == 0 {
		return address{}, false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		a.host = ip.Unmap().String()
		return a, ip.Zone() == ""
	}
	a.host = strings.TrimSuffix(strings.ToLower(host), ".")
	return a, hostName.MatchString(a.host)
}

// parsePort returns 0 for anything but a port.
func parsePort(text string) uint16 {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

func addressOf(u *url.URL) (address, bool) {
	a, ok := parseAddress(u.Host)
	if strings.HasSuffix(u.Scheme, "http") { // or Cargo's sparse+http
		a.port = cmp.Or(a.port, 80)
	}
	a.port = cmp.Or(a.port, 443)
	return a, ok
}

func (a address) isLoopback() bool {
	ip, err := netip.ParseAddr(a.host)
	return a.host == "localhost" || err == nil && ip.IsLoopback()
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

// hostRule is an entry of Options.Hosts. With no port, it means 80 and 443.
type hostRule struct {
	address
	subdomains bool
}

func parseHosts(entries []string) ([]hostRule, error) {
	var rules []hostRule
	for _, entry := range entries {
		rest, subdomains := strings.CutPrefix(strings.TrimSpace(entry), "*.")
		a, ok := parseAddress(rest)
		if !ok {
			return nil, fmt.Errorf("sandbox.hosts has %q: write example.com, *.example.com or example.com:8443, with no scheme or path", entry)
		}
		rules = append(rules, hostRule{a, subdomains})
	}
	return rules, nil
}

func (r hostRule) matches(a address) bool {
	if r.port != a.port && (r.port != 0 || a.port != 80 && a.port != 443) {
		return false
	}
	if r.subdomains {
		return strings.HasSuffix(a.host, "."+r.host)
	}
	return a.host == r.host
}

// forward joins a port on a box's loopback to an address outside.
type forward struct {
	port   uint16
	target address
	// source marks a package source, which is closed while the network is off.
	source bool
}

func (f forward) listenAddress() string { return address{"127.0.0.1", f.port}.String() }

// isDirect reports whether the target is what the port means on the worker's machine anyway.
func (f forward) isDirect() bool { return f.target.isLoopback() && f.target.port == f.port }

func parsePorts(entries []string) ([]forward, error) {
	var forwards []forward
	for _, entry := range entries {
		port, target, mapped := strings.Cut(entry, "=")
		f := forward{port: parsePort(port)}
		f.target = address{"localhost", f.port}
		ok := true
		if mapped {
			f.target, ok = parseAddress(strings.TrimSpace(target))
		}
		switch {
		case !ok || f.port == 0 || f.target.port == 0:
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
