package attempt

import (
	"cmp"
	"testing"
	"time"

	"example.com/mm/internal/config"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/host"
)

func TestAPersonWaitsForAsLongAsAnyConfigSays(t *testing.T) {
	h := &host.Host{Local: true, Settings: config.Worker{Lease: 30 * time.Second}}
	for _, c := range []struct {
		repos, own string
		want       time.Duration // 0 if the person is in a hurry
	}{
		{"", "", 0}, {"timeout: 1h", "maxTurns: 3", 0},
		{"", "maxWait: 24h", 24 * time.Hour}, {"MAXWAIT: 24h", "", 24 * time.Hour}, {"maxWait: 1h", "maxwait: 2h", 2 * time.Hour},
	} {
		cfg, err := config.Resolve("", config.Layer{Text: c.repos}, config.Layer{Text: c.own})
		testkit.Must(t, err)
		got := (&Attempt{Spec: queue.Spec{Config: c.own}, Host: h}).Waits(cfg)
		if got.Hurried != (c.want == 0) || got.Asked == got.Hurried || got.Max != cmp.Or(c.want, queue.DefaultMaxWait) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAJobsOwnMaxWaitHoldsBeforeItsConfigIsRead(t *testing.T) {
	h := &host.Host{Settings: config.Worker{Lease: 30 * time.Second}}
	got := (&Attempt{Spec: queue.Spec{Config: "maxWait: 3h"}, Host: h}).Waits(config.Job{})
	if want := (Waits{Max: 3 * time.Hour, Asked: true, Patience: 30 * time.Second}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The queue reads maxWait for a job that no worker has seen, and must read it as a worker would.
func TestTheQueueAndTheWorkerAgreeOnMaxWait(t *testing.T) {
	for _, text := range []string{
		"", "maxWait: 90s", "MaxWait: '3h'", "{timeout: &t 5m, maxWait: *t}", "<<: {maxWait: 2m}", "env: {maxWait: 1s}", "maxWait:", "---\nmaxWait: 1m\n",
	} {
		for _, profile := range config.ProfileNames() {
			cfg, err := config.Resolve(profile, config.Layer{Text: text})
			testkit.Must(t, err)
			if got := (queue.Spec{Config: text}).MaxWait(); cmp.Or(got, queue.DefaultMaxWait) != cfg.MaxWait {
				t.Errorf("%q in %s: the queue reads %v, and the worker %v", text, profile, got, cfg.MaxWait)
			}
		}
	}
}
