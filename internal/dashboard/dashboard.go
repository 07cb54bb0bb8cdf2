// Package dashboard is the dashboard and its JSON API. It reads and writes the queue
// as mm-submit does, and keeps nothing between one request and the next.
package dashboard

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/inbox"
	"example.com/mm/queue"
)

// Dashboard is what the pages and the API stand on.
type Dashboard struct {
	Queue *queue.Queue
	Env   *config.Env
	Token Token
	// Forges are the worker's, and are asked only for a merge.
	Forges forge.Config
	// Allows says why the worker would not take a repository; nil if it would.
	Allows func(repo string) error
	// Prepare does to a new job what mm-submit would, and refuses what that would refuse.
	Prepare func(context.Context, queue.Spec) (queue.Spec, error)
}

var (
	//go:embed assets
	assets embed.FS
	//go:embed index.html
	indexHTML string
)

// policy lets a page load only the worker's own files, and turn no string into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the dashboard at /, and the API under /api/.
func (d Dashboard) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", d.index)
	mux.HandleFunc("GET /assets/{name}", func(out http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(out, r, assets, "assets/"+r.PathValue("name"))
	})
	mux.Handle("/api/", d.guard(d.api()))
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		header := out.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		mux.ServeHTTP(out, r)
	})
}

func (d Dashboard) api() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve http.Handler, parameters ...string) {
		mux.Handle(pattern, taking(parameters, serve))
	}
	route("GET /api/jobs", asJSON(d.list), "state", "skipped", "repo", "limit", "after")
	route("POST /api/jobs", asJSON(d.submit))
	route("GET /api/jobs/{id}", ofJob(d, oneJob), "without")
	route("GET /api/jobs/{id}/parts", ofJob(d, d.parts), "state", "name", "left_out", "offset", "limit")
	route("GET /api/jobs/{id}/log", ofJob(d, d.log), "after", "limit", "while", "clip")
	route("GET /api/jobs/{id}/diff", ofJob(d, d.diff), "after", "file")
	route("GET /api/jobs/{id}/patch", http.HandlerFunc(d.patch))
	route("GET /api/jobs/{id}/pull", ofJob(d, d.pull))
	route("POST /api/jobs/{id}/answer", ofJob(d, d.answer))
	route("POST /api/jobs/{id}/cancel", ofJob(d, d.cancel))
	route("POST /api/jobs/{id}/retry", ofJob(d, d.retry))
	route("GET /api/inbox", asJSON(d.inbox), "limit")
	route("POST /api/inbox/{id}/dismiss", asJSON(d.dismiss))
	route("POST /api/inbox/{id}/merge", asJSON(d.mergeEntry))
	route("GET /api/counts", asJSON(d.counts))
	route("GET /api/activity", asJSON(d.activity), "step", "periods")
	route("GET /api/workers", asJSON(d.workers))
	route("GET /api/batches", asJSON(d.batches))
	route("GET /api/batches/{name}", asJSON(d.batch), "run")
	route("GET /api/batches/{name}/runs", asJSON(d.earlierRuns))
	route("POST /api/batches/{name}/publish", asJSON(d.publishBatch))
	route("POST /api/batches/{name}/retry", asJSON(d.retryBatch))
	route("POST /api/batches/{name}/merge", asJSON(d.mergeBatch))
	route("GET /api/schedules", asJSON(d.schedules))
	mux.HandleFunc("/", func(out http.ResponseWriter, r *http.Request) {
		fail(out, refusef(http.StatusNotFound, "the API has no %s %.200s; docs/api.md lists its routes", r.Method, r.URL.Path))
	})
	return mux
}

// index is the same for everyone, and holds nothing of the queue: until its
// script has a token to send, it is the form that asks for one.
func (d Dashboard) index(out http.ResponseWriter, r *http.Request) {
	var profiles strings.Builder
	for _, name := range config.ProfileNames() {
		fmt.Fprintf(&profiles, "<option>%s</option>", html.EscapeString(name))
	}
	out.Header().Set("Content-Type", "text/html; charset=utf-8")
	if d.Token.check(r) != nil {
		challenge(out)
		out.WriteHeader(http.StatusUnauthorized)
	}
	_, _ = io.WriteString(out, strings.Replace(indexHTML, "<!-- profiles -->", profiles.String(), 1)) // the browser has left
}

// guard needs no list of hosts against DNS rebinding: a browser sends no token of
// itself, and a page under another name cannot read the one that ours has kept.
func (d Dashboard) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if origins.Check(r) != nil {
			fail(out, refusef(http.StatusForbidden, "the API takes no request from another site's page"))
		} else if err := d.Token.check(r); err != nil {
			fail(out, err)
		} else {
			next.ServeHTTP(out, r)
		}
	})
}

// taking refuses all but the named parameters, since a filter that is mistyped would else select every job.
func taking(parameters []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		for name, values := range query {
			if !slices.Contains(parameters, name) {
				err = fmt.Errorf("there is no parameter %.40q; this route takes %s", name, cmp.Or(strings.Join(parameters, ", "), "none"))
			} else if len(values) > 1 && name != "state" {
				err = fmt.Errorf("%s is given more than once", name)
			}
		}
		if err != nil {
			fail(out, refusef(http.StatusBadRequest, "the query: %w", err))
			return
		}
		next.ServeHTTP(out, r)
	})
}

func asJSON[Reply any](answer func(*http.Request) (Reply, error)) http.Handler {
	return http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if reply, err := answer(r); err != nil {
			fail(out, err)
		} else {
			// Every route that answers with a job comes by here.
			if job, ok := any(&reply).(*queue.Job); ok {
				job.Spec = setup.Shown(job.Spec)
			}
			write(out, http.StatusOK, reply)
		}
	})
}

// ofJob serves a route whose path has a job's id, or the start of one.
func ofJob[Reply any](d Dashboard, answer func(*http.Request, queue.Job) (Reply, error)) http.Handler {
	return asJSON(func(r *http.Request) (none Reply, _ error) {
		job, err := d.find(r)
		if err != nil {
			return none, err
		}
		return answer(r, job)
	})
}

func (d Dashboard) find(r *http.Request) (queue.Job, error) {
	job, err := d.Queue.Find(r.Context(), r.PathValue("id"))
	if errors.Is(err, queue.ErrNotFound) {
		err = refusef(http.StatusNotFound, "no job has the id %.100q", r.PathValue("id"))
	}
	return job, err
}

func write[Reply any](out http.ResponseWriter, status int, reply Reply) {
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(status)
	_ = json.NewEncoder(out).Encode(reply) // the caller has left
}

// refusal is an error that says which status it is answered with.
type refusal struct {
	status int
	error
}

func refusef(status int, format string, args ...any) error {
	return refusal{status, fmt.Errorf(format, args...)}
}

// fail is the one place where errors become statuses.
func fail(out http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	switch refused, ok := errors.AsType[refusal](err); {
	case ok:
		status = refused.status
	case errors.Is(err, queue.ErrRefused):
		status = http.StatusBadRequest
	case errors.Is(err, queue.ErrNotFound), errors.Is(err, batch.ErrUnknown), errors.Is(err, inbox.ErrUnknown):
		status = http.StatusNotFound
	case errors.Is(err, queue.ErrUnreachable):
		status = http.StatusServiceUnavailable
	}
	if status == http.StatusUnauthorized {
		challenge(out)
	}
	write(out, status, struct {
		Error string `json:"error"`
	}{err.Error()})
}

func challenge(out http.ResponseWriter) { out.Header().Set("WWW-Authenticate", `Bearer realm="mm"`) }
