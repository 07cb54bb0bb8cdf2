package job

import (
	"cmp"
	"testing"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func forgesOf(t *testing.T, vars map[string]string) forge.Config {
	vars["HOME"] = t.TempDir()
	env, err := config.LoadEnv(func(name string) string { return vars[name] }, "")
	testkit.Must(t, err)
	return forges.New(env, false)
}

func TestHowLongARepositoryThatIsDownIsWaitedFor(t *testing.T) {
	const day, onForge, elsewhere = 24 * time.Hour, "https://git.example.com/acme/api", "https://other.example.com/acme/api"
	w := &Worker{
		settings: config.Worker{Env: &config.Env{}, Lease: 30 * time.Second},
		forges:   forgesOf(t, map[string]string{"GITEA_URL": "https://git.example.com", "GITEA_TOKEN": "token"}),
	}
	for name, c := range map[string]struct {
		job  queue.Job
		want time.Duration
	}{
		"a single job":                   {queue.Job{Spec: queue.Spec{Repo: onForge}}, day},
		"in a batch":                     {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy"}}, 20 * time.Minute},
		"in a batch that sets maxWait":   {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy", Config: "maxWait: 3h"}}, 3 * time.Hour},
		"in a batch that sets the usual": {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy", Config: "maxWait: 24h"}}, day},
		"in a batch, once it has begun":  {queue.Job{Spec: queue.Spec{Repo: onForge, Batch: "tidy"}, Base: queue.Base{Branch: "main"}}, day},
		"perhaps mistyped":               {queue.Job{Spec: queue.Spec{Repo: elsewhere, Batch: "tidy"}}, 2 * time.Minute},
	} {
		j := &job{Job: c.job, w: w, claim: &queue.Claim{}}
		if got := j.outage(t.Context(), gitops.ErrTransient); got == nil || got.limit != c.want {
			t.Errorf("%s: got %+v, want a limit of %v", name, got, c.want)
		}
	}
}

func TestAPersonWaitsForAsLongAsAnyConfigSays(t *testing.T) {
	w := &Worker{local: true, settings: config.Worker{Env: &config.Env{}, Lease: 30 * time.Second}}
	for _, c := range []struct {
		repos, own string
		want       time.Duration
	}{{"", "", 0}, {"timeout: 1h", "maxTurns: 3", 0}, {"", "maxWait: 24h", 24 * time.Hour}, {"MAXWAIT: 24h", "", 24 * time.Hour}, {"maxWait: 1h", "maxwait: 2h", 2 * time.Hour}} {
		cfg, err := config.Resolve("", config.Layer{Text: c.repos}, config.Layer{Text: c.own})
		testkit.Must(t, err)
		j := &job{Job: queue.Job{Spec: queue.Spec{Config: c.own}, Base: queue.Base{Branch: "main"}}, w: w, claim: &queue.Claim{}, config: cfg}
		got := j.outage(t.Context(), gitops.ErrTransient)
		if j.hurried() != (c.want == 0) || (got == nil) != (c.want == 0) || got != nil && got.limit != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

// The queue reads maxWait for a job that no worker has seen, and must read it as a worker would.
func TestTheQueueAndTheWorkerAgreeOnMaxWait(t *testing.T) {
	for _, text := range []string{"", "maxWait: 90s", "MaxWait: '3h'", "{timeout: &t 5m, maxWait: *t}", "<<: {maxWait: 2m}", "env: {maxWait: 1s}", "maxWait:", "---\nmaxWait: 1m\n"} {
		for _, profile := range config.ProfileNames() {
			cfg, err := config.Resolve(profile, config.Layer{Text: text})
			testkit.Must(t, err)
			if got := (queue.Spec{Config: text}).MaxWait(); cmp.Or(got, queue.DefaultMaxWait) != cfg.MaxWait {
				t.Errorf("%q in %s: the queue reads %v, and the worker %v", text, profile, got, cfg.MaxWait)
			}
		}
	}
}
