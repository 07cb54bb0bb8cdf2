package streams

import (
	"cmp"
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"
)

// shares is the percentage of mm's room that each of its streams gets, where an account wants every stream bounded.
var shares = map[string]int64{
	"MM_BLOB": 50, "MM_LOG": 30, "KV_mm_jobs": 10, "KV_mm_shared": 4, "KV_mm_index": 4, "MM_QUEUE": 1, "KV_mm_workers": 1,
}

// unboundedRoom is what mm takes of an account that has no limit of its own.
const unboundedRoom = 4 << 30

// Clustered reports whether the server is one of a cluster. A lone leaf node gives its own name as its cluster's.
func (c *Conn) Clustered() bool {
	name := c.NATS.ConnectedClusterName()
	return name != "" && name != c.NATS.ConnectedServerName() && !c.lone.Load()
}

// create makes a stream in the form that the server and the account allow. With no Replicas, it chooses them.
func (c *Conn) create(ctx context.Context, cfg jetstream.StreamConfig) (jetstream.Stream, error) {
	chosen := cfg.Replicas == 0
	cfg.Replicas = cmp.Or(cfg.Replicas, 1)
	if chosen && c.Clustered() {
		cfg.Replicas = 3
	}
	for {
		stream, err := c.JS.CreateStream(ctx, cfg)
		switch {
		case hasCode(err, codeNotClustered) && chosen && cfg.Replicas > 1:
			c.lone.Store(true)
			cfg.Replicas = 1
		case hasCode(err, codeMaxBytesRequired) && cfg.MaxBytes <= 0:
			if cfg.MaxBytes, err = c.maxBytes(ctx, cfg); err != nil {
				return nil, err
			}
			cfg.Discard = jetstream.DiscardNew // a full stream must refuse a write, and not drop a job for it
		default:
			return stream, err
		}
	}
}

// maxBytes returns a stream's share of half the storage that the account had left before mm's first stream.
func (c *Conn) maxBytes(ctx context.Context, cfg jetstream.StreamConfig) (int64, error) {
	c.account.Lock()
	defer c.account.Unlock()
	if c.account.info == nil {
		info, err := c.JS.AccountInfo(ctx)
		if err != nil {
			return 0, err
		}
		c.account.info = info
	}
	// A tier counts a stream once, and an account without tiers each of its copies.
	tier, copies := c.account.info.Tier, int64(cfg.Replicas)
	if own, tiered := c.account.info.Tiers[fmt.Sprint("R", cfg.Replicas)]; tiered {
		tier, copies = own, 1
	}
	room := int64(unboundedRoom)
	if limit := tier.Limits.MaxStore; limit >= 0 {
		room = (limit - int64(max(tier.ReservedStore, tier.Store))) / 2 / copies
	}
	size := max(room/100*shares[cfg.Name], 64<<10)
	if most := tier.Limits.StoreMaxStreamBytes; most > 0 {
		size = min(size, most)
	}
	return size, nil
}
