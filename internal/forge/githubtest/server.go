// Package githubtest is a stand-in for GitHub on loopback: git over HTTP, and the
// parts of the REST and GraphQL APIs that mm uses. Every API request and reply is checked
// against GitHub's published OpenAPI description or GraphQL schema, and a mismatch fails the test.
//
// The description comes from `npm install -g @octokit/openapi`, or from the file
// that GITHUB_OPENAPI names. It lacks the size limits and the wording of errors;
// those follow what GitHub's users have reported. The schema is @octokit/graphql-schema, installed beside it.
package githubtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
)

// Login is the user who owns the Server's token.
const Login = "pat"

// Server is a running test server, laid out as GitHub Enterprise is.
type Server struct {
	// URL, API and Token are the values for GITHUB_SERVER_URL, GITHUB_API_URL and GITHUB_TOKEN.
	URL, API, Token string
	forgetest.RequestLog

	t           testing.TB
	description *description

	mu      sync.Mutex
	options Options
	repos   map[string]*Repo
	faults  []Fault
	owners  []string // in lower case, in the order of their first repositories
	app     *App

	limits             Limits
	primary, secondary window
	refused            int
	pageCap            int
}

// Options change how the server behaves from then on.
type Options struct {
	// Token replaces the Server's first token, as a rotation does.
	Token string
	// Scopes are those of a classic token, such as "repo, gist".
	Scopes string
	// ReadOnly makes the token's owner a reader of every repository.
	ReadOnly bool
	// NoPermissions leaves permissions out of repositories, and FalsePermissions
	// sets all to false. Tokens of Apps and Actions meet both.
	NoPermissions, FalsePermissions bool
	// NoDrafts refuses draft pull requests, as some plans do.
	NoDrafts bool
	Archived bool
	// NoPulls turns pull requests off in every repository.
	NoPulls bool
	// FineGrained makes the token one that may not read check runs.
	FineGrained bool
	// Checking makes GitHub say that it does not know yet whether a pull request can be merged.
	Checking bool
	// NoRateLimit takes away the route for the rate limit, as on an Enterprise server by default.
	NoRateLimit bool
}

// Fault spoils one API request.
type Fault struct {
	// Method, if set, lets other requests pass.
	Method string
	// Status, Message and Header are the reply. With no Status the connection is cut.
	Status  int
	Message string
	Header  http.Header
	// After does the request's work first, so that only the reply is lost.
	After bool
	// Meanwhile, if set, runs before the request, which is then served as usual.
	Meanwhile func()
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	description, err := loadDescription()
	if errors.Is(err, os.ErrNotExist) {
		testkit.Missing(t, "GitHub's API description is missing: npm install -g @octokit/openapi")
	}
	testkit.Must(t, err)
	s := &Server{
		Token: "ghp_madeUpForTests0123456789abcdefghijkl",
		t:     t, description: description, repos: map[string]*Repo{},
	}
	mux := http.NewServeMux()
	for _, table := range []map[string]handler{routes, appRoutes} {
		for pattern, handle := range table {
			s.route(mux, pattern, handle)
		}
	}
	mux.HandleFunc("POST /api/graphql", s.serveGraphQL)
	mux.HandleFunc("/", s.serveRepo)
	url, start := forgetest.Listen(t, mux)
	s.URL, s.API = url, url+"/api/v3"
	start()
	return s
}

// Env returns the settings that point mm at this server.
func (s *Server) Env() []string {
	return []string{"GITHUB_SERVER_URL=" + s.URL, "GITHUB_API_URL=" + s.API, "GITHUB_TOKEN=" + s.Token}
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Set replaces the options.
func (s *Server) Set(options Options) {
	defer s.lock()()
	s.options = options
}

// Fail queues faults, which happen once each, in order.
func (s *Server) Fail(faults ...Fault) {
	defer s.lock()()
	s.faults = append(s.faults, faults...)
}

// object is a JSON reply. The description, not a Go type, says what it may hold.
type object = map[string]any

func problem(status int, message string, details ...object) (int, any) {
	reply := object{"message": message, "documentation_url": "https://docs.github.com/rest"}
	if len(details) > 0 {
		reply["errors"] = details
	}
	return status, reply
}

func (s *Server) route(mux *http.ServeMux, pattern string, handle handler) {
	mux.HandleFunc(strings.Replace(pattern, " ", " /api/v3", 1), func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		if err := s.description.checkRequest(pattern, r, body); err != nil {
			s.t.Errorf("the request %s breaks GitHub's description: %v", pattern, err)
		}
		status, reply := s.answer(w, r, func() (int, any) {
			return s.serve(pattern, handle, call{Request: r, server: s, body: body, header: w.Header()})
		})
		if status == http.StatusNoContent || status == http.StatusFound && reply == nil {
			w.WriteHeader(status)
			return
		}
		data, err := json.Marshal(reply)
		if err == nil {
			data, err = s.description.completeReply(pattern, status, data)
		}
		if err != nil {
			s.t.Errorf("the reply %d to %s breaks GitHub's description: %v", status, pattern, err)
		}
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write(data) // the client may have left
	})
}

