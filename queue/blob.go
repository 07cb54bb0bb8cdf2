package queue

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// A blob is named by its content, and stored in parts of this size and a last,
// shorter one. Storing it again rewrites each part as it was, so neither a
// stale worker nor a failure half way can spoil it. JetStream's object store
// gives no such promise: a second Put deletes the first one's chunks.
const blobPart = 128 << 10

func partSubject(id, name string, part int) string {
	return fmt.Sprintf("%s%s.%s.%d", blobSubject, id, name, part)
}

// Blob returns a value that was stored with a job.
func (q *Queue) Blob(ctx context.Context, id, name string) (data []byte, err error) {
	for part := 0; validID(id) && name != "" && strings.Trim(name, "0123456789abcdef") == ""; part++ {
		msg, err := q.blobs.Last(ctx, partSubject(id, name, part))
		if err != nil {
			return nil, err
		}
		if msg == nil {
			break
		}
		data = append(data, msg.Data...)
		if len(msg.Data) == blobPart {
			continue
		}
		if digest(data) != name {
			return nil, fmt.Errorf("blob %s of job %s is damaged", name, id)
		}
		return data, nil
	}
	return nil, fmt.Errorf("blob %s of job %s: %w", name, id, ErrNotFound)
}

func (q *Queue) putBlob(ctx context.Context, id string, data []byte) (string, error) {
	name := digest(data)
	for part := 0; part*blobPart <= len(data); part++ {
		piece := data[part*blobPart : min((part+1)*blobPart, len(data))]
		if _, err := q.blobs.Publish(ctx, &nats.Msg{Subject: partSubject(id, name, part), Data: piece}); err != nil {
			return "", err
		}
	}
	return name, nil
}

// fits reports whether data can be one message, with room left for headers,
// and for the base64 in which a leader gives it back.
func (q *Queue) fits(data []byte) bool {
	const headers = 4 << 10
	return int64(len(data)/3*4+headers) <= q.conn.NATS.MaxPayload()
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
