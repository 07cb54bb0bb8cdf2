package githubtest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// hook is a webhook. It is told only of a Person's labels, comments, commits and statuses.
type hook struct{ url, secret string }

// Host implements forgetest.Forge.
func (s *Server) Host(t testing.TB, name string, files testkit.Files) forgetest.Repo {
	t.Helper()
	r := s.Repo(t, "acme/"+name, files)
	return forgetest.Repo{
		URL: r.URL, Git: r.Dir, DraftMark: "WIP: ",
		Person: func(name string) forgetest.Person { return r.Person(t, name) },
		Pulls: func() []forgetest.Pull {
			return phrase.Each(r.Pulls(), func(p Pull) forgetest.Pull {
				return forgetest.Pull{
					Number: p.Number, URL: p.URL, Head: p.Head, Title: p.Title, Body: p.Body, Draft: p.Draft, Open: !p.Closed, Merged: p.Merged,
				}
			})
		},
		Hook: func(url, secret string) {
			defer r.lock()()
			r.hooks = append(r.hooks, hook{url, secret})
		},
	}
}

// payload returns the delivery of an event in the repository.
func (r *Repo) payload(event object) []byte {
	defer r.lock()()
	event["repository"] = r.json()
	data, _ := json.Marshal(event) // it holds only plain values
	return data
}

// send gives a delivery to each of the repository's hooks.
func (p Person) send(payload []byte) {
	unlock := p.repo.lock()
	hooks := slices.Clone(p.repo.hooks)
	unlock()
	for _, h := range hooks {
		mac := hmac.New(sha256.New, []byte(h.secret))
		mac.Write(payload)
		forgetest.Deliver(p.t, h.url, http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}, payload)
	}
}
