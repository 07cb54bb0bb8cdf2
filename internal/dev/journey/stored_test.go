package journey_test

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// storedMessage is a line of a file in testdata/stored, which holds the messages
// of a queue as one format's mm wrote them. Those files are never edited.
type storedMessage struct {
	Subject string          `json:"subject"`
	Header  nats.Header     `json:"header,omitempty"`
	JSON    json.RawMessage `json:"json,omitempty"`
	Bytes   []byte          `json:"bytes,omitempty"`
}

func (j *journey) restore(_ bool, args []string) {
	ctx, url := j.t.Context(), j.ts.Getenv("NATS_URL")
	q, err := queue.Open(ctx, queue.Options{URL: url})
	j.ts.Check(err)
	defer q.Close()
	conn, err := nats.Connect(url)
	j.ts.Check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	j.ts.Check(err)
	file, err := os.Open(filepath.Join("testdata", "stored", args[0]))
	j.ts.Check(err)
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var msg storedMessage
		j.ts.Check(lines.Decode(&msg))
		_, err := js.PublishMsg(ctx, &nats.Msg{Subject: msg.Subject, Header: msg.Header, Data: append(msg.Bytes, msg.JSON...)})
		j.ts.Check(err)
	}
	// Once the file is months old, a worker would begin by deleting the triggers' records. This takes its turn at that.
	_, err = kv.Of(q).Turn(ctx, "forget-threads", 0)
	j.ts.Check(err)
}
