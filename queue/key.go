package queue

import (
	"context"
	"encoding/json"
	"fmt"

	"example.com/mm/internal/store/streams"
)

// binding ties an idempotency key to the job that first used it.
type binding struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Spec   string `json:"spec"` // a digest
}

func bindingKey(key string) string { return keyPrefix + digest([]byte(key)) }

func (s Spec) digest() string {
	text, _ := json.Marshal(s) // none of its fields can fail
	return digest(text)
}

func decodeBinding(key string, data []byte) (b binding, err error) {
	err = streams.Decode(fmt.Sprintf("key %q", key), data, &b, &b.Format, format)
	return b, err
}

// bindKey returns the id that belongs to key: job's own, if the key is new.
func (q *Queue) bindKey(ctx context.Context, key string, job Job) (string, error) {
	spec := job.Spec.digest()
	data, err := json.Marshal(binding{Format: format, ID: job.ID, Spec: spec})
	if err != nil {
		return "", err
	}
	if data, err = q.records.Create(ctx, bindingKey(key), data); err != nil {
		return "", err
	}
	first, err := decodeBinding(key, data)
	if err != nil {
		return "", err
	}
	if first.Spec != spec {
		return "", refuse("key %q belongs to job %s, which asked for something else; choose another key", key, first.ID)
	}
	return first.ID, nil
}

// unbind frees a key, unless it has been used for another job since.
func (q *Queue) unbind(ctx context.Context, key, id string) error {
	entry, err := q.records.Get(ctx, key)
	var bound binding
	if err != nil || json.Unmarshal(entry.Value, &bound) != nil || bound.ID != id {
		return err
	}
	return q.records.Delete(ctx, key)
}
