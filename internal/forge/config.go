// Package forge opens pull requests on GitHub, GitHub Enterprise, Gitea and
// Forgejo. A token is asked for each time that it is needed, so it can rotate,
// and is sent only to the scheme, host and port of its own forge.
package forge

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"path"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Config says which forges a worker knows.
type Config struct {
	// GitHubServer is https://github.com if empty. GitHubAPI is then derived from it if empty.
	GitHubServer, GitHubAPI string
	// GiteaURL is the address of a Gitea or Forgejo, with its sub-path if it has one.
	GiteaURL string
	// GitHubToken and GiteaToken may be nil, or return "", when no token is set.
	GitHubToken, GiteaToken func(context.Context) (string, error)
	// GitHubApp, if set, wins over GitHubToken wherever it is installed.
	GitHubApp *App
	// Notify, if set, is told of each wait for a forge, and of each label or reviewer that it did not take.
	Notify func(string)
	// Pacer, if set, is asked before each write.
	Pacer Pacer
	// Patience is the most that one call spends on failed tries and the waits between
	// them. A wait that would pass it gives an *UnavailableError at once. 0 means a minute.
	Patience time.Duration
	// Accounts, if set, is where Probe keeps whose each token is, since asking GitHub costs a request.
	Accounts *sync.Map

	sleep func(context.Context, time.Duration) error // tests replace the clock
}

// site is one configured forge.
type site struct {
	name     string // "GitHub" or "Gitea"
	web, api *url.URL
	// urlVar and tokenVar name the settings that mend an error.
	urlVar, tokenVar string
	tokenFunc        func(context.Context) (string, error)
	dialect          dialect
	app              *App // or nil
}

func (s site) id() Site { return Site{Kind: strings.ToLower(s.name), Host: s.web.Host} }

// sites lists Gitea first: in Gitea Actions, GITHUB_SERVER_URL names the Gitea too.
func (c Config) sites() ([]site, error) {
	var sites []site
	if strings.TrimSpace(c.GiteaURL) != "" {
		web, err := parseAddress("GITEA_URL", strings.TrimSuffix(strings.TrimRight(c.GiteaURL, "/ \r\n"), "/api/v1"))
		if err != nil {
			return nil, err
		}
		sites = append(sites, site{"Gitea", web, web, "GITEA_URL", "GITEA_TOKEN", c.GiteaToken, giteaDialect{}, nil})
	}
	web, err := parseAddress("GITHUB_SERVER_URL", cmp.Or(strings.TrimSpace(c.GitHubServer), "https://github.com"))
	if err != nil {
		return nil, err
	}
	api, err := parseAddress("GITHUB_API_URL", cmp.Or(strings.TrimSpace(c.GitHubAPI), githubAPI(web)))
	if err != nil {
		return nil, err
	}
	if web.Host == "github.com" && strings.HasSuffix(api.Path, "/api/v3") && strings.TrimSpace(c.GitHubServer) == "" {
		// Only an Enterprise API was named: its token is not for github.com.
		web = &url.URL{Scheme: api.Scheme, Host: api.Host}
	}
	return append(sites, site{"GitHub", web, api, "GITHUB_API_URL", "GITHUB_TOKEN", c.GitHubToken, githubDialect{}, c.GitHubApp}), nil
}

func parseAddress(setting, address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(address), "/"))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" || u.User != nil || u.RawQuery != "" {
		// The value is not shown: it may hold a password.
		return nil, fmt.Errorf("%s is not a plain web address: write it as https://git.example.com, with no user or password", setting)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

func (s site) token(ctx context.Context) (string, error) {
	if s.tokenFunc == nil {
		return "", nil
	}
	token, err := s.tokenFunc(ctx)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", s.tokenVar, err)
	}
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		return "", fmt.Errorf("%s has a space, a line break or another odd character in it: set it to the token alone", s.tokenVar)
	}
	return token, nil
}

// tokenFor returns the token that serves a repository or an owner, or "".
func (s site) tokenFor(ctx context.Context, on slug) (string, error) {
	if s.app != nil && (on.owner != "" || s.app.installation != "") {
		if token, err := s.app.token(ctx, s, on); token != "" || err != nil {
			return token, err
		}
	}
	return s.token(ctx)
}

