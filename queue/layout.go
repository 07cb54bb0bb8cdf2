package queue

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/store/streams"
)

// The prefixes of the subjects and keys under which everything is kept.
const (
	workSubject  = "mm.queue." // pool, priority, job
	logSubject   = "mm.log."   // job
	blobSubject  = "mm.blob."  // job, digest, part
	recordPrefix = "job."
	keyPrefix    = "key."
	pingKey      = "ping"
	readyPrefix  = "ready." // pool
	// The server announces here each message, once it is stored.
	workNews   = "mm.news.queue."
	logNews    = "mm.news.log."
	bucketNews = "mm.news."
	// Workers tell each other here of the jobs that they cannot do.
	passedNews = "mm.news.passed." // pool, priority, job
)

// spelled is how many of an id's letters are each a part of its record's key. A
// pattern can match only whole parts, and these let it find a job by a prefix.
const spelled = 3

// recordKey turns the id zjnctacimhdi into job.z.j.n.ctacimhdi.
func recordKey(id string) string { return recordsLike(id) + id[spelled:] }

// recordsLike returns how the keys begin of the jobs whose ids begin like prefix.
func recordsLike(prefix string) string {
	return recordPrefix + strings.Join(strings.Split(prefix[:min(len(prefix), spelled)], ""), ".") + "."
}

func idOfKey(key string) (id string, isJob bool) {
	parts, isJob := strings.CutPrefix(key, recordPrefix)
	return strings.ReplaceAll(parts, ".", ""), isJob
}

// provision finds each stream and bucket, or creates it.
func (q *Queue) provision(ctx context.Context, replicas int) error {
	group, ctx := errgroup.WithContext(ctx)
	stream := func(into **streams.Stream, cfg jetstream.StreamConfig) {
		cfg.Replicas = replicas
		group.Go(func() (err error) {
			*into, err = q.conn.Stream(ctx, cfg)
			return err
		})
	}
	bucket := func(into **streams.Bucket, cfg streams.BucketConfig) {
		cfg.Replicas = replicas
		group.Go(func() (err error) {
			*into, err = q.conn.Bucket(ctx, cfg)
			return err
		})
	}
	stream(&q.work, jetstream.StreamConfig{
		Name: "MM_QUEUE", Subjects: []string{workSubject + ">"}, Retention: jetstream.WorkQueuePolicy, RePublish: streams.Announce(workSubject, workNews),
	})
	stream(&q.log, jetstream.StreamConfig{Name: "MM_LOG", Subjects: []string{logSubject + ">"}, RePublish: streams.Announce(logSubject, logNews)})
	stream(&q.blobs, jetstream.StreamConfig{Name: "MM_BLOB", Subjects: []string{blobSubject + ">"}, MaxMsgsPerSubject: 1})
	bucket(&q.records, streams.BucketConfig{Name: "mm_jobs", News: bucketNews})
	bucket(&q.index, streams.BucketConfig{Name: "mm_index"})
	bucket(&q.workers, streams.BucketConfig{Name: "mm_workers", TTL: time.Hour})
	group.Go(func() error {
		store, err := kv.Open(ctx, q.conn, replicas)
		q.sharedStore = kv.Hold(store)
		return err
	})
	return group.Wait()
}

const (
	idLength   = 12
	idAlphabet = "abcdefghijklmnopqrstuvwxyz234567"
)

// newID is random from its first letter on, so that a short prefix is unique.
func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

func validID(id string) bool { return len(id) == idLength && strings.Trim(id, idAlphabet) == "" }
