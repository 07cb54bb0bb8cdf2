package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"example.com/mm/internal/text/safetext"
)

// ErrUnauthorized means that the forge refused the credentials, even when they
// were read or minted afresh.
var ErrUnauthorized = errors.New("the forge refused the credentials")

// UnauthorizedError is an ErrUnauthorized in words of its own.
type UnauthorizedError string

func (e UnauthorizedError) Error() string { return string(e) }
func (UnauthorizedError) Unwrap() error   { return ErrUnauthorized }

// UnavailableError means that the forge is down or is limiting requests, and
// that the same call may work later.
type UnavailableError struct {
	// Wait is how long to leave the forge alone.
	Wait time.Duration
	text string
}

func (e *UnavailableError) Error() string { return e.text }

// Caller makes calls to one forge, with retries.
type Caller struct {
	Options
	Server *Server
}

func (c Config) caller(s *Server) Caller {
	s.used.Store(true)
	c.Patience = cmp.Or(c.Patience, time.Minute)
	return Caller{c.Options, s}
}

// Call is Retry under the token that serves a repository, or an owner if the path has no Name.
func (c Caller) Call(ctx context.Context, on Path, operation func(*Link) error) error {
	return c.Retry(ctx, on, func(l *Link) (err error) {
		if l.Token, err = c.Server.tokenFor(ctx, on); err != nil {
			return err
		}
		if l.Token == "" && c.Server.App != nil {
			return fmt.Errorf("the %s App is not installed on %s, or is suspended there: check the name, and install it with write access to contents and pull requests", c.Server.Name, on)
		}
		if l.Token == "" {
			return fmt.Errorf("%s is now empty: set it to a token for %s", c.Server.TokenVar, c.Server.Web)
		}
		return operation(l)
	})
}

// Retry repeats an operation until it works, fails for good, or would outlast
// the caller's patience. Only a *Failure is worth another try.
func (c Caller) Retry(ctx context.Context, on Path, operation func(*Link) error) error {
	var (
		spent     time.Duration
		setbacks  int
		refreshed bool
	)
	for {
		l, began := &Link{Caller: c}, time.Now()
		err := operation(l)
		if l.stopped != nil {
			return fmt.Errorf("stopped before writing to %s: %w", c.Server.Name, l.stopped)
		}
		failed, ok := errors.AsType[*Failure](err)
		if !ok {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("stopped while asking %s: %w", c.Server.Name, ctx.Err())
		}
		if failed.Status == http.StatusUnauthorized {
			if c.Server.App != nil {
				c.Server.App.Forget(l.Token)
			}
			if refreshed {
				return UnauthorizedError(failed.explain(l, on))
			}
			refreshed = true
			continue
		}
		refreshed = false
		setbacks++
		wait, again := failed.wait(setbacks)
		if !again {
			return errors.New(failed.explain(l, on))
		}
		if failed.Limited() && c.Pacer != nil {
			c.Pacer.Limited(ctx, c.Server.id(), wait)
		}
		// A forge that hangs uses up patience too.
		spent += time.Since(began) - l.paced + wait
		if deadline, ok := ctx.Deadline(); spent > c.Patience || ok && time.Until(deadline) < wait {
			return &UnavailableError{text: failed.explain(l, on), Wait: wait}
		}
		if err := c.pause(ctx, wait, failed); err != nil {
			return fmt.Errorf("stopped while waiting for %s: %w", c.Server.Name, err)
		}
	}
}

func (c Caller) pause(ctx context.Context, wait time.Duration, why *Failure) error {
	c.Tell("waiting %s for %s: %s", wait.Round(time.Second), c.Server.Name, why)
	return c.sleep(ctx, wait)
}

func (c Caller) sleep(ctx context.Context, wait time.Duration) error {
	if c.Sleep != nil {
		return c.Sleep(ctx, wait)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}

// Tell passes one line to Notify.
func (c Caller) Tell(format string, args ...any) {
	if c.Notify != nil {
		c.Notify(safetext.Line(fmt.Sprintf(format, args...), 500))
	}
}
