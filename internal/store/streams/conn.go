// Package streams is how mm talks to JetStream: every call outlasts an election or
// a restart, and every read comes from a stream's leader.
package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrUnreachable means that NATS did not do what was asked, for a cause of its own.
var ErrUnreachable = errors.New("the queue is out of reach")

// Conn is a connection to JetStream. It is safe for concurrent use.
type Conn struct {
	NATS *nats.Conn
	JS   jetstream.JetStream
	// denied is the last thing that the server would not let us do. It says so
	// apart from the request, which just gets no reply.
	denied atomic.Pointer[error]
	// worked is set once JetStream has answered.
	worked atomic.Bool
	// recovered is when the last outage ended, in Unix nanoseconds.
	recovered atomic.Int64
	// reconnects is how many reconnections recovered accounts for.
	reconnects atomic.Uint64
	// lone is set once the server has said that it is no cluster, whatever its name.
	lone    atomic.Bool
	account struct {
		sync.Mutex
		info *jetstream.AccountInfo
	}

	// Diagnose, if set before the first call, says why the server does not answer, and whether waiting is any use.
	Diagnose func() (hopeless bool, cause error)
}

// Connect calls dial with the options that every connection needs.
func Connect(dial func(...nats.Option) (*nats.Conn, error)) (_ *Conn, err error) {
	c := new(Conn)
	c.NATS, err = dial(
		nats.Name("mm"), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond), nats.PingInterval(5*time.Second),
		// A request buffered while disconnected would be sent long after its caller gave up.
		nats.ReconnectBufSize(-1),
		nats.ReconnectHandler(func(nc *nats.Conn) {
			c.recovered.Store(time.Now().UnixNano())
			c.reconnects.Store(nc.Stats().Reconnects)
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.denied.Store(&err)
			}
		}))
	if err != nil {
		return nil, err
	}
	if c.JS, err = jetstream.New(c.NATS); err != nil {
		c.NATS.Close()
		return nil, err
	}
	return c, nil
}

const (
	// Patience is how long a call outlasts an outage: enough for an election,
	// or for another process to take over the embedded server.
	Patience = 30 * time.Second
	// A request that a dying leader took gets no reply, so the first try is short.
	firstTry = 2 * time.Second
	tryPause = 50 * time.Millisecond
)

// Try runs op until NATS answers it. A lost reply makes op run twice, so op
// must be safe to repeat.
func (c *Conn) Try(ctx context.Context, op func(context.Context) error) error {
	left, denied := Patience, c.denied.Load()
	for limit, tries := firstTry, 1; ; tries++ {
		began := time.Now()
		once, cancel := context.WithTimeout(ctx, limit)
		err := op(once)
		// The time for which this process was suspended is no outage.
		left -= min(time.Since(began), limit) + tryPause
		if once.Err() != nil {
			limit = min(2*limit, Patience/3)
		}
		cancel()
		switch {
		case err == nil:
			c.worked.Store(true)
			if tries > 1 {
				c.recovered.Store(time.Now().UnixNano())
			}
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case full(err):
			return fmt.Errorf("%w: its store is full (%w); free space on the disk of NATS, raise its limits, or set the workers' retention", ErrUnreachable, err)
		case cure(err) != "":
			return fmt.Errorf("%w: %w; %s", ErrUnreachable, err, cure(err))
		case c.lacksJetStream(err):
			return fmt.Errorf("%w: %w; start nats-server with --jetstream", ErrUnreachable, err)
		case !passing(err):
			return err
		case c.denied.Load() != denied:
			return fmt.Errorf("%w: %w; use a NATS user that may do this", ErrUnreachable, *c.denied.Load())
		}
		if hopeless, cause := c.diagnose(err); hopeless || left < 0 {
			return fmt.Errorf("%w: %w", ErrUnreachable, cause)
		}
		if err := Pause(ctx, tryPause); err != nil {
			return err
		}
	}
}

func (c *Conn) diagnose(err error) (hopeless bool, cause error) {
	if c.Diagnose != nil {
		hopeless, cause = c.Diagnose()
	}
	return hopeless, cmp.Or(cause, err)
}

// Recovered returns when this connection last came through an outage.
func (c *Conn) Recovered() time.Time {
	// A request can be answered before the handler of the reconnection has run.
	if c.NATS.Stats().Reconnects != c.reconnects.Load() {
		return time.Now()
	}
	return time.Unix(0, c.recovered.Load())
}

// lacksJetStream holds only for a lone server: in a cluster, another may have it, or be starting it.
func (c *Conn) lacksJetStream(err error) bool {
	has, _ := c.NATS.ConnectedServerJetStream()
	return c.NATS.ConnectedClusterName() == "" && (errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || !has && c.NATS.IsConnected() && !c.worked.Load())
}
