package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/mm/internal/config"
	"example.com/mm/queue"
)

// Place is the flags that say where the environment and the queue are.
type Place struct {
	nats, envFile string
}

// AddFlags gives a program and its subcommands --nats and --env-file.
func (p *Place) AddFlags(root *cobra.Command) {
	root.PersistentFlags().StringVar(&p.nats, "nats", "", "the fleet's NATS `URL` (default $NATS_URL, else the embedded queue)")
	root.PersistentFlags().StringVar(&p.envFile, "env-file", "", "a `FILE` of NAME=value lines to add to the environment")
}

// Env reads the environment.
func (p *Place) Env() (*config.Env, error) { return config.LoadEnv(os.Getenv, p.envFile) }

// Embedded reports whether the queue is the one in MM_HOME.
func (p *Place) Embedded(env *config.Env) bool { return p.url(env) == "" }

// Open connects to the queue.
func (p *Place) Open(ctx context.Context, env *config.Env) (*queue.Queue, error) {
	opts := EmbeddedQueue(env)
	opts.URL, opts.Creds = p.url(env), env.Get("NATS_CREDS")
	return queue.Open(ctx, opts)
}

// EmbeddedQueue is the queue in MM_HOME.
func EmbeddedQueue(env *config.Env) queue.Options {
	return queue.Options{Dir: filepath.Join(env.Home, "queue")}
}

func (p *Place) url(env *config.Env) string { return cmp.Or(p.nats, env.Get("NATS_URL")) }
