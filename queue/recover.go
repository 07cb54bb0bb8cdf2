package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/store/streams"
)

const (
	// minRoom is the free space below which the embedded queue's disk counts as full.
	minRoom = 1 << 20
	// checkPeriod is how often the serving process looks at its server.
	checkPeriod = time.Second
)

// watch stops a server whose store has failed, as soon as the disk has room: after one
// failed write, a stream takes no other until it is opened again. The next dial starts a new server.
func (e *embedded) watch(serving context.Context, running *server.Server) {
	for streams.Pause(serving, checkPeriod) == nil {
		e.mu.Lock()
		if e.server == running {
			full := e.full()
			e.failed = cmp.Or(full, e.failed, writeError(running))
			if e.failed != nil && full == nil {
				e.stop()
			}
		}
		e.mu.Unlock()
	}
}

// writeError finds a stream that a disk has let down, however briefly.
func writeError(running *server.Server) error {
	for _, problem := range running.Healthz(&server.HealthzOptions{Details: true}).Errors {
		if strings.Contains(problem.Error, "write error") {
			return errors.New(problem.Error)
		}
	}
	return nil
}

// full returns an error if there is an embedded queue, and its disk is full.
func (e *embedded) full() error {
	if e == nil {
		return nil
	}
	if free, err := space.Free(e.dir); err == nil && free < minRoom {
		return fmt.Errorf("the disk of %s is full; free some space, and the queue goes on by itself", e.dir)
	}
	return nil
}

// trouble returns why an embedded queue cannot store anything, as far as this process can tell.
func (e *embedded) trouble() error {
	if e == nil {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return cmp.Or(e.full(), e.failed)
}

// diagnose says why a call got no answer.
func (e *embedded) diagnose(connected bool) (hopeless bool, cause error) {
	if full := e.full(); full != nil || connected {
		return full != nil, full
	}
	return false, cmp.Or(e.failure(), e.silent())
}

func (e *embedded) silent() error {
	return fmt.Errorf("the process that holds %s does not answer; resume or end it", e.lock.Path())
}
