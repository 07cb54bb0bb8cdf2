package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/dashboard"
	"example.com/mm/internal/source/jobspec"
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
		return nil, fmt.Errorf(`--http is %q; write it like ":8081" for loopback, or "0.0.0.0:8081"`, address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("--http: %w; choose another address", err)
	}
	return listener, nil
}

func routes(w *worker.Worker, q *queue.Queue, webhook, dashboard http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	for _, path := range []string{"/{$}", "/assets/", "/api/"} {
		mux.Handle(path, dashboard)
	}
	mux.Handle("GET /metrics", w.Metrics(q))
	mux.Handle("POST /webhook", webhook)
	// A restart ends no outage, so only a process that cannot answer fails this.
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "ok") })
	mux.HandleFunc("GET /readyz", func(out http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		if self := w.Describe(); !self.Ready {
			http.Error(out, self.Problem, http.StatusServiceUnavailable)
		} else if err := q.Ping(ctx); err != nil {
			if !errors.Is(err, queue.ErrUnreachable) {
				err = queue.ErrUnreachable
			}
			http.Error(out, err.Error(), http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(out, "ready")
		}
	})
	return mux
}

// serveHTTP serves until stop is called.
func (p *program) serveHTTP(
	cmd *cobra.Command, listener net.Listener, env *config.Env, w *worker.Worker, q *queue.Queue, webhook http.Handler, log zerolog.Logger,
) (stop func(), err error) {
	token, err := dashboard.NewToken(env)
	if err != nil {
		return nil, err
	}
	dashboard := dashboard.Dashboard{
		Queue: q, Env: env, Token: token, Forges: w.Forges(q, queue.PriorityNormal), Allows: w.Allows,
		Prepare: func(ctx context.Context, spec queue.Spec) (queue.Spec, error) {
			return jobspec.Prepare(ctx, spec, env, p.place.Embedded(env))
		},
	}
	server := &http.Server{
		Handler:           routes(w, q, webhook, dashboard.Handler()),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Msg("the HTTP server stopped")
		}
	}()
	log.Info().Str("url", "http://"+listener.Addr().String()).Msg("serving HTTP")
	showWayIn(cmd, listener.Addr(), token, log)
	return func() {
		// Shutdown would wait for each page that follows a log, and those just ask again.
		server.Close()
		<-done
	}, nil
}

// showWayIn says where a token that mm made is.
func showWayIn(cmd *cobra.Command, address net.Addr, token dashboard.Token, log zerolog.Logger) {
	if token.File == "" {
		return
	}
	secret, err := token.Read()
	if err != nil {
		// The worker may be serving HTTP only for its health, with a home that it cannot write.
		log.Warn().Err(err).Msgf("the dashboard is locked, as it has no token; set %s", config.HTTPToken)
		return
	}
	log.Info().Str("file", token.File).Msg("the dashboard's token is in a file")
	// A container's terminal may be a log as well, but a worker in one does not listen on loopback.
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsLoopback() && cli.NewScreen(cmd.ErrOrStderr()).Width > 0 {
		cmd.PrintErrf("\n    Dashboard: http://%s/#token=%s\n\n", address, url.PathEscape(secret))
	}
}
