package streams

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, d time.Duration) error { return Await(ctx, nil, d) }

// Listen returns a channel that is ready after any message on the subjects,
// and after a reconnect, in which one may have been missed.
func (c *Conn) Listen(subjects ...string) (_ <-chan struct{}, stop func(), err error) {
	return c.ListenByTurns("", subjects...)
}

// ListenByTurns is Listen, but each message goes to just one of those who listen in a group.
func (c *Conn) ListenByTurns(group string, subjects ...string) (_ <-chan struct{}, stop func(), err error) {
	news, done := make(chan struct{}, 1), make(chan struct{})
	ring := func(*nats.Msg) {
		select {
		case news <- struct{}{}:
		default:
		}
	}
	reconnected := c.NATS.StatusChanged(nats.CONNECTED)
	go func() {
		defer c.NATS.RemoveStatusListener(reconnected)
		for {
			select {
			case <-reconnected:
				ring(nil)
			case <-done:
				return
			}
		}
	}()
	var subs []*nats.Subscription
	stop = func() {
		close(done)
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only once the connection, and with it the subscription, is gone
		}
	}
	for _, subject := range subjects {
		sub, err := c.NATS.QueueSubscribe(subject, group, ring)
		if err != nil {
			stop()
			return nil, nil, err
		}
		subs = append(subs, sub)
	}
	return news, stop, nil
}

// Await waits for news from Listen, but no longer than most.
func Await(ctx context.Context, news <-chan struct{}, most time.Duration) error {
	select {
	case <-news:
	case <-time.After(most):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
