package queue

import (
	"context"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/store/streams"
)

// LogEntry is one entry of a job's log.
type LogEntry struct {
	// Position rises from each entry to the next, though not by one, and is never 0.
	Position uint64
	// Data is a JSON object that a worker wrote.
	Data []byte
}

// LogAfter passes to see the entries that a job's log now has after a position;
// after 0, all. An error from see ends it, and is returned.
func (q *Queue) LogAfter(ctx context.Context, id string, position uint64, see func(LogEntry) error) error {
	if _, err := q.read(ctx, id); err != nil {
		return err
	}
	_, err := q.readLog(ctx, id, position, see)
	return err
}

// Follow passes the Data of each entry of a job's log to see, from the first and
// then as they are written, and returns the job once it has ended or is waiting.
// With a nil see it only waits.
func (q *Queue) Follow(ctx context.Context, id string, see func(entry []byte) error) (Job, error) {
	if see == nil {
		return q.FollowAfter(ctx, id, 0, nil)
	}
	return q.FollowAfter(ctx, id, 0, func(entry LogEntry) error { return see(entry.Data) })
}

// FollowAfter is Follow for a reader that has the log up to a position.
func (q *Queue) FollowAfter(ctx context.Context, id string, position uint64, see func(LogEntry) error) (Job, error) {
	if !validID(id) {
		return q.Get(ctx, id)
	}
	subjects := []string{bucketNews + recordKey(id)}
	if see != nil {
		subjects = append(subjects, logNews+id)
	}
	news, stop, err := q.conn.Listen(subjects...)
	if err != nil {
		return Job{}, err
	}
	defer stop()
	for {
		// The record is read first: all that came before its end is then in the log.
		r, err := q.read(ctx, id)
		if err == nil && see != nil {
			position, err = q.readLog(ctx, id, position, see)
		}
		if err == nil && r.Job.State.Ended() && r.Parts != nil {
			return q.Get(ctx, id)
		} else if err != nil || r.Job.State.Ended() || r.Job.State == Waiting {
			return r.numbered(), err
		}
		if err := streams.Await(ctx, news, time.Second); err != nil {
			return r.Job, err
		}
	}
}

// readLog passes on the entries after a position, and returns the last position read.
// The last entry of a message stands at its sequence times bundleEntries, and the others just before.
func (q *Queue) readLog(ctx context.Context, id string, after uint64, see func(LogEntry) error) (uint64, error) {
	err := q.log.Each(ctx, logSubject+id, after/bundleEntries, func(msg *jetstream.RawStreamMsg) error {
		entries, err := q.entriesOf(ctx, id, msg)
		if err != nil {
			return err
		}
		last := msg.Sequence * bundleEntries
		for i, data := range entries {
			if at := last - uint64(len(entries)-1-i); at > after {
				if err := see(LogEntry{at, data}); err != nil {
					return err
				}
			}
		}
		after = last
		return nil
	})
	return after, err
}
