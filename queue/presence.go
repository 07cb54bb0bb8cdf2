package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"
)

// presence is a standing worker's word that it is alive.
type presence struct {
	Format int       `json:"format"`
	Until  time.Time `json:"until"`
}

// Attend makes HasWorkers true until leave is called, or until a lease after
// this process dies.
func (q *Queue) Attend(ctx context.Context, lease time.Duration) (leave func(), err error) {
	key := rand.Text()
	renew := func(ctx context.Context) error {
		data, err := json.Marshal(presence{Format: format, Until: time.Now().Add(lease)})
		if err == nil {
			_, err = q.workers.Put(ctx, key, data)
		}
		return err
	}
	if err := try(ctx, renew); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	attending, stop := context.WithCancel(ctx)
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		// A failed write is made good by the next, and a failed delete by the lease.
		for pause(attending, lease/3) == nil {
			_ = try(attending, renew)
		}
		_ = q.workers.Delete(ctx, key)
	}()
	return func() {
		stop()
		<-gone
	}, nil
}

// HasWorkers reports whether any standing worker is alive.
func (q *Queue) HasWorkers(ctx context.Context) (bool, error) {
	entries, err := scan(ctx, q.workers, "*")
	for _, entry := range entries {
		var p presence
		if json.Unmarshal(entry.Value(), &p) == nil && time.Now().Before(p.Until) {
			return true, nil
		}
	}
	return false, err
}
