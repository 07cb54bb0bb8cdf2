package host

import (
	"context"
	"fmt"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// Pacer paces writes to the forges with the rest of the fleet.
func (h *Host) Pacer(q *queue.Queue, priority queue.Priority, patience time.Duration) pacer.Pacer {
	return pacer.Pacer{Store: kv.Of(q), Paces: h.Settings.Pace, Low: priority == queue.PriorityLow, Patience: patience}
}

// ForgeFor returns the forge on which a job opens its pull request, or nil if it opens none.
func (h *Host) ForgeFor(ctx context.Context, spec queue.Spec, forges forge.Config) (*forge.Repo, error) {
	if spec.Deliver != "" && spec.Deliver != queue.DeliverPR || spec.Expect == queue.ExpectAnswer {
		return nil, nil
	}
	remote, err := h.Remote(spec.Repo)
	if err != nil {
		return nil, err
	}
	var repo *forge.Repo
	if !remote.Local {
		repo, err = forges.ForURL(ctx, remote.URL)
	}
	if repo == nil && err == nil && spec.Deliver == queue.DeliverPR {
		err = fmt.Errorf("no forge is set up for %s; set %s, or use --deliver branch", remote.Key(), forges.Settings(false))
	}
	return repo, err
}

// Remote reads a repository's address.
func (h *Host) Remote(repo string) (gitops.Remote, error) {
	return gitops.ParseRemote(repo, h.Settings.Env.RepoServer())
}
