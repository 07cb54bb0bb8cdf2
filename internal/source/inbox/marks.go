package inbox

import (
	"context"
	"maps"
	"time"

	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// ledger is a set of ids in the shared store. It has a document for each first letter, so that it is read in few requests and still fits.
type ledger string

const (
	dismissed ledger = "inbox.dismissed."
	told      ledger = "inbox.told."

	// remembered is how long a ledger keeps the id of an entry that is gone, as one is while its CI runs again.
	remembered = 30 * 24 * time.Hour
)

// marks say when each id was added, in seconds since 1970.
type marks map[string]int64

func (m marks) has(id string) bool { return m[id] != 0 }

func idsOf(entries []Entry) []string {
	return phrase.Each(entries, func(e Entry) string { return e.ID })
}

func (l ledger) read(ctx context.Context, q *queue.Queue) (marks, error) {
	parts, err := kv.List[marks](ctx, kv.Of(q), string(l)+"*")
	all := marks{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all, err
}

// add also drops, from the documents that it writes, the old ids that are not live.
func (l ledger) add(ctx context.Context, q *queue.Queue, ids []string, live map[string]bool) error {
	byLetter, now := map[string][]string{}, time.Now()
	for _, id := range ids {
		byLetter[id[:1]] = append(byLetter[id[:1]], id)
	}
	for letter, ids := range byLetter {
		if _, err := kv.Change(ctx, kv.Of(q), string(l)+letter, func(m *marks) error {
			if *m == nil {
				*m = marks{}
			}
			maps.DeleteFunc(*m, func(id string, at int64) bool { return !live[id] && now.Sub(time.Unix(at, 0)) > remembered })
			for _, id := range ids {
				(*m)[id] = now.Unix()
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
