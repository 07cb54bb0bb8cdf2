package worker

import (
	"context"
	"testing"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/gitops"
	"example.com/mm/queue"
)

func TestHowLongARepositoryThatIsDownIsWaitedFor(t *testing.T) {
	const day, onForge, elsewhere = 24 * time.Hour, "https://git.example.com/acme/api", "https://other.example.com/acme/api"
	w := &Worker{
		settings:     config.Worker{Env: &config.Env{}, Lease: 30 * time.Second},
		forges:       forge.Config{GiteaURL: "https://git.example.com", GiteaToken: func(context.Context) (string, error) { return "token", nil }},
		usualMaxWait: func() time.Duration { return day },
	}
	for name, c := range map[string]struct {
		job  queue.Job
		want time.Duration
	}{
		"a single job":                  {queue.Job{Spec: queue.Spec{Repo: onForge}}, day},
		"in a batch":                    {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy"}}, 20 * time.Minute},
		"in a batch that sets maxWait":  {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy", Config: "maxWait: 3h"}}, 3 * time.Hour},
		"in a batch, once it has begun": {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy"}, Base: queue.Base{Branch: "main"}}, day},
		"perhaps mistyped":              {queue.Job{Spec: queue.Spec{Repo: elsewhere, Batch: "tidy"}}, 2 * time.Minute},
	} {
		j := &job{Job: c.job, w: w, claim: &queue.Claim{}}
		if got := j.outage(t.Context(), gitops.ErrTransient); got == nil || got.limit != c.want {
			t.Errorf("%s: got %+v, want a limit of %v", name, got, c.want)
		}
	}
}
