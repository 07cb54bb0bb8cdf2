// Package serve is the program mm-worker.
package serve

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/source/trigger"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

const about = `Runs the jobs of a queue until it is stopped.

Each job is cloned, worked on by an agent in a sandbox, checked, and published
with this worker's model, tokens and git identity. On SIGTERM or Ctrl-C it takes
no more jobs and drains; those that are not done by then, or at a second signal,
go back to the queue, and go on from their last step.`

const examples = `  # Serve this machine's embedded queue
  mm-worker --allow-repo '*'

  # Join a fleet
  mm-worker --nats nats://queue:4222 --concurrency 4 --allow-repo 'github.com/acme/*'

  # Measure a model before trusting it with a night's work
  mm-worker eval --runs 2`

// program holds the flags that every subcommand takes.
type program struct {
	place           cli.Place
	config, sandbox string
}

// serveFlags override the settings' keys of the same names.
type serveFlags struct {
	concurrency  int
	lease, drain time.Duration
	allow, pools []string
	http         string
	verbose      bool
}

// Command returns mm-worker.
func Command() *cobra.Command {
	p, f := new(program), new(serveFlags)
	root := &cobra.Command{
		Use: "mm-worker", Short: "Run coding jobs from a queue", Long: about, Example: examples, Args: noRequest,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A stop that comes while it starts is no failure either.
			if err := p.serve(cmd, f); cmd.Context().Err() == nil {
				return err
			}
			return nil
		},
	}
	root.SuggestionsMinimumDistance = 2
	root.Flags().IntVar(&f.concurrency, "concurrency", 1, "run `N` jobs at once")
	root.Flags().DurationVar(&f.lease, "lease", 30*time.Second, "how long a dead worker's job stays with it")
	root.Flags().StringArrayVar(&f.allow, "allow-repo", nil, "take repositories whose host/path matches `PATTERN`; repeatable")
	root.Flags().StringArrayVar(&f.pools, "pool", nil, "take the jobs of the pool `NAME`; repeatable (default \"default\")")
	root.Flags().DurationVar(&f.drain, "drain", 20*time.Second, "how long running jobs may go on after SIGTERM")
	root.Flags().StringVar(&f.http, "http", "", "serve the dashboard, /healthz, /readyz, /metrics and /webhook on `ADDR`; \":8081\" is loopback")
	root.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log each step of each job")
	root.PersistentFlags().StringVar(&p.config, "config", "", "the worker's settings `FILE` (default $MM_HOME/worker.yaml)")
	cli.AddSandboxFlag(root, &p.sandbox, "the sandbox `MODE`")
	p.place.AddFlags(root)
	root.AddCommand(p.agent(), p.eval(), p.doctor())
	return root
}

// noRequest tells a mistyped subcommand from something that was meant for mm-submit.
func noRequest(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if like := cmd.SuggestionsFor(args[0]); len(like) > 0 {
		return fmt.Errorf("there is no command %q; did you mean %q? See mm-worker --help", args[0], phrase.Nearest(args[0], like))
	}
	return fmt.Errorf("there is no command %q; see mm-worker --help. To queue or follow a job, use mm-submit", args[0])
}

func (p *program) settings() (config.Worker, error) {
	env, err := p.place.Env()
	if err != nil {
		return config.Worker{}, err
	}
	settings, err := config.LoadWorker(env, p.config)
	settings.Sandbox.Mode = cmp.Or(p.sandbox, settings.Sandbox.Mode)
	return settings, err
}

func (p *program) serve(cmd *cobra.Command, f *serveFlags) error {
	settings, err := p.settings()
	if err != nil {
		return err
	}
	if err := f.apply(cmd, &settings); err != nil {
		return err
	}
	if _, err := settings.NotifyURL(); err != nil {
		return err
	}
	listener, err := listen(f.http)
	if err != nil {
		return err
	}
	if listener != nil {
		defer listener.Close()
	}

	ctx := cmd.Context()
	log := newLogger(cmd.ErrOrStderr(), f.verbose)
	w, err := worker.New(ctx, worker.Options{Settings: settings, Log: log})
	if err != nil {
		return err
	}
	defer w.Close()
	q, err := p.place.Open(ctx, settings.Env)
	if err != nil {
		return err
	}
	defer q.Close()
	// The triggers go on while the worker drains, to report on the jobs that end meanwhile.
	triggers := trigger.New(settings, q, w.Forges(q, queue.PriorityNormal), w.Allows, log)
	stopTriggers, err := triggers.Start(context.WithoutCancel(ctx), listener != nil)
	if err != nil {
		return err
	}
	defer stopTriggers()
	if listener != nil {
		stopHTTP, err := p.serveHTTP(cmd, listener, settings.Env, w, q, triggers, log)
		if err != nil {
			return err
		}
		defer stopHTTP()
	}
	// The first signal ends ctx, and the second cuts the drain short.
	signals, hurry := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		<-signals
		signal.Stop(signals)
		close(hurry)
	}()
	defer serveBatches(ctx, settings, w, q, log)()
	return w.Serve(ctx, q, hurry)
}

func (f *serveFlags) apply(cmd *cobra.Command, settings *config.Worker) error {
	if cmd.Flags().Changed("concurrency") {
		settings.Concurrency = f.concurrency
	}
	if cmd.Flags().Changed("lease") {
		settings.Lease = f.lease
	}
	if cmd.Flags().Changed("drain") {
		settings.Drain = f.drain
	}
	if settings.Concurrency < 1 || settings.Lease < time.Second || settings.Drain < 0 {
		return fmt.Errorf("--concurrency must be at least 1, --lease at least 1s, and --drain 0 or more; they are %d, %s and %s",
			settings.Concurrency, settings.Lease, settings.Drain)
	}
	if len(f.pools) > 0 {
		settings.Pools = nil
	}
	for _, pool := range f.pools {
		pool = strings.ToLower(strings.TrimSpace(pool))
		if err := queue.CheckPool(pool); err != nil {
			return err
		}
		settings.Pools = append(settings.Pools, pool)
	}
	settings.AllowRepos, settings.Version = append(settings.AllowRepos, f.allow...), cmd.Root().Version
	return nil
}

// newLogger writes JSON lines, or plain ones on a terminal.
func newLogger(w io.Writer, verbose bool) zerolog.Logger {
	if screen := cli.NewScreen(w); screen.Width > 0 {
		w = zerolog.ConsoleWriter{Out: w, TimeFormat: time.TimeOnly}
	}
	level := zerolog.InfoLevel
	if verbose {
		level = zerolog.DebugLevel
	}
	return zerolog.New(w).Level(level).With().Timestamp().Logger()
}
