package forge

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// Probe is what a forge made of our credentials.
type Probe struct {
	Site Site
	// URL is the forge's address. Account is "" if the credentials may not ask whose they are.
	URL, Account string
	// Err is nil if they were accepted. It is ErrUnauthorized if they were
	// refused, an *UnavailableError in an outage, and else a mistake in the settings.
	Err error
}

// Probe tries the credentials of each forge that has any, and does not wait for
// one that is down. If an address in the settings is bad, the one Probe has only an Err.
func (c Config) Probe(ctx context.Context) []Probe {
	sites, err := c.sites()
	if err != nil {
		return []Probe{{Err: err}}
	}
	var probes []Probe
	for _, s := range sites {
		if len(probes) > 0 && probes[0].URL == s.web.String() {
			continue // Gitea Actions sets GitHub's variables to the Gitea
		}
		p := Probe{Site: s.id(), URL: s.web.String()}
		var has bool
		if has, p.Err = s.hasCredentials(ctx); has {
			p.Account, p.Err = c.probe(ctx, s)
		}
		if has || p.Err != nil {
			probes = append(probes, p)
		}
	}
	return probes
}

func (c Config) probe(ctx context.Context, s site) (account string, err error) {
	hasty := c.caller(s)
	hasty.patience = 0
	if s.app != nil {
		err = hasty.retry(ctx, slug{}, func(*link) error {
			account, err = s.app.account(ctx, s)
			return err
		})
		if err != nil || s.app.installation == "" {
			return account, err
		}
		// An installation that was removed shows only when its token is used.
		return account, hasty.call(ctx, slug{}, func(l *link) error {
			_, err := c.probeGitHub(ctx, l)
			return err
		})
	}
	err = hasty.call(ctx, slug{}, func(l *link) error {
		if s.id().IsGitea() {
			account, err = probeGitea(ctx, l)
		} else {
			account, err = c.probeGitHub(ctx, l)
		}
		return err
	})
	return account, err
}

func (a *App) account(ctx context.Context, s site) (string, error) {
	client, err := a.client(s)
	if err != nil {
		return "", err
	}
	app, reply, err := client.Apps.Get(ctx, "")
	if err != nil {
		return "", appFailure(reply, err)
	}
	return app.GetSlug() + "[bot]", nil
}

// probeGitHub asks for the rate limit, which is free and needs no permission.
func (c Config) probeGitHub(ctx context.Context, l *link) (account string, err error) {
	client := l.github()
	_, reply, err := client.RateLimit.Get(ctx)
	accepted := err == nil
	// An Enterprise server with its limits off has no such route, and there the next request is free.
	if !accepted && !githubFailure(reply, err).absent() {
		return "", githubFailure(reply, err)
	}
	key := sha256.Sum256(fmt.Append(nil, l.site.api, " ", l.token))
	if accepted && isInstallationToken(l.token) {
		return "", nil
	}
	if accepted && c.Accounts != nil {
		if known, ok := c.Accounts.Load(key); ok {
			return fmt.Sprint(known), nil
		}
	}
	user, reply, err := client.Users.Get(ctx, "")
	if err != nil {
		switch failed := githubFailure(reply, err); {
		case failed.denied(): // a good token that is no person's
		case accepted:
			return "", nil
		default:
			return "", failed
		}
	}
	if c.Accounts != nil {
		c.Accounts.Store(key, user.GetLogin())
	}
	return user.GetLogin(), nil
}

func probeGitea(ctx context.Context, l *link) (account string, err error) {
	client, err := l.gitea(ctx)
	if err != nil {
		return "", err
	}
	user, reply, err := client.GetMyUserInfo()
	if err == nil {
		return user.UserName, nil
	}
	// Gitea looks at a token's scopes only after it has accepted the token.
	if failed := giteaFailure(reply, err); !failed.denied() || !failed.says("scope") {
		return "", failed
	}
	return "", nil
}
