// Package kv keeps what a fleet agrees on besides its jobs: small JSON
// documents that change by compare-and-swap, and the turns, slots and pacing
// that are built on them.
package kv

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"example.com/mm/internal/store/streams"
)

const (
	format = 1
	news   = "mm.news.shared."
)

// Store holds the documents. It is safe for concurrent use.
type Store struct {
	conn   *streams.Conn
	bucket *streams.Bucket
}

// Open finds the store, or creates it.
func Open(ctx context.Context, conn *streams.Conn, replicas int) (*Store, error) {
	bucket, err := conn.Bucket(ctx, streams.BucketConfig{Name: "mm_shared", Replicas: replicas, News: news})
	return &Store{conn, bucket}, err
}

// Holder is embedded in a queue, so that mm's own packages can reach its Store and no others can.
type Holder struct{ store *Store }

// Hold returns the Holder of a Store.
func Hold(s *Store) Holder { return Holder{s} }

func (h Holder) held() *Store { return h.store }

// Of returns the Store beside a queue's jobs.
func Of(queue interface{ held() *Store }) *Store { return queue.held() }

// Name turns any text into one part of a key. The parts of a key are joined by dots.
func Name(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// document is a value as it is stored.
type document[T any] struct {
	Format int `json:"format"`
	// Write identifies the last write, by which a writer whose reply was lost knows its own.
	Write string `json:"write"`
	Value T      `json:"value"`
}

func decode[T any](entry streams.Entry) (doc document[T], err error) {
	if len(entry.Value) > 0 {
		err = streams.Decode(entry.Key, entry.Value, &doc, &doc.Format, format)
	}
	return doc, err
}

// Get returns a key's value, and whether it has one.
func Get[T any](ctx context.Context, s *Store, key string) (value T, found bool, err error) {
	entry, err := s.bucket.Get(ctx, key)
	if err != nil {
		return value, false, err
	}
	doc, err := decode[T](entry)
	return doc.Value, len(entry.Value) > 0, err
}

// ErrUnchanged is for the edit of a Change, to leave the value as it was with no error.
var ErrUnchanged = errors.New("there is nothing to change")

// Change applies edit to a key's value, which starts as the zero T, and begins
// again whenever someone else wrote first. If a reply is lost and someone else
// then writes, edit may meet its own effect, and must allow for that.
func Change[T any](ctx context.Context, s *Store, key string, edit func(*T) error) (T, error) {
	var doc document[T]
	err := s.bucket.Update(ctx, key, func(old streams.Entry, token string) (_ []byte, err error) {
		if doc, err = decode[T](old); err != nil || doc.Write == token {
			return nil, err
		}
		if err := edit(&doc.Value); errors.Is(err, ErrUnchanged) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return json.Marshal(document[T]{Format: format, Write: token, Value: doc.Value})
	})
	return doc.Value, err
}

// Put stores a value, whatever the key held.
func Put[T any](ctx context.Context, s *Store, key string, value T) error {
	_, err := Change(ctx, s, key, func(stored *T) error {
		*stored = value
		return nil
	})
	return err
}

// List returns the values whose keys match a pattern, in which * is one part and > the rest.
func List[T any](ctx context.Context, s *Store, pattern string) (map[string]T, error) {
	values := map[string]T{}
	return values, s.bucket.Scan(ctx, pattern, 0, func(entry streams.Entry) error {
		doc, err := decode[T](entry)
		values[entry.Key] = doc.Value
		return err
	})
}

// Delete takes away the keys that match a pattern.
func (s *Store) Delete(ctx context.Context, pattern string) error {
	return s.bucket.Delete(ctx, pattern)
}

// DeleteIf takes away the keys that match a pattern and whose values are stale.
func DeleteIf[T any](ctx context.Context, s *Store, pattern string, stale func(T) bool) error {
	all, err := List[T](ctx, s, pattern)
	for key, value := range all {
		if err == nil && stale(value) {
			err = s.Delete(ctx, key)
		}
	}
	return err
}

// Listen returns a channel that is ready after a key that matches a pattern may have been written.
func (s *Store) Listen(pattern string) (changed <-chan struct{}, stop func(), err error) {
	return s.conn.Listen(news + pattern)
}

// Turn reports whether a chore that the fleet does once in every period is now
// the caller's. It does not wait for the one before to be done.
func (s *Store) Turn(ctx context.Context, chore string, period time.Duration) (mine bool, err error) {
	_, err = Change(ctx, s, "turn."+chore, func(last *time.Time) error {
		// A time far ahead is from a wrong clock, and must not stop the chore for good.
		if mine = time.Since(*last).Abs() >= period; !mine {
			return ErrUnchanged
		}
		*last = time.Now()
		return nil
	})
	return mine && err == nil, err
}

// ByTurns does a chore whenever it is the caller's Turn, until ctx ends, and tells of each failure.
func (s *Store) ByTurns(ctx context.Context, name string, period time.Duration, chore func() error, failed func(error)) {
	for ctx.Err() == nil {
		mine, err := s.Turn(ctx, name, period)
		if mine {
			err = chore()
		}
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
		// Whoever had the last turn may be gone when the next is due.
		_ = streams.Pause(ctx, min(period, time.Hour))
	}
}
