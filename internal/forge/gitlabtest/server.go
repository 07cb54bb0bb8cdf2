// Package gitlabtest is a stand-in for GitLab on loopback: git over HTTP, webhooks, and what mm uses of the REST and GraphQL APIs.
//
// It is held to the official client. A route that the client does not have fails the test, and so does a parameter that the
// client's options for that route lack. Every REST reply is one of the client's types. The client says nothing of GraphQL's
// fields or of what GitLab does with a request, so those follow GitLab's source. No real GitLab was compared.
package gitlabtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge/forgetest"
)

// Login is the user who owns the Server's token, and is a maintainer of each project at first.
const Login = "pat"

// Server is a running test server.
type Server struct {
	// URL and Token are the values for GITLAB_URL and GITLAB_TOKEN.
	URL, Token string
	forgetest.RequestLog

	t       testing.TB
	mu      sync.Mutex
	options Options
	repos   []*Repo
	users   []string // by id, from 1
	faults  []int
	lastID  int64
}

// Options change how the server behaves from then on.
type Options struct {
	// Scope replaces the token's, which is api.
	Scope string
	// PageSize, if set, is the most that a list gives at once.
	PageSize int
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{Token: "glpat-" + "madeUpForTests012345", t: t, users: []string{Login}}
	mux := http.NewServeMux()
	for pattern, route := range routes {
		path := wildcard.ReplaceAllString(pattern[strings.Index(pattern, "/"):], ":id")
		if !slices.ContainsFunc(gitlab.Routes(), func(known gitlab.Route) bool { return known.String() == path }) {
			t.Fatalf("the client has no route %s", pattern)
		}
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v4", 1), s.api(route))
	}
	mux.HandleFunc("POST /api/graphql", s.api(with(graphQL)))
	mux.HandleFunc("/", s.serveGit)
	url, start := forgetest.Listen(t, mux)
	s.URL = url
	start()
	return s
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

// Env implements forgetest.Forge.
func (s *Server) Env() []string { return []string{"GITLAB_URL=" + s.URL, "GITLAB_TOKEN=" + s.Token} }

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Set replaces the options.
func (s *Server) Set(options Options) {
	defer s.lock()()
	s.options = options
}

// Fail has the next API requests answered with these statuses in plain text, as GitLab's front does. A 429 asks for 7 seconds.
func (s *Server) Fail(statuses ...int) {
	defer s.lock()()
	s.faults = append(s.faults, statuses...)
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// user makes an account if there is none.
func (s *Server) user(login string) *gitlab.BasicUser {
	if !slices.Contains(s.users, login) {
		s.users = append(s.users, login)
	}
	return &gitlab.BasicUser{ID: int64(slices.Index(s.users, login) + 1), Username: login, State: "active"}
}

// call is one API request. Its handler runs with the server locked.
type call struct {
	*http.Request
	*Server
	body   []byte
	header http.Header // the reply's
	// repo and thread are those that the path names, if it does.
	repo   *Repo
	thread *thread
}

// A handler's reply is a value of the client's, a problem, or a log as a string.
type handler func(call) (status int, reply any)

type problem struct {
	Message any `json:"message"`
}

func refuse(status int) (int, any) {
	return status, problem{fmt.Sprint(status, " ", http.StatusText(status))}
}

// with makes the handler of a route for which the client takes the options O. A query stays in the request.
func with[O any](handle func(call, O) (int, any)) handler {
	return func(c call) (int, any) {
		var options O
		for name := range c.Request.URL.Query() {
			if !hasParameter(reflect.TypeFor[O](), name) {
				c.t.Errorf("%T has no parameter %s", options, name)
			}
		}
		strict := json.NewDecoder(bytes.NewReader(c.body))
		if strict.DisallowUnknownFields(); len(c.body) > 0 {
			if err := strict.Decode(&options); err != nil {
				c.t.Errorf("the body of %s %s is no %T: %v", c.Method, c.Request.URL, options, err)
			}
		}
		return handle(c, options)
	}
}

// none are the options of a route that takes none.
type none struct{}

func hasParameter(options reflect.Type, name string) bool {
	return slices.ContainsFunc(reflect.VisibleFields(options), func(field reflect.StructField) bool {
		tag, _, _ := strings.Cut(field.Tag.Get("url"), ",")
		return tag == name
	})
}

func (c call) number(name string) int64 {
	n, _ := strconv.ParseInt(c.PathValue(name), 10, 64) // nothing has the number 0
	return n
}

// asks reports whether a filter is not set, or lets a value pass.
func (c call) asks(filter, value string) bool {
	wanted := c.Request.URL.Query()[filter]
	return wanted == nil || slices.Contains(wanted, value) || filter == "state" && wanted[0] == "all"
}

func onePage[T any](c call, all []T) (int, any) {
	number, _ := strconv.Atoi(cmp.Or(c.FormValue("page"), "1")) // the client sends numbers
	size, _ := strconv.Atoi(cmp.Or(c.FormValue("per_page"), "20"))
	size = min(size, cmp.Or(c.options.PageSize, 100))
	if number*size < len(all) {
		c.header.Set("X-Next-Page", strconv.Itoa(number+1))
	}
	return http.StatusOK, append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}

func (s *Server) api(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		defer s.lock()()
		status, reply := s.serve(call{Request: r, Server: s, body: body, header: w.Header()}, handle)
		if text, ok := reply.(string); ok {
			http.Error(w, text, status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if w.WriteHeader(status); reply != nil {
			_ = json.NewEncoder(w).Encode(reply) // the client may have left
		}
	}
}

func (s *Server) serve(c call, handle handler) (int, any) {
	s.Record(c.Request, "/api/v4")
	if len(s.faults) > 0 {
		status := s.faults[0]
		if s.faults = s.faults[1:]; status == http.StatusTooManyRequests {
			c.header.Set("Retry-After", "7")
		}
		return status, "Retry later"
	}
	if !c.signedIn() && c.Request.URL.Path != "/api/graphql" { // that takes a bad token for none
		return refuse(http.StatusUnauthorized)
	}
	if name := c.PathValue("project"); name != "" {
		if c.repo = s.find(name, true); c.repo == nil {
			return refuse(http.StatusNotFound)
		}
	}
	for name, pull := range map[string]bool{"issue": false, "pull": true} {
		if c.PathValue(name) != "" {
			if c.thread = c.repo.thread(pull, int(c.number(name))); c.thread == nil {
				return refuse(http.StatusNotFound)
			}
		}
	}
	return handle(c)
}

func (c call) signedIn() bool { return c.Header.Get("Authorization") == "Bearer "+c.Token }

// find returns the project at a path, or if moved is set the one that was there.
func (s *Server) find(path string, moved bool) *Repo {
	for _, r := range s.repos {
		if strings.EqualFold(r.project.PathWithNamespace, path) || moved && strings.EqualFold(r.firstPath, path) {
			return r
		}
	}
	return nil
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request) {
	path, rest, _ := strings.Cut(r.URL.Path[1:], ".git/")
	unlock := s.lock()
	repo := s.find(path, true)
	writes := repo != nil && repo.roles[Login] >= gitlab.DeveloperPermissions
	unlock()
	switch _, token, _ := r.BasicAuth(); {
	case token != s.Token:
		w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
		http.Error(w, "HTTP Basic: Access denied.", http.StatusUnauthorized)
	case repo == nil:
		http.Error(w, "The project you were looking for could not be found.", http.StatusNotFound)
	case !writes && (rest == "git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"):
		http.Error(w, "You are not allowed to push code to this project.", http.StatusForbidden)
	default:
		repo.Serve(w, r, rest)
	}
}
