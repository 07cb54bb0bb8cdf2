// Package gitlab is the forge package for GitLab, hosted and self-managed. A merge request is mm's pull request, and a note its comment.
package gitlab

import (
	"cmp"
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

func newServer(env forge.Env) (*forge.Server, error) {
	web, err := forge.ParseAddress(serverVar, strings.TrimSuffix(strings.TrimRight(cmp.Or(env.Get(serverVar), public), "/ \r\n"), "/api/v4"))
	if err != nil {
		return nil, err
	}
	return &forge.Server{
		Web: web, API: web, Driver: driver{}, Nested: true, OwnerPages: "/groups/",
		Token:  func(context.Context) (string, error) { return env.Secret(tokenVar) },
		URLVar: serverVar, TokenVar: tokenVar, AddressVars: serverVar,
		Advice: "Set GITLAB_TOKEN to a new personal, group or project access token with the scope api, from " + web.String() + ".",
	}, nil
}
