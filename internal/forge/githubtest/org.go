package githubtest

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func init() {
	route("GET /orgs/{org}/repos", func(s *Server, _ *Repo, r *http.Request, _ []byte, header http.Header) (int, any) {
		if strings.EqualFold(r.PathValue("org"), Login) {
			return problem(http.StatusNotFound, "Not Found") // the one owner who is a person
		}
		return s.listRepos(r.PathValue("org"), true, r, header)
	})
	route("GET /users/{username}/repos", func(s *Server, _ *Repo, r *http.Request, _ []byte, header http.Header) (int, any) {
		return s.listRepos(r.PathValue("username"), false, r, header)
	})
	route("GET /user/repos", func(s *Server, _ *Repo, r *http.Request, _ []byte, header http.Header) (int, any) {
		return s.listRepos(Login, true, r, header)
	})
}

// Traits are what the list of an owner's repositories says of one.
type Traits struct {
	Language       string
	Topics         []string
	Fork, Archived bool
}

// SetTraits replaces the repository's traits.
func (r *Repo) SetTraits(traits Traits) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.traits = traits
}

// listRepos gives the oldest first.
func (s *Server) listRepos(owner string, private bool, r *http.Request, header http.Header) (int, any) {
	if !slices.Contains(s.owners, strings.ToLower(owner)) {
		return problem(http.StatusNotFound, "Not Found")
	}
	repos := slices.DeleteFunc(slices.SortedFunc(maps.Values(s.repos), func(a, b *Repo) int { return a.id - b.id }), func(repo *Repo) bool {
		_, reaches := s.access(bearer(r), repo)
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
	if query := r.URL.Query(); s.pageCap > 0 {
		query.Set("per_page", strconv.Itoa(s.pageCap))
		r.URL.RawQuery = query.Encode()
	}
	return s.onePage(r, header, all)
}

// PageRepos lists that many repositories to a page, so that a small test pages too.
func (s *Server) PageRepos(most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageCap = most
}
