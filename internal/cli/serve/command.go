// Package serve is the program mm-worker.
package serve

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/worker"
)

const about = `Runs the jobs of a queue until it is stopped.

Each job is cloned, worked on by an agent in a sandbox, checked, and published
with this worker's model, tokens and git identity. On SIGTERM or Ctrl-C the jobs
under way go back to the queue, and go on from their last step.`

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
	concurrency int
	lease       time.Duration
	allow       []string
	verbose     bool
}

// Command returns mm-worker.
func Command() *cobra.Command {
	p, f := new(program), new(serveFlags)
	root := &cobra.Command{
		Use: "mm-worker", Short: "Run coding jobs from a queue", Long: about, Example: examples, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.serve(cmd, f) },
	}
	root.Flags().IntVar(&f.concurrency, "concurrency", 1, "run `N` jobs at once")
	root.Flags().DurationVar(&f.lease, "lease", 30*time.Second, "how long a dead worker's job stays with it")
	root.Flags().StringArrayVar(&f.allow, "allow-repo", nil, "take repositories whose host/path matches `PATTERN`; repeatable")
	root.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "log each step of each job")
	root.PersistentFlags().StringVar(&p.config, "config", "", "the worker's settings `FILE` (default $MM_HOME/worker.yaml)")
	root.PersistentFlags().StringVar(&p.sandbox, "sandbox", "", "the sandbox `MODE`: auto, bubblewrap, landlock or none (default auto)")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("sandbox", cobra.FixedCompletions(config.SandboxModes, cobra.ShellCompDirectiveNoFileComp)))
	p.place.AddFlags(root)
	root.AddCommand(p.eval())
	return root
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
	if cmd.Flags().Changed("concurrency") {
		settings.Concurrency = f.concurrency
	}
	if cmd.Flags().Changed("lease") {
		settings.Lease = f.lease
	}
	if settings.Concurrency < 1 || settings.Lease < time.Second {
		return fmt.Errorf("--concurrency must be at least 1, and --lease at least 1s; they are %d and %s", settings.Concurrency, settings.Lease)
	}
	settings.AllowRepos = append(settings.AllowRepos, f.allow...)

	ctx := cmd.Context()
	w, err := worker.New(ctx, settings, newLogger(cmd.ErrOrStderr(), f.verbose))
	if err != nil {
		return err
	}
	defer w.Close()
	q, err := p.place.Open(ctx, settings.Env)
	if err != nil {
		return err
	}
	defer q.Close()
	return w.Serve(ctx, q)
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
