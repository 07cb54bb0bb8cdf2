package host

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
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

// privateModule lets the sandbox fetch a private Go module, outside the job's
// reach, if the worker would take the repository that the module is in.
func (h *Host) privateModule(ctx context.Context, module string) (env []string, err error) {
	// Only the server knows which part of the path names the repository, unless it is a forge whose names have two.
	forgeURL, root, depth := "https://", "", math.MaxInt
	for _, s := range h.Forges.Servers {
		// A module's path has neither a scheme nor a port.
		if at := s.Web.Hostname() + s.Web.Path + "/"; strings.HasPrefix(module, at) {
			forgeURL, root = s.Web.String()+"/", at
			if !s.Nested {
				depth = 2
			}
			break
		}
	}
	var rewrites []string
	if forgeURL != "https://"+root {
		// The go command would try each scheme's usual port, where the forge is not.
		for _, scheme := range []string{"https", "http", "git+ssh", "ssh", "git"} {
			rewrites = append(rewrites, "url."+forgeURL+".insteadOf="+scheme+"://"+root)
		}
	}
	parts := strings.Split(strings.TrimPrefix(module, root), "/")
	err = errors.New("its path names no repository")
	for n := min(len(parts), depth); n >= 2 && err != nil; n-- {
		env, err = h.gitEnv(ctx, forgeURL+strings.Join(parts[:n], "/"), rewrites)
	}
	return env, err
}

// gitEnv fails for a repository that the worker does not take.
func (h *Host) gitEnv(ctx context.Context, address string, config []string) ([]string, error) {
	remote, err := gitops.ParseRemote(address, "")
	if err != nil {
		return nil, err
	}
	return h.Mirrors.GitEnv(ctx, remote, config...)
}
