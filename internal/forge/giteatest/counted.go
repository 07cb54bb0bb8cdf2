package giteatest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"example.com/mm/internal/forge/forgetest"
)

// front is a proxy before Gitea, which notes the API requests that pass.
type front struct{ forgetest.RequestLog }

// StartCounted is Start for a test that calls Requests.
func StartCounted(t testing.TB) *Server {
	t.Helper()
	return start(t, "", new(front))
}

// serve returns the address of a proxy for a host.
func (f *front) serve(t testing.TB, host string) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	proxy.ErrorLog = log.New(io.Discard, "", 0) // a client that leaves is no news
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/v1") {
			f.Record(r, "/api/v1")
		}
		_ = http.NewResponseController(w).EnableFullDuplex() // git may answer before it has read all; HTTP/1 allows it
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// Requests returns the method and path of each API request so far, but for those of Client and of a Person.
// It needs StartCounted.
func (s *Server) Requests() []string { return s.front.Requests() }
