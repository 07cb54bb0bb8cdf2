package forge

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// ParseAddress reads the address of a forge from the value of a setting.
func ParseAddress(setting, address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || u.RawQuery != "" {
		// The value is not shown: it may hold a password.
		return nil, fmt.Errorf("%s is not a plain web address: write it as https://git.example.com, with no user or password", setting)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// hostPort spells out the default port, so that addresses can be compared.
func hostPort(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && hostPort(a) == hostPort(b)
}

// under returns what follows the server's sub-path in p.
func (s *Server) under(p string) (rest string, ok bool) {
	p, prefix := path.Clean("/"+p), s.Web.Path+"/"
	if len(p) < len(prefix) || !strings.EqualFold(p[:len(prefix)], prefix) {
		return "", false
	}
	return p[len(prefix):], true
}

// ForURL returns the repository at the address that git is given (http, https
// or ssh), or nil if no forge with credentials serves it. It makes no request.
func (c Config) ForURL(ctx context.Context, address string) (*Repo, error) {
	if host, repoPath, ok := strings.Cut(address, ":"); ok && !strings.Contains(address, "://") && !strings.Contains(host, "/") {
		address = "ssh://" + host + "/" + repoPath
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return nil, nil // a local path
	}
	return c.find(ctx, u)
}

func (c Config) find(ctx context.Context, remote *url.URL) (*Repo, error) {
	// Two forges can share a host, so one on the very port rules out those before it.
	first := slices.IndexFunc(c.Servers, func(s *Server) bool { return s.onPort(remote) })
	for _, s := range c.Servers[max(first, 0):] {
		repo, ok := s.serves(remote)
		if !ok {
			continue
		}
		if has, err := s.hasCredentials(ctx); err != nil {
			return nil, err
		} else if has {
			return &Repo{c.caller(s), repo}, nil
		}
	}
	return nil, c.err
}

func (s *Server) onPort(remote *url.URL) bool {
	return strings.EqualFold(remote.Host, s.Web.Host) || hostPort(remote) == hostPort(s.Web)
}

func (s *Server) isAt(host string) bool {
	host = strings.ToLower(host)
	return host == s.Web.Hostname() || s.Host(host) == s.Web.Hostname()
}

// serves returns the repository at an address, if it is one of this forge's.
func (s *Server) serves(remote *url.URL) (Path, bool) {
	isWeb := (remote.Scheme == "http" || remote.Scheme == "https") && strings.EqualFold(remote.Hostname(), s.Web.Hostname())
	if !s.isAt(remote.Hostname()) || isWeb && !s.onPort(remote) {
		return Path{}, false
	}
	rest, _ := s.under(remote.Path)
	if repo, ok := s.split(rest); ok || isWeb {
		return repo, ok
	}
	return s.split(strings.Trim(remote.Path, "/")) // ssh addresses lack the sub-path
}

func (s *Server) split(repo string) (Path, bool) {
	parts := strings.Split(strings.TrimSuffix(repo, ".git"), "/")
	last := len(parts) - 1
	if last < 1 || last > 1 && !s.Nested || slices.ContainsFunc(parts, func(part string) bool { return !validName(part) }) {
		return Path{}, false
	}
	return Path{Owner: strings.Join(parts[:last], "/"), Name: parts[last]}, true
}

func validName(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
}