// answer returns the reply of work, or of the fault that is due.
func (s *Server) answer(w http.ResponseWriter, r *http.Request, work func() (int, any)) (int, any) {
	fault, faulty := s.nextFault(r)
	if fault.Meanwhile != nil {
		fault.Meanwhile()
	}
	if !faulty || fault.Meanwhile != nil {
		return work()
	}
	if fault.After {
		work()
	}
	if fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), fault.Header)
	return problem(fault.Status, cmp.Or(fault.Message, http.StatusText(fault.Status)))
}

func (s *Server) nextFault(r *http.Request) (fault Fault, ok bool) {
	defer s.lock()()
	s.Record(r, "/api/v3")
	if len(s.faults) == 0 || s.faults[0].Method != "" && s.faults[0].Method != r.Method {
		return fault, false
	}
	fault, s.faults = s.faults[0], s.faults[1:]
	return fault, true
}

func bearer(r *http.Request) string {
	_, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return token
}

func (s *Server) serve(pattern string, handle handler, c call) (int, any) {
	defer s.lock()()
	r, header, byKey := c.Request, c.header, appRoutes[pattern] != nil
	repo := s.repos[strings.ToLower(r.PathValue("owner")+"/"+r.PathValue("repo"))]
	good, reaches := s.access(bearer(r), repo)
	if byKey {
		good, reaches = s.app.signed(bearer(r)), repo != nil
	}
	if !good {
		return problem(http.StatusUnauthorized, "Bad credentials")
	}
	if !byKey && pattern != "GET /rate_limit" {
		if refusal := s.spend(r, header); refusal != "" {
			s.refused++
			return problem(http.StatusForbidden, refusal)
		}
	}
	if s.options.Scopes != "" {
		header.Set("X-Oauth-Scopes", s.options.Scopes)
	}
	if r.PathValue("repo") != "" && !reaches && (repo == nil || !repo.public || r.Method != http.MethodGet) {
		return problem(http.StatusNotFound, "Not Found")
	}
	if number, err := strconv.Atoi(r.PathValue("pull_number") + r.PathValue("issue_number")); err == nil {
		if number < 1 || number > len(repo.issues) {
			return problem(http.StatusNotFound, "Not Found")
		}
		c.issue = repo.issues[number-1]
	}
	c.repo = repo
	return handle(c)
}

// serveRepo serves git, and files at /owner/name/blob/commit/path.
func (s *Server) serveRepo(w http.ResponseWriter, r *http.Request) {
	owner, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	name, rest, _ := strings.Cut(rest, "/")
	s.mu.Lock()
	repo, options := s.repos[strings.ToLower(owner+"/"+strings.TrimSuffix(name, ".git"))], s.options
	_, token, _ := r.BasicAuth()
	good, reaches := s.access(token, repo)
	public := repo != nil && repo.public
	s.mu.Unlock()

	isPush := rest == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"
	open := public && !isPush
	switch {
	case !good && (token != "" || !open):
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	case !reaches && !open:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case isPush && (options.ReadOnly || options.Archived):
		http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
	case strings.HasPrefix(rest, "blob/"):
		commit, path, _ := strings.Cut(strings.TrimPrefix(rest, "blob/"), "/")
		file, err := repo.Git("cat-file", "blob", "--end-of-options", commit+":"+path)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(file) // the client may have left
	default:
		repo.Serve(w, r, rest)
	}
}
