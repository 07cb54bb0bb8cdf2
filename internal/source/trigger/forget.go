package trigger

import (
	"context"
	"errors"
	"time"

	"example.com/mm/internal/store/kv"
)

// memory is how long the ledger of a quiet thread is kept. After that, our
// comments on the forge are what says that a request was answered.
const memory = 90 * day

// forget deletes what has not been needed for long.
func (s *Service) forget(ctx context.Context, now time.Time) error {
	return errors.Join(
		kv.DeleteIf(ctx, s.store, ledgerKeys+"*", func(l ledger) bool { return len(l.Runs) == 0 && now.Sub(l.Until) > memory }),
		kv.DeleteIf(ctx, s.store, pollKeys+"*", func(c cursor) bool { return now.Sub(c.Last) > memory }),
		kv.DeleteIf(ctx, s.store, capKeys+"*", func(b []booking) bool { return len(b) == 0 || now.Sub(b[len(b)-1].Time) > memory }))
}
