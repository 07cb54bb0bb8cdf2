package queue

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The names under which everything is kept in JetStream.
const (
	workStream    = "MM_WORK"
	logStream     = "MM_LOG"
	recordBucket  = "mm_jobs"
	workerBucket  = "mm_workers"
	blobBucket    = "mm_blobs"
	workConsumer  = "workers"
	workSubject   = "mm.work."
	logSubject    = "mm.log."
	recordPrefix  = "job."
	keyPrefix     = "key."
	recordSubject = "$KV." + recordBucket + "." + recordPrefix
	// The server announces here each change to a record or a log, once it is stored.
	recordNews = "mm.news.job."
	logNews    = "mm.news.log."
)

// provision finds each stream and bucket, or creates it. What exists is left
// as it is, so an operator's replicas and limits stand.
func (q *Queue) provision(ctx context.Context) (err error) {
	if q.work, err = q.stream(ctx, jetstream.StreamConfig{
		Name: workStream, Subjects: []string{workSubject + "*"}, Retention: jetstream.WorkQueuePolicy,
	}); err != nil {
		return err
	}
	if q.log, err = q.stream(ctx, jetstream.StreamConfig{
		Name: logStream, Subjects: []string{logSubject + "*"}, RePublish: announce(logSubject, logNews),
	}); err != nil {
		return err
	}
	if q.records, err = q.bucket(ctx, jetstream.KeyValueConfig{Bucket: recordBucket, RePublish: announce(recordSubject, recordNews)}); err != nil {
		return err
	}
	if q.workers, err = q.bucket(ctx, jetstream.KeyValueConfig{Bucket: workerBucket, TTL: 24 * time.Hour}); err != nil {
		return err
	}
	if q.blobs, err = q.js.ObjectStore(ctx, blobBucket); errors.Is(err, jetstream.ErrBucketNotFound) {
		q.blobs, err = q.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: blobBucket})
	}
	return err
}

func announce(from, to string) *jetstream.RePublish {
	return &jetstream.RePublish{Source: from + "*", Destination: to + "{{wildcard(1)}}", HeadersOnly: true}
}

func (q *Queue) stream(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := q.js.Stream(ctx, cfg.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return q.js.CreateStream(ctx, cfg)
	}
	return stream, err
}

func (q *Queue) bucket(ctx context.Context, cfg jetstream.KeyValueConfig) (jetstream.KeyValue, error) {
	bucket, err := q.js.KeyValue(ctx, cfg.Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return q.js.CreateKeyValue(ctx, cfg)
	}
	return bucket, err
}

// outrun reports whether a write failed because it named a sequence that is
// no longer the last. A replicated stream has a code of its own for that.
func outrun(err error) bool {
	const wrongLastSequenceReplicated = 10164
	var api *jetstream.APIError
	return errors.Is(err, jetstream.ErrKeyRevisionMismatch) || errors.Is(err, jetstream.ErrKeyExists) ||
		errors.As(err, &api) && (api.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || api.ErrorCode == wrongLastSequenceReplicated)
}
