package work

import (
	"context"

	"example.com/mm/agentloop"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// carried returns what makes the budgets right for this try. It adds the tokens
// of earlier tries, and takes off all that an inherited conversation has used.
func (s *Session) carried() (e agentloop.Event) {
	e.Usage.InputTokens = s.job.Whole().Used().Tokens() - s.job.Log().Used().Tokens()
	for _, entry := range s.job.Log() {
		if old := entry.Agent; old != nil && entry.Inherited {
			e.Usage.Requests -= old.Usage.Requests
			e.Usage.InputTokens -= old.Usage.InputTokens + old.Usage.OutputTokens
			e.Seconds, e.Waited = e.Seconds-old.Seconds, e.Waited-old.Waited
		}
	}
	return e
}

// charge adds to the job's usage, which is stored with the next entry, so that a job that is cancelled still says what it cost.
func (s *Session) charge(usage agentloop.Usage) {
	if usage.Requests > 0 {
		s.job.Host.Metrics.Used(s.model.Name, queue.Usage(usage))
		s.outcome.Usage = s.outcome.Usage.Plus(queue.Usage(usage))
		s.job.Claim.SetUsage(s.outcome.Usage)
	}
}

// checkTogether holds a part's next request to the tokens that all the parts may use.
func (s *Session) checkTogether(ctx context.Context) error {
	limit := s.config.MaxTokens
	if s.job.Spec.Part == nil || limit == 0 {
		return nil
	}
	together, err := s.job.Claim.ReportPart(ctx, s.outcome.Usage)
	if err == nil && together.Tokens() >= limit {
		return attempt.Failf(queue.ReasonBudget, "the parts have together used %d tokens of their %d; raise maxTokens, or retry the whole job",
			together.Tokens(), limit)
	}
	return err
}
