package agentloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"example.com/mm/agentloop/internal/chat"
)

const (
	// maxFaults is how often a request is sent to a server that is up but fails it.
	maxFaults  = 4
	firstPause = 250 * time.Millisecond
	maxPause   = 15 * time.Second
)

var (
	errStalled = errors.New("the model server has stopped answering")
	errTimeUp  = errors.New("the agent's time is up")
)

// ask returns the model's next reply, or a compaction if the request did not fit.
func (a *Agent) ask(ctx context.Context, last step) (Event, error) {
	request := a.nextRequest()
	a.warnOfClipping()
	retry := retrier{agent: a, start: time.Now(), stall: cmp.Or(a.cfg.stall, defaultStall)}
	for {
		release, err := a.admit(ctx, retry.left())
		if err != nil {
			return Event{}, err
		}
		event, err := a.attempt(ctx, request, &retry)
		release()
		failure, _ := errors.AsType[*chat.Error](err)
		switch {
		case ctx.Err() != nil:
			return Event{}, context.Cause(ctx)
		case err == nil:
			event = a.interpret(a.counted(event, request))
		case failure != nil && failure.Kind == chat.Unparsed:
			// The same request would fail the same way, so the model is told instead.
			event = Event{Kind: KindReply, Flaw: flawUnparsed, Usage: Usage{Requests: 1}}
		case failure != nil && failure.Kind == chat.Overflow:
			if event, err = a.shrink(last, failure); err != nil {
				return Event{}, err
			}
		default:
			if err := retry.after(ctx, err); err != nil {
				return Event{}, err
			}
			continue
		}
		event.Seconds += seconds(retry.lost)
		event.Waited = seconds(time.Since(retry.start) - duration(event.Seconds))
		return event, nil
	}
}

// admit waits for the caller's leave to make a request.
func (a *Agent) admit(ctx context.Context, left time.Duration) (release func(), err error) {
	if a.cfg.Admit == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, left,
		giveUp(ErrModel, "gave up after waiting %v for a turn at the model; to wait longer, set maxWait in the job's config", a.maxWait().Round(time.Second)))
	defer cancel()
	if release, err = a.cfg.Admit(ctx); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return release, nil
}

// attempt sends the request once. It leaves a server that is silent for too
// long, and cuts off a reply, silent or not, when the agent's time is up.
func (a *Agent) attempt(ctx context.Context, request Request, retry *retrier) (Event, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := min(retry.stall, retry.left())
	silence := time.AfterFunc(stall, func() { cancel(errStalled) })
	defer silence.Stop()
	timeUp := time.AfterFunc(math.MaxInt64, func() { cancel(errTimeUp) })
	defer timeUp.Stop()
	var watch watcher
	if len(a.cfg.Tools) > 0 {
		watch.schemas = a.schema
	}
	request.Watch = func(delta Delta) bool {
		if watch.began.IsZero() {
			watch.began = time.Now()
			timeUp.Reset(a.timeLeft() - retry.lost)
		}
		if a.cfg.Stream != nil && delta != (Delta{}) {
			a.cfg.Stream(delta)
		}
		silence.Reset(stall)
		return watch.add(delta) && ctx.Err() == nil
	}
	reply, err := a.cfg.Model.Complete(ctx, request)
	if err != nil && errors.Is(context.Cause(ctx), errTimeUp) {
		return Event{Text: watch.text.String(), Reasoning: watch.reasoning.String(), Flaw: FlawCutOff, Seconds: seconds(watch.took())}, nil
	}
	if err != nil {
		retry.lost += watch.took()
		return Event{}, cmp.Or(context.Cause(ctx), classified(err))
	}
	if watch.rambling && reply.Flaw == FlawCutOff {
		reply.Flaw = flawRambling
	}
	return reply, nil
}

// counted fills in the usage that a server did not report, so that the token budget still holds.
func (a *Agent) counted(reply Event, request Request) Event {
	reply.Kind, reply.Usage.Requests = KindReply, 1
	if reply.Usage.InputTokens == 0 && reply.Usage.OutputTokens == 0 {
		reply.Usage.InputTokens = (a.toolsSize() + a.size(request.Events...)) / bytesPerToken
		reply.Usage.OutputTokens = (len(reply.Text) + len(reply.Reasoning) + callsSize(reply)) / bytesPerToken
		reply.Estimated = true
	}
	return reply
}

// retrier paces the attempts at one request.
type retrier struct {
	agent  *Agent
	start  time.Time
	stall  time.Duration
	pause  time.Duration
	faults int
	lost   time.Duration // spent on replies that began and did not end
	outage time.Time     // when the server was first found unavailable
	told   string
}

func (r *retrier) left() time.Duration { return r.agent.waitLeft() - time.Since(r.start) }

// after waits until the next attempt is due, or says why there will be none.
func (r *retrier) after(ctx context.Context, err error) error {
	failure, known := errors.AsType[*chat.Error](err)
	cause := r.agent.redact(err.Error())
	left, limit := r.left(), r.agent.maxWait()
	r.pause = min(max(firstPause, 2*r.pause), maxPause)
	// Jitter keeps workers that met the same outage from all coming back at once.
	pause := r.pause - rand.N(r.pause/4)
	switch {
	case errors.Is(err, errStalled):
		r.stall, r.outage = min(2*r.stall, limit), time.Time{}
	case !known || failure.Kind == chat.Refused:
		return modelError(err, cause, cause)
	case failure.Kind == chat.Adapted:
		r.agent.notify(cause)
		r.pause = 0
		return nil
	case failure.Kind == chat.Faulty:
		if r.faults++; r.faults >= maxFaults {
			return modelError(err, cause, fmt.Sprintf("%s (tried %d times); see the server's log", cause, r.faults))
		}
		pause = firstPause << (r.faults - 1)
	default:
		pause = max(pause, failure.RetryAfter)
		if r.outage.IsZero() {
			r.outage = time.Now()
		}
		if outage := r.agent.cfg.MaxOutage; outage > 0 && outage-time.Since(r.outage) < left {
			left, limit = outage-time.Since(r.outage), outage
		}
	}
	if cause != r.told && left > 0 {
		r.told = cause
		r.agent.notify(fmt.Sprintf("waiting for the model: %s", cause))
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(min(pause, left)):
	}
	if pause >= left {
		return modelError(err, cause, fmt.Sprintf("gave up after waiting %v: %s; to wait longer, set maxWait in the job's config", limit.Round(time.Millisecond), cause))
	}
	return nil
}
