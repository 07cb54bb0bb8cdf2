package submit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/mm/gitops"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/jobspec"
	"example.com/mm/queue"
)

// withSpec reads the spec that a subcommand's argument names, and opens the queue. It prints every mistake in the spec.
func (p *program) withSpec(run func(*client, config.Batch) error) func(*cobra.Command, []string) error {
	return p.runE(func(c *client) error {
		b, err := config.ReadBatch(c.args[0], batch.Locator{Server: c.env.RepoServer(), Local: c.localRepo})
		if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
			const most = 50
			for _, mistake := range mistakes[:min(most, len(mistakes))] {
				c.say("%s", mistake)
			}
			if len(mistakes) > most {
				c.say("and %d more mistakes", len(mistakes)-most)
			}
			return cli.ExitUsage
		} else if err != nil {
			return err
		}
		return c.connect(func(c *client) error { return run(c, b) })
	})
}

func (c *client) localRepo(spec queue.Spec) (config.BatchRepo, error) {
	ctx, typed := c.cmd.Context(), spec.Repo
	if !c.embedded && !strings.HasPrefix(typed, "file://") && spec.Deliver != queue.DeliverPR {
		return config.BatchRepo{}, fmt.Errorf("a fleet's workers cannot see %s; give a URL, set deliver: pr to use its origin, "+
			"or write it as file:// if they share this disk", typed)
	}
	_, err := jobspec.Options{Env: c.env, Embedded: c.embedded}.Locate(ctx, &spec)
	if err != nil && c.embedded && !isRepository(ctx, typed) {
		return config.BatchRepo{Repo: typed}, nil // its job will fail and say why, and the rest go on
	}
	return config.BatchRepo{Repo: spec.Repo, Checkout: spec.Checkout}, err
}

func isRepository(ctx context.Context, address string) bool {
	remote, err := gitops.ParseRemote(address, "")
	if err == nil {
		_, err = gitops.InspectLocal(ctx, remote.Key())
	}
	return err == nil
}
