package streams

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Stream is a stream that is read message by message. A consumer would be
// quicker over many, but does not outlive the server that it was put on.
type Stream struct {
	conn *Conn
	Raw  jetstream.Stream
}

// Stream finds a stream, or creates it. One that exists is left as it is, so
// an operator's replicas and limits stand.
func (c *Conn) Stream(ctx context.Context, cfg jetstream.StreamConfig) (*Stream, error) {
	s := &Stream{conn: c}
	err := c.Try(ctx, func(ctx context.Context) (err error) {
		if s.Raw, err = c.JS.Stream(ctx, cfg.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			s.Raw, err = c.create(ctx, cfg)
		}
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			s.Raw, err = c.JS.Stream(ctx, cfg.Name)
		}
		return err
	})
	return s, err
}

// Announce has the server publish an empty message under to for each one under
// from, once that is stored. Both are prefixes that end in a dot.
func Announce(from, to string) *jetstream.RePublish {
	return &jetstream.RePublish{Source: from + ">", Destination: to + ">", HeadersOnly: true}
}

// Publish stores a message, and returns its sequence.
func (s *Stream) Publish(ctx context.Context, msg *nats.Msg, opts ...jetstream.PublishOpt) (sequence uint64, err error) {
	err = s.conn.Try(ctx, func(ctx context.Context) error {
		ack, err := s.conn.JS.PublishMsg(ctx, msg, opts...)
		if err == nil {
			sequence = ack.Sequence
		}
		return err
	})
	// The server says nothing to a write that its disk has refused.
	if errors.Is(err, ErrUnreachable) && errors.Is(err, context.DeadlineExceeded) && s.conn.NATS.IsConnected() {
		err = fmt.Errorf("%w; NATS does not answer writes to %s. See its log: if its disk has been full, free some space and restart it", err, s.Raw.CachedInfo().Config.Name)
	}
	return sequence, err
}

// TryWrite stores an empty message, and deletes it.
func (s *Stream) TryWrite(ctx context.Context, subject string) error {
	if _, err := s.Publish(ctx, nats.NewMsg(subject)); err != nil {
		return err
	}
	return s.Purge(ctx, subject)
}

// Last returns the newest message on a subject, or nil.
func (s *Stream) Last(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Raw.GetLastMsgForSubject(ctx, subject)
	})
}

// Next returns the first message after a sequence whose subject matches a pattern, or nil.
func (s *Stream) Next(ctx context.Context, pattern string, after uint64) (*jetstream.RawStreamMsg, error) {
	return s.get(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Raw.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(pattern))
	})
}

func (s *Stream) get(ctx context.Context, get func(context.Context) (*jetstream.RawStreamMsg, error)) (msg *jetstream.RawStreamMsg, err error) {
	err = s.conn.Try(ctx, func(ctx context.Context) (err error) {
		msg, err = get(ctx)
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// ErrEnough ends Each early, with no error.
var ErrEnough = errors.New("enough was read")

// Each passes on the matching messages after a sequence, the oldest first.
func (s *Stream) Each(ctx context.Context, pattern string, after uint64, see func(*jetstream.RawStreamMsg) error) error {
	for {
		msg, err := s.Next(ctx, pattern, after)
		if msg == nil || err != nil {
			return err
		}
		if err := see(msg); errors.Is(err, ErrEnough) {
			return nil
		} else if err != nil {
			return err
		}
		after = msg.Sequence
	}
}

// Info describes the stream as it is now.
func (s *Stream) Info(ctx context.Context, opts ...jetstream.StreamInfoOpt) (info *jetstream.StreamInfo, err error) {
	err = s.conn.Try(ctx, func(ctx context.Context) error {
		// A handle of its own, since Info writes to the handle's cache with no lock.
		raw, err := s.conn.JS.Stream(ctx, s.Raw.CachedInfo().Config.Name)
		if err != nil {
			return err
		}
		info = raw.CachedInfo()
		if len(opts) > 0 {
			info, err = raw.Info(ctx, opts...)
		}
		return err
	})
	return info, err
}

// Subjects lists, in order, the subjects that match a pattern and have a message.
func (s *Stream) Subjects(ctx context.Context, pattern string) ([]string, error) {
	info, err := s.Info(ctx, jetstream.WithSubjectFilter(pattern))
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(info.State.Subjects)), nil
}

// Purge deletes the messages that match a pattern.
func (s *Stream) Purge(ctx context.Context, pattern string) error {
	return s.conn.Try(ctx, func(ctx context.Context) error { return s.Raw.Purge(ctx, jetstream.WithPurgeSubject(pattern)) })
}
