package host

import (
	"context"
	"errors"
	"math"
	"strings"

	"example.com/mm/gitops"
)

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
