package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Site names a forge.
type Site struct {
	// Kind is the Server's Name in lower case.
	Kind, Host string
}

// A Pacer spaces out the writes of many workers to one forge.
type Pacer interface {
	// BeforeWrite is called just before each request that creates or changes
	// something, on every try. Its error ends the call and is returned wrapped.
	// The time that it takes counts against neither Patience nor the request.
	BeforeWrite(ctx context.Context, site Site) error
	// Limited is told that the forge asked to be left alone.
	Limited(ctx context.Context, site Site, wait time.Duration)
}

var errRedirect = errors.New("it redirects to another address")

// RedirectError is an errRedirect that keeps the address, whose query may be a secret.
type RedirectError struct{ To *url.URL }

func (e *RedirectError) Error() string {
	return fmt.Sprintf("%v, %s://%s", errRedirect, e.To.Scheme, e.To.Host)
}
func (*RedirectError) Unwrap() error { return errRedirect }

// direct sends a request at once. It follows a redirect only within the forge,
// because the token goes with it.
var direct = http.Client{
	Timeout: time.Minute,
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > 5 || !sameOrigin(next.URL, via[0].URL) || next.Method != via[0].Method {
			return &RedirectError{next.URL}
		}
		return nil
	},
}

// Link is one try's way to a forge. Every API client sends through it, so no
// write escapes the Pacer. It is not safe for concurrent use.
type Link struct {
	Caller
	Token string

	paced   time.Duration // spent in the Pacer
	booked  bool          // the next write has been paced
	stopped error         // the Pacer's, kept here because the API libraries reword errors
}

// Unpaced is for a request that has a write's method and changes nothing.
func (l *Link) Unpaced() *Link { return &Link{Caller: Caller{Server: l.Server}, Token: l.Token} }

// Client sends through the link.
func (l *Link) Client() *http.Client { return &http.Client{Transport: l} }

// pace waits for the next write's turn.
func (l *Link) pace(ctx context.Context) error {
	if began := time.Now(); !l.booked && l.stopped == nil {
		l.stopped = l.Pacer.BeforeWrite(ctx, l.Server.id())
		l.paced += time.Since(began)
	}
	l.booked = true
	return l.stopped
}

// due reports whether a write is needed. If so, it waits for that write's turn and asks again, since the wait can be long.
func (l *Link) due(ctx context.Context, needed func() (bool, error)) (bool, error) {
	due, err := needed()
	if due && err == nil && l.Pacer != nil {
		if err = l.pace(ctx); err == nil {
			due, err = needed()
		}
	}
	return due && err == nil, err
}

// RoundTrip hands on to a second client, so that the request's timeout starts after the pacing.
func (l *Link) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.Pacer != nil && request.Method != http.MethodGet && request.Method != http.MethodHead {
		err := l.pace(request.Context())
		if l.booked = false; err != nil {
			if request.Body != nil {
				request.Body.Close()
			}
			return nil, err
		}
	}
	reply, err := direct.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // the first client wraps it again
	}
	return reply, err
}
