package githubtest

import "net/http"

// handler runs with the server locked. Repo is nil unless the pattern names one.
type handler func(s *Server, repo *Repo, r *http.Request, body []byte, header http.Header) (status int, reply any)

// routes are by pattern, as GitHub's description spells it. Each file adds its own from init.
var routes = map[string]endpoint{}

type endpoint struct {
	handle handler
	byKey  bool // it takes the App's JWT, not a token
	free   bool // it counts against no rate limit
}

// route serves a pattern such as "GET /repos/{owner}/{repo}" to those who have a token.
func route(pattern string, handle handler) { add(pattern, endpoint{handle: handle}) }

func add(pattern string, e endpoint) {
	if _, taken := routes[pattern]; taken {
		panic("githubtest has two routes for " + pattern)
	}
	routes[pattern] = e
}
