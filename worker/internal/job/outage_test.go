package job

import (
	"cmp"
	"errors"
	"syscall"
	"testing"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/pacer"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

func TestWhatAJobWaitsForAndHowLong(t *testing.T) {
	const day, lease = 24 * time.Hour, 30 * time.Second
	remote, err := gitops.ParseRemote("https://git.example.com/acme/api", "")
	testkit.Must(t, err)
	modelDown, spent := &agentloop.UnavailableError{}, &pacer.SpentError{Wait: time.Hour}
	inBatch := func(s *situation) { s.fetched, s.spec.Batch = false, "tidy" }
	for name, c := range map[string]struct {
		err   error
		when  func(*situation)
		limit time.Duration // 0 if it does not wait
		need  queue.Need
	}{
		"an ordinary error":               {errors.New("no"), nil, 0, ""},
		"a remote that is down":           {gitops.ErrTransient, nil, day, ""},
		"one that it has yet to reach":    {gitops.ErrTransient, func(s *situation) { s.fetched = false }, day, ""},
		"one that is perhaps mistyped":    {gitops.ErrTransient, func(s *situation) { s.fetched, s.onForge = false, false }, 2 * time.Minute, ""},
		"in a batch":                      {gitops.ErrTransient, inBatch, 20 * time.Minute, ""},
		"in a batch that sets maxWait":    {gitops.ErrTransient, func(s *situation) { s.fetched, s.spec.Batch, s.Asked = false, "tidy", true }, day, ""},
		"in a batch, once it has begun":   {gitops.ErrTransient, func(s *situation) { s.spec.Batch = "tidy" }, day, ""},
		"with a person waiting":           {gitops.ErrTransient, func(s *situation) { s.Hurried = true }, 0, ""},
		"with a full disk":                {errors.Join(gitops.ErrTransient, syscall.ENOSPC), nil, 0, ""},
		"a model that is down":            {modelDown, nil, day, queue.NeedModel("small")},
		"a model that is faulty":          {&agentloop.UnavailableError{Faulty: true}, nil, 5 * time.Minute, ""},
		"the submitter's own model":       {modelDown, func(s *situation) { s.local = true }, 0, ""},
		"a forge that is down":            {&forge.UnavailableError{}, nil, day, ""},
		"a spent budget":                  {spent, nil, day, ""},
		"a spent budget, and a person":    {spent, func(s *situation) { s.Hurried = true }, 0, ""},
		"the same, at low priority":       {spent, func(s *situation) { s.Hurried, s.spec.Priority = true, queue.PriorityLow }, day, ""},
		"a refused token":                 {forge.ErrUnauthorized, func(s *situation) { s.refusing = []string{"api.example.com"} }, day, queue.NeedForge("api.example.com")},
		"no access, with a refused token": {gitops.ErrNoAccess, func(s *situation) { s.refusing = []string{remote.Host} }, day, queue.NeedForge(remote.Host)},
		"no access, with a good token":    {gitops.ErrNoAccess, nil, 0, ""},
	} {
		s := situation{Waits: attempt.Waits{Max: day}, remote: remote, model: "small", lease: lease, fetched: true, onForge: true}
		if c.when != nil {
			c.when(&s)
		}
		got := cmp.Or(s.outage(c.err), &outage{})
		if got.limit != c.limit || got.need != c.need {
			t.Errorf("%s: waits up to %v for %q, want %v for %q", name, got.limit, got.need, c.limit, c.need)
		}
	}
}
