package cli

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"example.com/mm/internal/store/streams"
)

// Clock shows on a terminal's last line how long a wait has lasted. Whoever prints there holds its lock, and calls Restart first.
type Clock struct {
	sync.Mutex
	Out io.Writer

	text  func(took time.Duration) string // nil while nothing is waited for
	since time.Time
	shown bool
}

// Restart erases the clock, and begins a wait that text describes; nil is none.
func (c *Clock) Restart(text func(took time.Duration) string) {
	c.erase()
	c.text, c.since = text, time.Now()
}

func (c *Clock) erase() {
	if c.shown {
		fmt.Fprint(c.Out, "\r\x1b[K")
	}
	c.shown = false
}

// Tick keeps the clock up to date, on a terminal that takes colour, until stop is called.
func (c *Clock) Tick() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for screen := NewScreen(c.Out); screen.colour && streams.Pause(ctx, 250*time.Millisecond) == nil; {
			c.Lock()
			if took := time.Since(c.since); c.text != nil && took > time.Second {
				fmt.Fprint(screen, "\r\x1b[K", screen.Paint(Faint, c.text(took.Truncate(time.Second))))
				c.shown = true
			}
			c.Unlock()
		}
	})
	return func() {
		cancel()
		ticking.Wait()
		c.Lock()
		defer c.Unlock()
		c.Restart(nil)
	}
}
