package worker

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/queue"
)

func (w *Worker) forgeConfig() forge.Config {
	env := w.settings.Env
	server := env.Get("GITHUB_SERVER_URL")
	// gh is asked once, and only when a repository turns out to be on GitHub.
	askGH := sync.OnceValues(func() (string, error) {
		token, err := forge.GHToken(context.Background(), server)
		env.Secrets.Add(token)
		return token, err
	})
	return forge.Config{
		GitHubServer: server, GitHubAPI: env.Get("GITHUB_API_URL"), GiteaURL: env.Get("GITEA_URL"),
		GiteaToken: func(context.Context) (string, error) { return env.Secret("GITEA_TOKEN") },
		GitHubToken: func(context.Context) (string, error) {
			if token, err := env.Secret("GITHUB_TOKEN", "GH_TOKEN"); token != "" || err != nil || !w.local {
				return token, err
			}
			return askGH()
		},
		Notify: func(news string) { w.log.Info().Msg(news) },
	}
}

// forgeFor returns the forge on which a job opens its pull request, or nil if it opens none.
func (w *Worker) forgeFor(ctx context.Context, spec queue.Spec) (*forge.Repo, error) {
	if spec.Deliver != "" && spec.Deliver != queue.DeliverPR || spec.Expect == queue.ExpectAnswer {
		return nil, nil
	}
	remote, err := w.remote(spec)
	if err != nil {
		return nil, err
	}
	var repo *forge.Repo
	if !remote.Local {
		repo, err = w.forges.ForURL(ctx, remote.URL)
	}
	if repo == nil && err == nil && spec.Deliver == queue.DeliverPR {
		err = fmt.Errorf("no forge is set up for %s; set GITHUB_TOKEN, or GITEA_URL and GITEA_TOKEN, or use --deliver branch", remote.Key())
	}
	return repo, err
}

func (w *Worker) remote(spec queue.Spec) (gitops.Remote, error) {
	return gitops.ParseRemote(spec.Repo, w.settings.Env.Get("GITHUB_SERVER_URL"))
}

// privateModule lets the sandbox fetch a private Go module, outside the job's
// reach, if the worker would take a repository that the module could be in.
func (w *Worker) privateModule(ctx context.Context, module string) ([]string, error) {
	parts := strings.Split(module, "/")
	refusal := fmt.Errorf("%s is not in a repository", module)
	for n := len(parts); n >= 2; n-- {
		remote, err := gitops.ParseRemote("https://"+strings.Join(parts[:n], "/"), "")
		if err == nil {
			err = w.allow.check(remote)
		}
		if err == nil {
			return w.mirrors.GitEnv(ctx, remote)
		}
		refusal = err
	}
	return nil, refusal
}
