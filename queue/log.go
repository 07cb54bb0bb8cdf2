package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/jet"
)

// blobHeader names the blob that holds a log entry too large for a message.
const blobHeader = "Mm-Blob"

// LogEntry is one entry of a job's log.
type LogEntry struct {
	// Position rises from each entry to the next, though not by one, and is never 0.
	Position uint64
	// Data is a JSON object that a worker wrote.
	Data []byte
}

// Log returns the Data of each entry of a job's log, the oldest first.
func (q *Queue) Log(ctx context.Context, id string) (entries [][]byte, err error) {
	err = q.LogAfter(ctx, id, 0, func(entry LogEntry) error {
		entries = append(entries, entry.Data)
		return nil
	})
	return entries, err
}

// LogAfter passes to see the entries that a job's log now has after a position;
// after 0, all. An error from see ends it, and is returned.
func (q *Queue) LogAfter(ctx context.Context, id string, position uint64, see func(LogEntry) error) error {
	if _, err := q.Get(ctx, id); err != nil {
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
	job, err := q.Get(ctx, id)
	if err != nil {
		return job, err
	}
	news, stop, err := q.conn.Listen(bucketNews+recordKey(id), logNews+id)
	if err != nil {
		return job, err
	}
	defer stop()
	for {
		// The record is read first: all that came before its end is then in the log.
		if job, err = q.Get(ctx, id); err != nil {
			return job, err
		}
		if see != nil {
			if position, err = q.readLog(ctx, id, position, see); err != nil {
				return job, err
			}
		}
		if job.State.Ended() || job.State == Waiting {
			return job, nil
		}
		if err := jet.Await(ctx, news, time.Second); err != nil {
			return job, err
		}
	}
}

// readLog passes on the entries after a sequence, and returns the last sequence read.
func (q *Queue) readLog(ctx context.Context, id string, after uint64, see func(LogEntry) error) (uint64, error) {
	err := q.log.Each(ctx, logSubject+id, after, func(msg *jetstream.RawStreamMsg) (err error) {
		entry := msg.Data
		if name := msg.Header.Get(blobHeader); name != "" {
			entry, err = q.Blob(ctx, id, name)
		}
		if after = msg.Sequence; err != nil || len(entry) == 0 { // an empty message is a claim's fence
			return err
		}
		return see(LogEntry{msg.Sequence, entry})
	})
	return after, err
}

// logEnd returns the sequence of the last message in a job's log, or 0.
func (q *Queue) logEnd(ctx context.Context, id string) (uint64, error) {
	msg, err := q.log.Last(ctx, logSubject+id)
	if msg == nil {
		return 0, err
	}
	return msg.Sequence, nil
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
	once := rand.Text()
	end, err = q.log.Publish(ctx, msg, jetstream.WithMsgID(once), jetstream.WithExpectLastSequencePerSubject(after))
	if !jet.Outrun(err) {
		return end, err
	}
	// It may be our own first try, whose reply was lost, that came between.
	next, readErr := q.log.Next(ctx, msg.Subject, after)
	if next != nil && next.Header.Get(jetstream.MsgIDHeader) == once {
		return next.Sequence, nil
	}
	return 0, cmp.Or(readErr, err)
}