// hasCredentials makes no request.
func (s site) hasCredentials(ctx context.Context) (bool, error) {
	if s.app != nil {
		return true, nil
	}
	token, err := s.token(ctx)
	return token != "", err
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

// under returns what follows the site's sub-path in p.
func (s site) under(p string) (rest string, ok bool) {
	p, prefix := path.Clean("/"+p), s.web.Path+"/"
	if len(p) < len(prefix) || !strings.EqualFold(p[:len(prefix)], prefix) {
		return "", false
	}
	return p[len(prefix):], true
}

// Credential returns what git should log in with at an http or https address.
// The token is "" unless the address is on a configured forge. It is also ""
// where a GitHub App is not installed and no token is set, which suits a public repository.
func (c Config) Credential(ctx context.Context, address string) (user, token string, err error) {
	sites, err := c.sites()
	if err != nil {
		return "", "", err
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", "", nil // scp-like ssh addresses are not URLs
	}
	for _, s := range sites {
		if _, ok := s.under(u.Path); !ok || !sameOrigin(u, s.web) {
			continue
		}
		on := s.slugAt(u)
		err = c.caller(s).retry(ctx, on, func(*link) error {
			token, err = s.tokenFor(ctx, on)
			return err
		})
		if err != nil {
			return "", "", err
		}
		if token != "" {
			return "x-access-token", token, nil
		}
	}
	return "", "", nil
}

// Refresh forgets the cached token of the repository at an address, after git was refused with it.
func (c Config) Refresh(address string) {
	sites, _ := c.sites() // with bad settings nothing was cached
	u, err := url.Parse(address)
	for _, s := range sites {
		if err == nil && s.app != nil && sameOrigin(u, s.web) {
			s.app.forget(s.app.held(s.slugAt(u)))
		}
	}
}

// slugAt is empty if the address is not a repository's.
func (s site) slugAt(u *url.URL) slug {
	if owner, name, ok := s.serves(u); ok {
		return slug{owner, name}
	}
	return slug{}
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
	sites, err := c.sites()
	if err != nil {
		return nil, err
	}
	// Two forges can share a host, so the one with the very port comes first.
	if len(sites) == 2 && !sites[0].onPort(remote) && sites[1].onPort(remote) {
		sites = sites[1:]
	}
	for _, s := range sites {
		owner, name, ok := s.serves(remote)
		if !ok {
			continue
		}
		if has, err := s.hasCredentials(ctx); err != nil {
			return nil, err
		} else if has {
			return &Repo{caller: c.caller(s), slug: slug{owner, name}}, nil
		}
	}
	return nil, nil
}

func (s site) onPort(remote *url.URL) bool {
	return strings.EqualFold(remote.Host, s.web.Host) || hostPort(remote) == hostPort(s.web)
}

func (s site) serves(remote *url.URL) (owner, name string, ok bool) {
	host := strings.ToLower(remote.Hostname())
	if host == "ssh.github.com" || host == "www.github.com" {
		remote, host = &url.URL{Path: remote.Path}, "github.com"
	}
	isWeb := remote.Scheme == "http" || remote.Scheme == "https"
	if host != s.web.Hostname() || isWeb && !s.onPort(remote) {
		return "", "", false
	}
	rest, ok := s.under(remote.Path)
	if !isWeb && (!ok || strings.Count(rest, "/") != 1) {
		rest = strings.Trim(remote.Path, "/") // ssh addresses lack the sub-path
	}
	owner, name, _ = strings.Cut(strings.TrimSuffix(rest, ".git"), "/")
	return owner, name, validName(owner) && validName(name)
}

func validName(name string) bool {
	return strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	})
}

// GHToken returns the token that GitHub's gh program holds for a server, or ""
// if gh is missing or is not logged in there.
func GHToken(ctx context.Context, server string) (string, error) {
	web, err := parseAddress("GITHUB_SERVER_URL", cmp.Or(server, "https://github.com"))
	if err != nil {
		return "", err
	}
	limited, cancel := context.WithTimeout(ctx, 30*time.Second) // a locked keyring can hang it
	defer cancel()
	cmd := exec.CommandContext(limited, "gh", "auth", "token", "--hostname="+web.Host)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", ctx.Err()
	}
	return strings.TrimSpace(string(out)), nil
}
