package queue

import (
	"context"
	"time"
)

const maxPeriods = 10_000

// Period tells of the jobs that ended in a span of time.
type Period struct {
	Start time.Time
	// Ended counts them as Counts does. It is never nil.
	Ended map[State]int
	// InputTokens and OutputTokens are all that those jobs used, whenever they did.
	InputTokens, OutputTokens int
}

// Activity returns a Period for each step from since until now, the oldest first.
func (q *Queue) Activity(ctx context.Context, since time.Time, step time.Duration) (periods []Period, err error) {
	span := time.Since(since)
	if step <= 0 || span/step >= maxPeriods || since.Unix() <= 0 {
		return nil, refuse("cannot divide the time since %s into steps of %s; ask for up to %d of them", since.Format(time.RFC3339), step, maxPeriods)
	}
	if span < 0 {
		return nil, nil
	}
	err = q.readIndex(ctx, func(x *index) error {
		periods = make([]Period, span/step+1)
		for i := range periods {
			periods[i] = Period{Start: since.Add(time.Duration(i) * step), Ended: map[State]int{}}
		}
		return x.tally(ctx, periods, step)
	})
	return periods, err
}

// tally loads only the pages whose jobs ended in more than one period.
func (x *index) tally(ctx context.Context, periods []Period, step time.Duration) error {
	since := periods[0].Start.UnixNano()
	periodOf := func(ended int64) *Period {
		if ended < since {
			return nil
		}
		return &periods[min(int((ended-since)/int64(step)), len(periods)-1)] // a worker's clock may be ahead
	}
	var divided []*page
	for _, p := range x.Pages {
		if period := periodOf(p.LastEnd); period != periodOf(p.FirstEnd) {
			divided = append(divided, p)
		} else if period != nil {
			period.spend(p.tokens)
			for state, n := range p.Counts {
				if state.Ended() || state == Skipped {
					period.Ended[state] += n
				}
			}
		}
	}
	return x.eachRow(ctx, divided, func(r row) {
		if period := periodOf(r.Ended); period != nil {
			period.spend(r.tokens)
			r.countIn(period.Ended)
		}
	})
}

func (p *Period) spend(t tokens) {
	p.InputTokens, p.OutputTokens = p.InputTokens+t.Input, p.OutputTokens+t.Output
}
