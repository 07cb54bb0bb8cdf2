// Package forges lists the forges that mm knows. A new forge's Kind is added here.
package forges

import (
	"strings"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitea"
	"example.com/mm/internal/forge/github"
	"example.com/mm/internal/forge/gitlab"
	"example.com/mm/internal/store/kv"
)

// Kinds are the forges. The first has the repositories that are written as owner/name. Where
// two have one address, the later wins: in Gitea Actions, GITHUB_SERVER_URL names the Gitea too.
var Kinds = []forge.Kind{
	github.Kind,
	gitea.Kind,
	gitlab.Kind,
}

// Every program that can use a forge's token links this package, so its config always knows to guard that token.
func init() {
	for _, kind := range Kinds {
		config.RegisterForge(config.Forge{
			Key: strings.ToLower(kind.Name), ServerVar: kind.ServerVar, Public: kind.Public,
			Secrets: kind.Secrets, Pace: kv.Pace{Gap: kind.Gap, PerHour: kind.PerHour},
		})
	}
}

// New returns the forges that the environment names. With askCLI, a forge's own program,
// such as gh, stands in for a token that is not set. The result caches tokens, so call this once.
func New(env *config.Env, askCLI bool) forge.Config {
	return forge.New(forge.Env{Get: env.Get, Secret: env.Secret, Secrets: env.Secrets, AskCLI: askCLI}, Kinds...)
}
