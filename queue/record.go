package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// format is the version that every stored value of this package carries.
const format = 1

// record is a job as it is stored: the Job, and who may write to it.
type record struct {
	Format int `json:"format"`
	// Blob, when set, names the blob that holds a record too large for a message.
	Blob string `json:"blob,omitempty"`
	Job  Job    `json:"job,omitzero"`
	// Holder is the token of the last claim, and Until the end of its lease.
	Holder string    `json:"holder,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Paused is set when the last claim ended in good order, so the next spends no attempt.
	Paused bool `json:"paused,omitempty"`
	// Reply answers the job's question number Replies.
	Reply   string `json:"reply,omitempty"`
	Replies int    `json:"replies,omitempty"`
	// Patch and Seal name the blobs with the change, and with what is to be published.
	Patch string `json:"patch,omitempty"`
	Seal  string `json:"seal,omitempty"`
	// Write identifies the last write, by which a writer whose reply was lost knows its own.
	Write string `json:"write,omitempty"`
}

func (q *Queue) decode(ctx context.Context, id string, data []byte) (record, error) {
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("reading job %s: %w", id, err)
	}
	if r.Format != format {
		return r, fmt.Errorf("job %s is stored in format %d, and this mm reads format %d; upgrade mm", id, r.Format, format)
	}
	if r.Blob == "" {
		return r, nil
	}
	data, err := q.Blob(ctx, id, r.Blob)
	if err != nil {
		return r, err
	}
	return q.decode(ctx, id, data)
}

func (q *Queue) encode(ctx context.Context, r record) ([]byte, error) {
	r.Format = format
	if r.Job.Findings == nil {
		r.Job.Findings = []Finding{}
	}
	data, err := json.Marshal(r)
	if err != nil || q.fits(data) {
		return data, err
	}
	name, err := q.putBlob(ctx, r.Job.ID, data)
	if err != nil {
		return nil, err
	}
	return json.Marshal(record{Format: format, Blob: name})
}

func (q *Queue) read(ctx context.Context, id string) (record, uint64, error) {
	if !validID(id) {
		return record{}, 0, fmt.Errorf("job %q: %w", id, ErrNotFound)
	}
	var entry jetstream.KeyValueEntry
	err := try(ctx, func(ctx context.Context) (err error) {
		entry, err = q.records.Get(ctx, recordPrefix+id)
		return err
	})
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return record{}, 0, fmt.Errorf("job %q: %w", id, ErrNotFound)
	}
	if err != nil {
		return record{}, 0, err
	}
	r, err := q.decode(ctx, id, entry.Value())
	return r, entry.Revision(), err
}

// change applies edit to a job's record by compare-and-swap, starting again
// whenever someone else wrote first. An error from edit leaves the record as it
// was, and is returned with it.
func (q *Queue) change(ctx context.Context, id string, edit func(*record) error) (record, error) {
	write := rand.Text()
	for {
		r, revision, err := q.read(ctx, id)
		if err != nil || r.Write == write {
			return r, err
		}
		if err := edit(&r); err != nil {
			return r, err
		}
		r.Write = write
		if r.Job.State.Ended() {
			r.Job.Ended = time.Now().UTC()
		}
		data, err := q.encode(ctx, r)
		if err != nil {
			return r, err
		}
		err = try(ctx, func(ctx context.Context) error {
			_, err := q.records.Update(ctx, recordPrefix+id, data, revision)
			return err
		})
		if !outrun(err) {
			return r, err
		}
	}
}

// create stores a value under a key that has none, and returns the value that the key then has.
func (q *Queue) create(ctx context.Context, key string, value []byte) ([]byte, error) {
	err := try(ctx, func(ctx context.Context) error {
		_, err := q.records.Create(ctx, key, value)
		if !outrun(err) {
			return err
		}
		entry, err := q.records.Get(ctx, key)
		if err == nil {
			value = entry.Value()
		}
		return err
	})
	return value, err
}
