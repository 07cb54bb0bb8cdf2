package queue

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/store/streams"
)

// tryWrites returns an error unless each stream that a job writes to takes a message.
func (q *Queue) tryWrites(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for subject, stream := range map[string]*streams.Stream{workSubject: q.work, logSubject: q.log, blobSubject: q.blobs} {
		group.Go(func() error {
			// Only workers can empty a work queue that is at its limit.
			if err := stream.TryWrite(ctx, subject+pingKey); stream != q.work || !streams.AtLimit(err) {
				return err
			}
			return nil
		})
	}
	group.Go(func() error { return q.records.Put(ctx, pingKey, nil) })
	return group.Wait()
}

// Health describes the NATS that holds the queue.
type Health struct {
	// Server is the version of the server that this process is connected to.
	Server    string
	Clustered bool
	// Replicas is the fewest copies that any part of the queue is kept in.
	Replicas int
	// Lagging names the servers whose copies are offline or behind.
	Lagging []string
}

// Health asks NATS how it is keeping the queue.
func (q *Queue) Health(ctx context.Context) (Health, error) {
	h := Health{Server: q.conn.NATS.ConnectedServerVersion(), Clustered: q.conn.Clustered(), Replicas: math.MaxInt}
	for _, stream := range []*streams.Stream{q.work, q.log, q.blobs, q.records.Stream} {
		info, err := stream.Info(ctx)
		if err != nil {
			return Health{}, err
		}
		h.Replicas = min(h.Replicas, info.Config.Replicas)
		if info.Cluster == nil {
			continue
		}
		for _, peer := range info.Cluster.Replicas {
			if (peer.Offline || !peer.Current) && !slices.Contains(h.Lagging, peer.Name) {
				h.Lagging = append(h.Lagging, peer.Name)
			}
		}
	}
	return h, nil
}
