package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/queue"
	"example.com/mm/worker"
)

// listen opens the --http address, on loopback if it names no host. With no address it returns nil.
func listen(address string) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf(`--http is %q; write it like ":8080" for loopback, or "0.0.0.0:8080"`, address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("--http: %w", err)
	}
	return listener, nil
}

func routes(w *worker.Worker, q *queue.Queue, webhook http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", w.Metrics(q))
	mux.Handle("POST /webhook", webhook)
	// A restart mends no outage, so only a process that cannot answer fails this.
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "ok") })
	mux.HandleFunc("GET /readyz", func(out http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if self := w.Describe(); !self.Ready {
			http.Error(out, self.Problem, http.StatusServiceUnavailable)
		} else if q.Ping(ctx) != nil {
			http.Error(out, queue.ErrUnreachable.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(out, "ready")
		}
	})
	return mux
}

// serveHTTP serves until stop is called.
func serveHTTP(listener net.Listener, handler http.Handler, log zerolog.Logger) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Msg("the HTTP server stopped")
		}
	}()
	log.Info().Str("url", "http://"+listener.Addr().String()).Msg("serving HTTP")
	return func() {
		server.Close()
		<-done
	}
}
