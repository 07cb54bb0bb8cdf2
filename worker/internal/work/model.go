package work

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Model is a job's model, once it has been reached.
type Model struct {
	// Name is the worker's name for it. It is set beside an error too, if the worker has the model.
	Name string
	// own is the name of the job's own model, which is another once the job has escalated.
	own    string
	url    string
	client *agentloop.Client
	config config.Job // the job's, held to the model's window
}

// Reached reports whether Connect has returned it without an error.
func (m Model) Reached() bool { return m.client != nil }

// NotOffered is a model that this worker does not have.
type NotOffered struct{ error }

func (e NotOffered) Unwrap() error { return e.error }

// Connect reaches the job's model, and spends no token.
func Connect(ctx context.Context, job attempt.Clone) (m Model, err error) {
	began, settings := time.Now(), job.Host.Settings
	offered, err := settings.Model(job.Spec.Model, job.Config.Model, job.Host.Local)
	own := offered
	// A worker that lacks the second model must not find that out only when it is needed.
	if name := job.Config.EscalateTo; err == nil && name != "" {
		var second config.Model
		if second, err = settings.Model(name, "", job.Host.Local); err != nil {
			err = fmt.Errorf("for escalateTo, %w", err)
		} else if job.Log().Try().Model != "" {
			offered = second
		}
	}
	if err != nil {
		return m, attempt.FailAs(queue.ReasonModel, NotOffered{err})
	}
	m = Model{Name: offered.Offered, own: cmp.Or(job.Spec.Model, own.Offered), url: setup.Endpoint(settings, offered, job.Config.Model).BaseURL, config: job.Config}
	if cause := job.Host.KnownDown(m.Name); cause != nil {
		return m, attempt.FailAs(queue.ReasonModel, cause)
	}
	if m.client, err = setup.Connect(ctx, settings, offered, &m.config); err != nil {
		return m, err
	}
	job.Step("reached the model "+m.client.Name(), time.Since(began))
	return m, nil
}

// modelConfig has all that the agent and guided requests share.
func (s *Session) modelConfig() agentloop.Config {
	// A serving worker lets go of the job, so that one whose model is up can take it.
	maxOutage := 2 * s.job.Host.Settings.Lease
	switch {
	case s.job.Waits(s.config).Hurried:
		maxOutage = attempt.LocalOutage
	case s.job.Host.Local:
		maxOutage = 0
	case s.job.Claim.Waited() > 0:
		maxOutage = s.job.Host.Settings.Lease / 3 // the outage is no longer a brief one
	}
	c := s.kit.Config(s.model.client)
	c.MaxWait, c.MaxOutage = max(c.MaxWait-s.job.Claim.Waited(), time.Second), maxOutage
	c.Admit = s.admit
	return c
}

// admit waits for one of the slots that the whole fleet has at the job's model.
func (s *Session) admit(ctx context.Context) (release func(), err error) {
	if err := s.checkTogether(ctx); err != nil {
		return nil, err
	}
	settings := s.job.Host.Settings
	slots := kv.Slots{Name: s.model.Name, Limit: settings.Models[s.model.Name].Concurrency, Lease: settings.Lease}
	if slots.Limit == 0 {
		return func() {}, nil
	}
	return kv.Of(s.job.Queue).Acquire(ctx, slots, s.job.Spec.Priority == queue.PriorityLow)
}
