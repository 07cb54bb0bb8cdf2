// Package gitea is the forge package for Gitea and Forgejo.
package gitea

import (
	"context"
	"strings"

	"example.com/mm/internal/forge"
)

// Kind is Gitea, as forge.New takes it.
var Kind = forge.Kind{
	Name: "Gitea", ServerVar: "GITEA_URL", Secrets: []string{"GITEA_TOKEN"},
	Server: newServer, Webhook: webhook{}, DraftMark: draftMark, Folders: []string{".forgejo", ".gitea"},
	Settings: []string{"GITEA_URL and GITEA_TOKEN"},
}

func newServer(env forge.Env) (*forge.Server, error) {
	address := env.Get("GITEA_URL")
	if address == "" {
		return nil, nil
	}
	web, err := forge.ParseAddress("GITEA_URL", strings.TrimSuffix(strings.TrimRight(address, "/ \r\n"), "/api/v1"))
	if err != nil {
		return nil, err
	}
	return &forge.Server{
		Web: web, API: web, Driver: driver{}, OwnerPages: "/orgs/",
		Token:  func(context.Context) (string, error) { return env.Secret("GITEA_TOKEN") },
		URLVar: "GITEA_URL", TokenVar: "GITEA_TOKEN", AddressVars: "GITEA_URL",
		Advice: "Set GITEA_TOKEN to a new token with the scope write:repository, from " + web.String() + "/user/settings/applications.",
	}, nil
}
