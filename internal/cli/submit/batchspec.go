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
	"example.com/mm/internal/source/jobspec"
	"example.com/mm/queue"
)

// withSpec runs a subcommand with a spec read and the queue open. It tells of every mistake in the spec.
func (p *program) withSpec(cmd *cobra.Command, file string, run func(*client, config.Batch) error) error {
	env, err := p.place.Env()
	if err != nil {
		return err
	}
	embedded := p.place.Embedded(env)
	b, err := config.ReadBatch(file, config.Locator{GitHub: env.RepoServer(), Local: func(spec queue.Spec) (config.BatchRepo, error) {
		typed := spec.Repo
		if !embedded && !strings.HasPrefix(typed, "file://") && spec.Deliver != queue.DeliverPR {
			return config.BatchRepo{}, fmt.Errorf("a fleet's workers cannot see %s; give a URL, set deliver: pr to use its origin, or write it as file:// if they share this disk", typed)
		}
		_, err := jobspec.Options{Env: env, Embedded: embedded}.Locate(cmd.Context(), &spec)
		if err != nil && embedded && !isRepository(cmd.Context(), typed) {
			return config.BatchRepo{Repo: typed}, nil // its job will fail and say why, and the rest go on
		}
		return config.BatchRepo{Repo: spec.Repo, Checkout: spec.Checkout}, err
	}})
	if mistakes, ok := errors.AsType[config.Mistakes](err); ok {
		const most = 50
		for _, mistake := range mistakes[:min(most, len(mistakes))] {
			cli.Say(cmd, "%s", mistake)
		}
		if len(mistakes) > most {
			cli.Say(cmd, "and %d more mistakes", len(mistakes)-most)
		}
		return cli.ExitUsage
	} else if err != nil {
		return err
	}
	c, err := p.connect(cmd, env)
	if err != nil {
		return err
	}
	defer c.close()
	return run(c, b)
}

func isRepository(ctx context.Context, address string) bool {
	remote, err := gitops.ParseRemote(address, "")
	if err == nil {
		_, err = gitops.InspectLocal(ctx, remote.Key())
	}
	return err == nil
}
