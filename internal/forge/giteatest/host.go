package giteatest

import (
	"testing"

	"code.gitea.io/sdk/gitea"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// events are those that docs/issues.md asks for.
var events = []string{
	"issues_only", "issue_label", "issue_comment", "pull_request_only", "pull_request_comment", "pull_request_review",
	"push", "pull_request_sync", "status",
}

// Host implements forgetest.Forge.
func (s *Server) Host(t testing.TB, name string, files testkit.Files) forgetest.Repo {
	t.Helper()
	r := s.PrivateRepo(t, name, files)
	return forgetest.Repo{
		URL: r.URL, Git: r.AuthURL, DraftMark: "WIP: ",
		Person: func(name string) forgetest.Person { return r.Person(t, name) },
		Pulls: func() []forgetest.Pull {
			return phrase.Each(r.Pulls(t), func(p *gitea.PullRequest) forgetest.Pull {
				return forgetest.Pull{
					Number: int(p.Index), URL: p.HTMLURL, Head: p.Head.Name, Title: p.Title, Body: p.Body,
					Draft: p.Draft, Open: p.State == gitea.StateOpen, Merged: p.HasMerged,
				}
			})
		},
		Hook: func(url, secret string) {
			_, _, err := s.Client.CreateRepoHook(s.User, name, gitea.CreateHookOption{
				Type: gitea.HookTypeGitea, Active: true, Events: events,
				Config: map[string]string{"url": url, "content_type": "json", "secret": secret},
			})
			testkit.Must(t, err)
		},
	}
}
