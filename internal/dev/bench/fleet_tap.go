package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/mm/queue"
)

func (s *site) queueDir() string { return filepath.Join(s.home, "queue") }

// serveQueue serves the site's queue from this process until the row ends, so that its workers are only clients.
func (s *site) serveQueue(ctx context.Context) (*queue.Queue, error) {
	q, err := queue.Open(ctx, queue.Options{Dir: s.queueDir()})
	if err == nil {
		s.atEnd(q.Close)
	}
	return q, err
}

// serveFor is serveQueue with a new repository to run jobs on.
func (s *site) serveFor(ctx context.Context, content files) (repo, *queue.Queue, error) {
	in, err := s.newRepo(ctx, content)
	if err != nil {
		return repo{}, nil, err
	}
	q, err := s.serveQueue(ctx)
	return in, q, err
}

// runJobs submits jobs all at once, and waits until each has succeeded.
func runJobs(ctx context.Context, q *queue.Queue, n int, spec queue.Spec) error {
	ids, err := submitJobs(ctx, q, n, spec)
	if err == nil {
		_, err = awaitJobs(ctx, q, ids)
	}
	return err
}

// awaitJobs returns when each job ended, and fails unless all succeeded.
func awaitJobs(ctx context.Context, q *queue.Queue, ids []string) (ends []time.Time, err error) {
	for _, id := range ids {
		job, err := q.Follow(ctx, id, nil)
		if err != nil {
			return nil, err
		}
		ends = append(ends, job.Ended)
		if job.State != queue.Succeeded {
			return nil, fmt.Errorf("a job ended as %s: %s", job.State, job.Detail)
		}
	}
	return ends, nil
}

func submitJobs(ctx context.Context, q *queue.Queue, n int, spec queue.Spec) (ids []string, err error) {
	for range n {
		job, err := q.Submit(ctx, spec, queue.SubmitOptions{})
		if err != nil {
			return nil, err
		}
		ids = append(ids, job.ID)
	}
	return ids, nil
}

// traffic is what NATS was asked to do.
type traffic struct {
	// writes are the messages to store and the acks, and bytes their subjects, headers and data.
	writes, bytes int
	// pulls ask for a job, and reads for anything else.
	pulls, reads int
}

// tap listens to all that a site's programs ask of its queue.
type tap struct {
	conn *nats.Conn
	subs []*nats.Subscription
}

func (s *site) newTap() (*tap, error) {
	var at struct{ Addr, Token string }
	data, err := os.ReadFile(filepath.Join(s.queueDir(), "address.json"))
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &at); err != nil {
		return nil, err
	}
	t := new(tap)
	if t.conn, err = nats.Connect(at.Addr, nats.Token(at.Token)); err != nil {
		return nil, err
	}
	s.atEnd(t.conn.Close)
	for _, subject := range []string{"mm.queue.>", "mm.log.>", "mm.blob.>", "$KV.>", "$JS.ACK.>", "$JS.API.>"} {
		sub, err := t.conn.SubscribeSync(subject)
		if err != nil {
			return nil, err
		}
		t.subs = append(t.subs, sub)
	}
	return t, t.conn.Flush()
}

// take returns the traffic since the last time.
func (t *tap) take(ctx context.Context) (seen traffic, err error) {
	if err := t.conn.Flush(); err != nil {
		return seen, err
	}
	for _, sub := range t.subs {
		n, _, err := sub.Pending()
		if err != nil {
			return seen, err
		}
		for range n {
			msg, err := sub.NextMsgWithContext(ctx)
			switch {
			case err != nil:
				return seen, err
			case strings.HasPrefix(msg.Subject, "$JS.API.CONSUMER.MSG.NEXT."):
				seen.pulls++
			case strings.HasPrefix(msg.Subject, "$JS.API."):
				seen.reads++
			default:
				seen.writes, seen.bytes = seen.writes+1, seen.bytes+msg.Size()-len(msg.Reply)
			}
		}
	}
	return seen, nil
}

// during returns the traffic while something is done.
func (t *tap) during(ctx context.Context, do func() error) (traffic, error) {
	if _, err := t.take(ctx); err != nil {
		return traffic{}, err
	}
	if err := do(); err != nil {
		return traffic{}, err
	}
	return t.take(ctx)
}

// per describes the traffic of each of n things.
func (t traffic) per(n int) string {
	each := func(total int) float64 { return float64(total) / float64(n) }
	return fmt.Sprintf("%.1f writes of %.0f bytes in all, %.1f reads", each(t.writes), each(t.bytes), each(t.reads+t.pulls))
}
