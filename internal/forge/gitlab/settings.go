// Package gitlab is the forge package for GitLab, hosted and self-managed. A merge request is mm's pull request, and a note its comment.
package gitlab

import (
	"context"
	"strings"
	"time"

	"example.com/mm/internal/forge"
)

const public, serverVar, tokenVar = "https://gitlab.com", "GITLAB_URL", "GITLAB_TOKEN"

// Kind is GitLab, as forge.New takes it.
var Kind = forge.Kind{
	Name: "GitLab", Public: public, Aliases: []string{"altssh.gitlab.com", "www.gitlab.com"},
	ServerVar: serverVar, Secrets: []string{tokenVar},
	Gap:    time.Second, // GitLab.com takes 60 notes a minute
	Server: newServer, Webhook: webhook{}, DraftMark: draftMark, PullsApart: true, Rest: time.Minute,
	Template: ".gitlab/merge_request_templates/default.md",
	Settings: []string{"GITLAB_URL and GITLAB_TOKEN"},
}

// namedServer returns the address that the token is for, if anything says. The other
// variables are those of glab and of GitLab CI, where the token has the same name.
func namedServer(env forge.Env) (setting, address string) {
	for _, setting := range []string{serverVar, "GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"} {
		if address := env.Get(setting); strings.Contains(address, "://") {
			return setting, strings.TrimSuffix(strings.TrimRight(address, "/ \r\n"), "/api/v4")
		} else if address != "" {
			return setting, "https://" + address
		}
	}
	return "", public
}

func newServer(env forge.Env) (*forge.Server, error) {
	setting, address := namedServer(env)
	web, err := forge.ParseAddress(setting, address)
	if err != nil {
		if token, unread := env.Secret(tokenVar); token == "" && unread == nil {
			return nil, nil // the variable is another program's, and must not stop the other forges
		}
		return nil, err
	}
	return &forge.Server{
		Web: web, API: web, Driver: driver{}, Nested: true, OwnerPages: "/groups/", Assumed: setting == "",
		Token:  func(context.Context) (string, error) { return env.Secret(tokenVar) },
		URLVar: serverVar, TokenVar: tokenVar, AddressVars: serverVar,
		Advice: "Set GITLAB_TOKEN to a new personal, group or project access token with the scope api, from " + web.String() +
			". If it is for another GitLab, set GITLAB_URL.",
	}, nil
}
