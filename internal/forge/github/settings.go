// Package github is the forge package for GitHub and GitHub Enterprise.
package github

import (
	"cmp"
	"context"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/forge"
)

const public, serverVar = "https://github.com", "GITHUB_SERVER_URL"

// Kind is GitHub, as forge.New takes it.
var Kind = forge.Kind{
	Name: "GitHub", Public: public, Aliases: []string{"ssh.github.com", "www.github.com"},
	ServerVar: serverVar, Secrets: []string{"GITHUB_TOKEN", "GH_TOKEN", appKey},
	Gap: time.Second, PerHour: 500, // GitHub's secondary limits
	Server: newServer, Webhook: Webhook{}, DraftMark: draftMark, Folders: []string{".github"},
	Settings: []string{"GITHUB_TOKEN", "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY_FILE"},
}

func newServer(env forge.Env) (*forge.Server, error) {
	named := env.Get(serverVar)
	web, err := forge.ParseAddress(serverVar, cmp.Or(named, public))
	if err != nil {
		return nil, err
	}
	api, err := forge.ParseAddress("GITHUB_API_URL", cmp.Or(env.Get("GITHUB_API_URL"), apiAddress(web)))
	if err != nil {
		return nil, err
	}
	d := new(driver)
	s := &forge.Server{
		Web: web, API: api, Driver: d, OwnerPages: "/orgs/",
		URLVar: "GITHUB_API_URL", TokenVar: "GITHUB_TOKEN", AddressVars: "GITHUB_SERVER_URL and GITHUB_API_URL",
		Advice: "Set GITHUB_TOKEN to a new token that may write contents and pull requests.",
	}
	if named == "" && strings.HasSuffix(api.Path, "/api/v3") {
		// Only an Enterprise API was named: its token is not for github.com.
		s.Web = &url.URL{Scheme: api.Scheme, Host: api.Host}
	}
	s.Token = tokenFrom(env, s.Web.Host)
	if cmp.Or(env.Get("GITHUB_APP_ID"), env.Get(appKey), env.Get(appKey+"_FILE")) != "" {
		d.app = newApp(s, env)
		s.App = d.app
		s.Advice = "Set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY_FILE to the App's id and a key from its settings page, and see that it is installed."
	}
	return s, nil
}

// apiAddress returns where a GitHub server has its API.
func apiAddress(web *url.URL) string {
	if web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com") {
		return "https://api." + web.Host
	}
	return web.String() + "/api/v3"
}

// tokenFrom asks gh once, and only when GitHub turns out to be needed and no token is set.
func tokenFrom(env forge.Env, host string) func(context.Context) (string, error) {
	fromGH := sync.OnceValue(func() string {
		token := ghToken(host)
		env.Secrets.Add(token)
		return token
	})
	return func(context.Context) (string, error) {
		if token, err := env.Secret("GITHUB_TOKEN", "GH_TOKEN"); token != "" || err != nil || !env.AskCLI {
			return token, err
		}
		return fromGH(), nil
	}
}

// ghToken returns the token that the gh program holds for a host, or "" if gh is missing or is not logged in there.
func ghToken(host string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second) // a locked keyring can hang it
	defer cancel()
	cmd := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname="+host)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}
