package forgetest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Listen returns an address on loopback, and what serves mux there until the test ends.
// A request under /api/ that mux has no route for fails the test.
func Listen(t testing.TB, mux *http.ServeMux) (url string, start func()) {
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the forge's stand-in does not serve %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	server := httptest.NewUnstartedServer(mux)
	t.Cleanup(server.Close)
	return "http://" + server.Listener.Addr().String(), server.Start
}

// RequestLog gives a test server its Requests. It is safe for concurrent use.
type RequestLog struct {
	mu       sync.Mutex
	requests []string
}

// Record adds a request, less the prefix that the API's paths have.
func (l *RequestLog) Record(r *http.Request, prefix string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, r.Method+" "+strings.TrimPrefix(r.URL.Path, prefix))
}

// Requests returns the method and path of each request so far.
func (l *RequestLog) Requests() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}
