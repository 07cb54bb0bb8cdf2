package kv

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/store/streams"
)

// Slots bounds how many do one thing at once, across the fleet.
type Slots struct {
	// Kind is a word, or empty for a model's slots. It is a part of the key, so that NATS can give the right to one kind.
	Kind  string
	Name  string
	Limit int
	// Lease is how long a dead process keeps its slot, or its place in the line.
	Lease time.Duration
}

func (s Slots) key() string {
	return "slots." + strings.TrimPrefix(s.Kind+".", ".") + Name(s.Name)
}

// ticket is a slot, or a place in the line for one.
type ticket struct {
	Token string    `json:"token"`
	Low   bool      `json:"low,omitempty"`
	Held  bool      `json:"held,omitempty"`
	Until time.Time `json:"until"`
}

// line is the tickets in the order of their coming.
type line []ticket

func (l line) find(token string) int {
	return slices.IndexFunc(l, func(t ticket) bool { return t.Token == token })
}

// advance drops the tickets of the dead, and gives out the free slots, to low tickets last.
func (l *line) advance(limit int, now time.Time) {
	*l = slices.DeleteFunc(*l, func(t ticket) bool { return now.After(t.Until) })
	for _, t := range *l {
		if t.Held {
			limit--
		}
	}
	for _, low := range []bool{false, true} {
		for i := range *l {
			if t := &(*l)[i]; limit > 0 && !t.Held && t.Low == low {
				t.Held, limit = true, limit-1
			}
		}
	}
}

// Acquire waits for a slot, first come first served, but a low caller after all others.
func (s *Store) Acquire(ctx context.Context, slots Slots, low bool) (release func(), err error) {
	key, token := slots.key(), rand.Text()
	changed, stop, err := s.Listen(key)
	if err != nil {
		return nil, err
	}
	defer stop()
	// renew keeps our ticket in the line, and writes only when its lease wants it.
	renew := func(ctx context.Context) (held bool, err error) {
		l, err := Change(ctx, s, key, func(l *line) error {
			now, i := time.Now(), l.find(token)
			switch {
			case i < 0:
				*l = append(*l, ticket{Token: token, Low: low, Until: now.Add(slots.Lease)})
			case (*l)[i].Until.Sub(now) > slots.Lease*3/4:
				return ErrUnchanged
			default:
				(*l)[i].Until = now.Add(slots.Lease)
			}
			l.advance(slots.Limit, now)
			return nil
		})
		i := l.find(token)
		return err == nil && i >= 0 && l[i].Held, err
	}
	leave := func() {
		// If this fails, the lease frees the slot.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = Change(ctx, s, key, func(l *line) error {
			*l = slices.DeleteFunc(*l, func(t ticket) bool { return t.Token == token })
			l.advance(slots.Limit, time.Now())
			return nil
		})
	}

	for {
		held, err := renew(ctx)
		if held {
			break
		}
		if err == nil {
			err = streams.Await(ctx, changed, slots.Lease/3)
		}
		if err != nil {
			leave()
			return nil, err
		}
	}
	holding, done := context.WithCancel(context.WithoutCancel(ctx))
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() {
		for streams.Pause(holding, slots.Lease/3) == nil {
			_, _ = renew(holding) // the next one makes good a failure
		}
	})
	return func() {
		done()
		heartbeat.Wait()
		leave()
	}, nil
}
