package githubtest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Traits are what the list of an owner's repositories says of one.
type Traits struct {
	Language       string
	Topics         []string
	Fork, Archived bool
}

// SetTraits replaces the repository's traits.
func (r *Repo) SetTraits(traits Traits) {
	defer r.lock()()
	r.traits = traits
}

func listOrgRepos(c call) (int, any) {
	if strings.EqualFold(c.PathValue("org"), Login) {
		return problem(http.StatusNotFound, "Not Found") // the one owner who is a person
	}
	return c.listRepos(c.PathValue("org"), true)
}

// listRepos gives the oldest first.
func (c call) listRepos(owner string, private bool) (int, any) {
	s := c.server
	if !slices.Contains(s.owners, strings.ToLower(owner)) {
		return problem(http.StatusNotFound, "Not Found")
	}
	repos := slices.DeleteFunc(slices.SortedFunc(maps.Values(s.repos), func(a, b *Repo) int { return a.id - b.id }), func(repo *Repo) bool {
		_, reaches := s.access(bearer(c.Request), repo)
		return !strings.EqualFold(repo.owner, owner) || !repo.public && (!private || !reaches)
	})
	var all []object
	for _, repo := range repos {
		listed, traits := repo.json(), repo.traits
		listed["fork"], listed["archived"], listed["topics"] = traits.Fork, traits.Archived, append([]string{}, traits.Topics...)
		if listed["language"] = nil; traits.Language != "" {
			listed["language"] = traits.Language
		}
		all = append(all, listed)
	}
	if query := c.URL.Query(); s.pageCap > 0 {
		query.Set("per_page", strconv.Itoa(s.pageCap))
		c.URL.RawQuery = query.Encode()
	}
	return c.onePage(all)
}

// PageRepos lists that many repositories to a page, so that a small test pages too.
func (s *Server) PageRepos(most int) {
	defer s.lock()()
	s.pageCap = most
}
