package config

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"example.com/mm/internal/forge"
)

// appKey is the one secret that has several lines.
const appKey = "GITHUB_APP_PRIVATE_KEY"

// Forges returns the forges that the environment names. With askGH, GitHub's gh
// program stands in for a token that is not set. The result holds a cache of
// tokens, which its copies share, so call this once.
func (w Worker) Forges(askGH bool) forge.Config {
	env := w.Env
	server := env.Get("GITHUB_SERVER_URL")
	// gh is asked once, and only when GitHub turns out to be needed.
	fromGH := sync.OnceValues(func() (string, error) {
		token, err := forge.GHToken(context.Background(), server)
		env.Secrets.Add(token)
		return token, err
	})
	forges := forge.Config{
		GitHubServer: server, GitHubAPI: env.Get("GITHUB_API_URL"), GiteaURL: env.Get("GITEA_URL"), Accounts: &sync.Map{},
		GiteaToken: func(context.Context) (string, error) { return env.Secret("GITEA_TOKEN") },
		GitHubToken: func(context.Context) (string, error) {
			if token, err := env.Secret("GITHUB_TOKEN", "GH_TOKEN"); token != "" || err != nil || !askGH {
				return token, err
			}
			return fromGH()
		},
	}
	if id := env.Get("GITHUB_APP_ID"); id != "" || env.hasSecret(appKey) {
		key := func() (string, error) { return env.Secret(appKey) }
		forges.GitHubApp = forge.NewApp(id, env.Get("GITHUB_APP_INSTALLATION_ID"), key, env.Secrets)
	}
	return forges
}

var (
	pemBlock = regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----)(.*?)(-----END [A-Z ]*PRIVATE KEY-----)`)
	// escapedBreak has any number of backslashes, since each layer of quoting may double them.
	escapedBreak = regexp.MustCompile(`\\+[rn]`)
)

// tidyPEM gives a pasted key its lines back, whether they became escapes or
// spaces, and drops what stands around it. The redactor goes by those lines too.
func tidyPEM(text string) string {
	parts := pemBlock.FindStringSubmatch(text)
	if parts == nil {
		return strings.TrimSpace(text)
	}
	lines := strings.Fields(escapedBreak.ReplaceAllString(parts[2], " "))
	return parts[1] + "\n" + strings.Join(lines, "\n") + "\n" + parts[3]
}
