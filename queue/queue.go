// Package queue keeps jobs, their state and their logs on NATS JetStream.
//
// A job's record, changed only by compare-and-swap, is the truth. A message on
// the work queue does no more than wake a worker, which then has to win the
// record. Submitters use Submit, Follow and their kin; workers use Next or
// Claim, and write through the Claim that they get.
package queue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrUnreachable means that NATS did not answer.
	ErrUnreachable = errors.New("the queue is out of reach")
	// ErrNotFound means that no job, or no stored value, has the name given.
	ErrNotFound = errors.New("not found")
	// ErrRefused means that the call was wrong, or does not fit the job's state. Nothing was changed.
	ErrRefused = errors.New("refused")
)

// refusal is an ErrRefused that reads as its own sentence.
type refusal string

func (r refusal) Error() string { return string(r) }
func (r refusal) Unwrap() error { return ErrRefused }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Options say where the queue is.
type Options struct {
	// URL is an outside NATS, or several separated by commas. When it is
	// empty, the queue is embedded in Dir.
	URL string
	// Creds is the path of a NATS credentials file for URL.
	Creds string
	// Dir holds the embedded queue. Any number of processes may open it at once.
	Dir string
}

// Queue is a connection to the store of jobs. It is safe for concurrent use.
type Queue struct {
	conn     *nats.Conn
	js       jetstream.JetStream
	embedded *embedded

	work    jetstream.Stream
	log     jetstream.Stream
	records jetstream.KeyValue
	workers jetstream.KeyValue
	blobs   jetstream.ObjectStore
}

// Open connects to the queue, and creates its streams if they are missing.
func Open(ctx context.Context, opts Options) (*Queue, error) {
	q := new(Queue)
	err := q.connect(ctx, opts)
	if err == nil {
		q.js, err = jetstream.New(q.conn)
	}
	if err == nil {
		err = try(ctx, q.provision)
	}
	if err != nil {
		q.Close()
		return nil, err
	}
	return q, nil
}

func (q *Queue) connect(ctx context.Context, opts Options) (err error) {
	// A request buffered while disconnected would be sent long after its caller gave up.
	common := []nats.Option{nats.Name("mm"), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})}
	if opts.URL == "" {
		if q.embedded, err = newEmbedded(opts.Dir); err != nil {
			return err
		}
		q.conn, err = q.embedded.connect(ctx, common)
		return err
	}
	if opts.Creds != "" {
		common = append(common, nats.UserCredentials(opts.Creds))
	}
	if q.conn, err = nats.Connect(opts.URL, common...); err != nil {
		// The URL is left out: it may hold a password.
		return fmt.Errorf("%w: %w; check the NATS address and credentials", ErrUnreachable, err)
	}
	return nil
}

// Close disconnects. If this process was serving the embedded queue, another
// that has it open takes over.
func (q *Queue) Close() {
	if q.conn != nil {
		q.conn.Close()
	}
	if q.embedded != nil {
		q.embedded.close()
	}
}

const (
	// patience is how long a call outlasts an outage: enough for an election,
	// or for another process to take over the embedded server.
	patience = 30 * time.Second
	tryLimit = 5 * time.Second
	tryPause = 50 * time.Millisecond
)

// try runs op until NATS answers it. A lost reply makes op run twice, so op
// must be safe to repeat.
func try(ctx context.Context, op func(context.Context) error) error {
	return tryWithin(ctx, tryLimit, op)
}

func tryWithin(ctx context.Context, limit time.Duration, op func(context.Context) error) error {
	deadline := time.Now().Add(patience)
	for {
		once, cancel := context.WithTimeout(ctx, limit)
		err := op(once)
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
			return fmt.Errorf("%w: %w; start nats-server with --jetstream", ErrUnreachable, err)
		case !passing(err):
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if err := pause(ctx, tryPause); err != nil {
			return err
		}
	}
}

// passing reports whether err comes from an outage and not from the call.
func passing(err error) bool {
	for _, outage := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded,
		nats.ErrDisconnected, nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse, jetstream.ErrServerShutdown,
	} {
		if errors.Is(err, outage) {
			return true
		}
	}
	var api *jetstream.APIError
	return errors.As(err, &api) && api.Code == 503
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
