package githubtest

import (
	"cmp"
	"fmt"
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
	query := r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	page, _ := strconv.Atoi(query.Get("page"))
	size, page = min(cmp.Or(max(size, 0), 30), cmp.Or(s.pageCap, 100)), max(page, 1)
	if page*size < len(repos) {
		query.Set("page", strconv.Itoa(page+1))
		header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, s.URL, r.URL.Path, query.Encode()))
	}
	reply := []object{}
	for _, repo := range repos[min((page-1)*size, len(repos)):min(page*size, len(repos))] {
		listed, traits := repo.json(), repo.traits
		listed["fork"], listed["archived"], listed["topics"] = traits.Fork, traits.Archived, append([]string{}, traits.Topics...)
		if listed["language"] = nil; traits.Language != "" {
			listed["language"] = traits.Language
		}
		reply = append(reply, listed)
	}
	return http.StatusOK, reply
}

// PageRepos lists at most that many repositories to a page, so that a small test pages too.
func (s *Server) PageRepos(most int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageCap = most
}
