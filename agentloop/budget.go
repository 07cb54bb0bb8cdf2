package agentloop

import (
	"cmp"
	"math"
	"slices"
	"time"
)

func (a *Agent) checkBudgets() error {
	usage := UsageOf(slices.Concat(a.cfg.Earlier, a.events))
	switch tokens := usage.InputTokens + usage.OutputTokens; {
	case a.cfg.MaxTurns > 0 && usage.Requests >= a.cfg.MaxTurns:
		return giveUp(ErrBudget, "the agent used all its turns (%d) without finishing; raise maxTurns or narrow the request", a.cfg.MaxTurns)
	case a.cfg.MaxTokens > 0 && tokens >= a.cfg.MaxTokens:
		return giveUp(ErrBudget, "the agent used %d tokens of its %d without finishing; raise maxTokens or narrow the request", tokens, a.cfg.MaxTokens)
	}
	return a.checkTime()
}

func (a *Agent) checkTime() error {
	if a.timeLeft() <= 0 {
		return giveUp(ErrBudget, "the agent used all its time (%v) without finishing; raise timeout or narrow the request", a.cfg.Timeout)
	}
	return nil
}

func (a *Agent) timeLeft() time.Duration {
	return cmp.Or(a.cfg.Timeout, math.MaxInt64) - a.total(func(e Event) float64 { return e.Seconds })
}

func (a *Agent) maxWait() time.Duration { return cmp.Or(a.cfg.MaxWait, defaultMaxWait) }

func (a *Agent) waitLeft() time.Duration {
	return a.maxWait() - a.total(func(e Event) float64 { return e.Waited })
}

func (a *Agent) total(seconds func(Event) float64) time.Duration {
	var sum float64
	for _, events := range [][]Event{a.cfg.Earlier, a.events} {
		for _, event := range events {
			sum += seconds(event)
		}
	}
	return duration(sum)
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// seconds rounds up to a millisecond, so that a step which ran to the limit has spent it.
func seconds(d time.Duration) float64 { return math.Ceil(max(0, d.Seconds())*1000) / 1000 }
