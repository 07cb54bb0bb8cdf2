package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// blobHeader names the blob that holds a log entry too large for a message.
const blobHeader = "Mm-Blob"

// Log returns the entries of a job's log, the oldest first. Each is a JSON
// object that a worker wrote.
func (q *Queue) Log(ctx context.Context, id string) (entries [][]byte, err error) {
	if _, err := q.Get(ctx, id); err != nil {
		return nil, err
	}
	_, err = q.readLog(ctx, id, 0, func(entry []byte) error {
		entries = append(entries, entry)
		return nil
	})
	return entries, err
}

// Follow passes each entry of a job's log to see, from the first and then as
// they are written, and returns the job once it has ended or is waiting.
// With a nil see it only waits.
func (q *Queue) Follow(ctx context.Context, id string, see func(entry []byte) error) (Job, error) {
	job, err := q.Get(ctx, id)
	if err != nil {
		return job, err
	}
	news, stop, err := q.listen(recordNews+id, logNews+id)
	if err != nil {
		return job, err
	}
	defer stop()
	for seen := uint64(0); ; {
		// The record is read first: all that came before its end is then in the log.
		if job, err = q.Get(ctx, id); err != nil {
			return job, err
		}
		if see != nil {
			if seen, err = q.readLog(ctx, id, seen, see); err != nil {
				return job, err
			}
		}
		if job.State.Ended() || job.State == Waiting {
			return job, nil
		}
		select {
		case <-news:
		case <-time.After(time.Second): // news sent during a reconnect is lost
		case <-ctx.Done():
			return job, context.Cause(ctx)
		}
	}
}

// listen returns a channel that is ready after any message on the subjects.
func (q *Queue) listen(subjects ...string) (<-chan struct{}, func(), error) {
	news := make(chan struct{}, 1)
	var subs []*nats.Subscription
	stop := func() {
		for _, sub := range subs {
			_ = sub.Unsubscribe() // fails only once the connection, and with it the subscription, is gone
		}
	}
	for _, subject := range subjects {
		sub, err := q.conn.Subscribe(subject, func(*nats.Msg) {
			select {
			case news <- struct{}{}:
			default:
			}
		})
		if err != nil {
			stop()
			return nil, nil, err
		}
		subs = append(subs, sub)
	}
	return news, stop, nil
}

// readLog passes on the entries after a sequence, and returns the last sequence read.
// It asks message by message, since a consumer would not outlive its server.
func (q *Queue) readLog(ctx context.Context, id string, after uint64, see func([]byte) error) (uint64, error) {
	for {
		var msg *jetstream.RawStreamMsg
		err := try(ctx, func(ctx context.Context) (err error) {
			msg, err = q.log.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(logSubject+id))
			return err
		})
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return after, nil
		}
		if err != nil {
			return after, err
		}
		entry := msg.Data
		if name := msg.Header.Get(blobHeader); name != "" {
			if entry, err = q.Blob(ctx, id, name); err != nil {
				return after, err
			}
		}
		if len(entry) > 0 { // an empty message is a claim's fence
			if err := see(entry); err != nil {
				return after, err
			}
		}
		after = msg.Sequence
	}
}

// logEnd returns the sequence of the last message in a job's log, or 0.
func (q *Queue) logEnd(ctx context.Context, id string) (end uint64, err error) {
	err = try(ctx, func(ctx context.Context) error {
		msg, err := q.log.GetLastMsgForSubject(ctx, logSubject+id)
		if err == nil {
			end = msg.Sequence
		}
		return err
	})
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return 0, nil
	}
	return end, err
}

// appendLog adds an entry if the log still ends at the sequence after, and returns its new end.
func (q *Queue) appendLog(ctx context.Context, id string, after uint64, entry []byte) (end uint64, err error) {
	msg := nats.NewMsg(logSubject + id)
	if q.fits(entry) {
		msg.Data = entry
	} else {
		name, err := q.putBlob(ctx, id, entry)
		if err != nil {
			return 0, err
		}
		msg.Header.Set(blobHeader, name)
	}
	// With an id, a repeat after a lost reply gets the first one's sequence.
	once := jetstream.WithMsgID(rand.Text())
	err = try(ctx, func(ctx context.Context) error {
		ack, err := q.js.PublishMsg(ctx, msg, once, jetstream.WithExpectLastSequencePerSubject(after))
		if err == nil {
			end = ack.Sequence
		}
		return err
	})
	return end, err
}
