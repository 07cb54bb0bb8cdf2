package queue

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"example.com/mm/internal/store/streams"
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
	// Paused is set when the last claim ended in good order, or is only held, so the next spends no attempt.
	Paused bool `json:"paused,omitempty"`
	// Delay is set while the job is deferred, and Waited is all the time that it has been.
	Delay  *Delay        `json:"delay,omitempty"`
	Waited time.Duration `json:"waited,omitempty"`
	// MaxWait is how long it stays queued with no worker that can take it; 0 is for ever.
	// That counts from Queued, which is when it last came back to the queue, if it has.
	MaxWait time.Duration `json:"max_wait,omitempty"`
	Queued  time.Time     `json:"queued,omitzero"`
	// Declined are the workers that will not run it.
	Declined []decline `json:"declined,omitempty"`
	// Key is the key of the job's binding, if it was submitted with one.
	Key string `json:"key,omitempty"`
	// Reply answers the job's question number Replies.
	Reply   string `json:"reply,omitempty"`
	Replies int    `json:"replies,omitempty"`
	// Patch and Seal name the blobs with the change, and with what is to be published.
	Patch string `json:"patch,omitempty"`
	Seal  string `json:"seal,omitempty"`
	// Result names the blob that other jobs may build on.
	Result string `json:"result,omitempty"`
	// Parts is set once the job has been divided.
	Parts *division `json:"parts,omitempty"`
	// Publishing is set once anything may have been sent to the remote.
	Publishing bool `json:"publishing,omitempty"`
	// Write identifies the last write, by which a writer whose reply was lost knows its own.
	Write string `json:"write,omitempty"`

	inBlob bool // it was read from one
}

func (q *Queue) decode(ctx context.Context, id string, data []byte) (record, error) {
	var r record
	if err := streams.Decode("job "+id, data, &r, &r.Format, format); err != nil || r.Blob == "" {
		return r, err
	}
	data, err := q.Blob(ctx, id, r.Blob)
	if err != nil {
		return r, err
	}
	r, err = q.decode(ctx, id, data)
	r.inBlob = true
	return r, err
}

func (q *Queue) encode(ctx context.Context, r record) ([]byte, error) {
	r.Format, r.Job.WaitsFor = format, nil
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

func notFound(id string) error { return fmt.Errorf("job %q: %w", id, ErrNotFound) }

func (q *Queue) read(ctx context.Context, id string) (record, error) {
	if !validID(id) {
		return record{}, notFound(id)
	}
	entry, err := q.records.Get(ctx, recordKey(id))
	if err != nil {
		return record{}, err
	}
	return q.recordIn(ctx, id, entry)
}

func (q *Queue) recordIn(ctx context.Context, id string, entry streams.Entry) (record, error) {
	if len(entry.Value) == 0 {
		return record{}, notFound(id)
	}
	return q.decode(ctx, id, entry.Value)
}

// change applies edit to a job's record by compare-and-swap, starting again
// whenever someone else wrote first. An error from edit leaves the record as it
// was, and is returned with it.
func (q *Queue) change(ctx context.Context, id string, edit func(*record) error) (record, error) {
	var r record
	if !validID(id) {
		return r, notFound(id)
	}
	err := q.records.Update(ctx, recordKey(id), func(old streams.Entry, token string) (_ []byte, err error) {
		if r, err = q.recordIn(ctx, id, old); err != nil || r.Write == token {
			return nil, err
		}
		if err := edit(&r); err != nil {
			return nil, err
		}
		r.Write = token
		if r.Job.State.Ended() {
			r.Job.Ended = time.Now().UTC()
		} else if r.Job.State == Queued {
			r.Queued = time.Now().UTC()
		}
		return q.encode(ctx, r)
	})
	switch {
	case err != nil || !r.Job.State.Ended():
	case r.Job.Spec.Part != nil:
		_, _ = q.hearPart(ctx, r.Job) // if that fails, the whole job finds out when it next looks
	case r.awaitsParts():
		q.cancelParts(ctx, r)
	}
	return r, err
}
