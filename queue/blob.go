package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Blob returns a value that was stored with a job.
func (q *Queue) Blob(ctx context.Context, id, name string) (data []byte, err error) {
	err = tryWithin(ctx, patience, func(ctx context.Context) (err error) {
		data, err = q.blobs.GetBytes(ctx, id+"/"+name)
		return err
	})
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, fmt.Errorf("blob %s of job %s: %w", name, id, ErrNotFound)
	}
	return data, err
}

// putBlob names a value by its content. The object store has no
// compare-and-swap, and this way a stale worker can overwrite nothing.
func (q *Queue) putBlob(ctx context.Context, id string, data []byte) (string, error) {
	name := digest(data)
	const slowestBytesPerSecond = 1 << 20
	limit := tryLimit + time.Duration(len(data)/slowestBytesPerSecond)*time.Second
	return name, tryWithin(ctx, limit, func(ctx context.Context) error {
		_, err := q.blobs.PutBytes(ctx, id+"/"+name, data)
		return err
	})
}

// fits reports whether data can be one message, with room left for headers.
func (q *Queue) fits(data []byte) bool {
	const headers = 4 << 10
	return int64(len(data)+headers) <= q.conn.MaxPayload()
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
