package forge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"example.com/mm/internal/safetext"
)

// maxTitle is in characters. GitHub takes 256; Gitea cuts a few short of that.
const maxTitle = 250

// Repo is a repository on a forge. It is safe for concurrent use.
type Repo struct {
	site   site
	slug   slug
	notify func(string)
	sleep  func(context.Context, time.Duration) error
}

type slug struct{ owner, name string }

func (s slug) String() string { return s.owner + "/" + s.name }

// Pull is a pull request that should exist.
type Pull struct {
	Base, Head, Title, Body string
	Draft                   bool
	// Job is the job's id, which Body must hold. If it is set, a closed pull
	// request that does not name it is an earlier use of the branch's name, and
	// does not stand in the way of a new one.
	Job string
}

// dialect is what differs between the forges.
type dialect interface {
	// open reads the repository. It follows a renaming or a transfer.
	open(ctx context.Context, s site, token string, repo slug) (remote, error)
	fileURL(repoURL *url.URL, commit, path string) string
}

// remote is a repository as seen with one token.
type remote interface {
	check(ctx context.Context) error
	// pulls lists the pull requests from this repository's p.Head, in any state.
	pulls(ctx context.Context, p Pull) ([]existing, error)
	create(ctx context.Context, p Pull) (url string, err error)
}

type existing struct {
	url, body string
	open      bool
}

// Check reports, before any work is done, whether the token is good and may
// open a pull request in the repository, as far as the forge will say.
func (r *Repo) Check(ctx context.Context) error {
	return r.try(ctx, 3, func(at remote) error { return at.check(ctx) })
}

// EnsurePull returns the address of the pull request from p.Head, and opens it
// if there is none. One that exists is left as it is, even if it is closed.
func (r *Repo) EnsurePull(ctx context.Context, p Pull) (address string, err error) {
	if p.Title = safetext.Line(p.Title, maxTitle); p.Title == "" {
		p.Title = safetext.Line(safetext.Inert(p.Head), maxTitle)
	}
	// Each try looks first, since a request that seemed to fail may have worked.
	err = r.try(ctx, 6, func(at remote) error {
		found, err := at.pulls(ctx, p)
		if err != nil {
			return err
		}
		if address = choose(found, p.Job); address == "" {
			address, err = at.create(ctx, p)
		}
		return err
	})
	return address, err
}

func choose(found []existing, job string) (address string) {
	for _, pull := range found {
		if pull.open {
			return pull.url
		}
		if address == "" && strings.Contains(pull.body, job) {
			address = pull.url
		}
	}
	return address
}

// FileURL returns the address of the page that shows a file of a commit.
func (r *Repo) FileURL(commit, path string) string {
	return r.site.dialect.fileURL(r.site.web.JoinPath(r.slug.owner, r.slug.name), commit, escapePath(path))
}

func escapePath(path string) string {
	return (&url.URL{Path: path}).EscapedPath()
}

// try runs an operation, each time with a fresh token, until it works, fails
// for good, or has been tried that many times.
func (r *Repo) try(ctx context.Context, tries int, operation func(remote) error) error {
	for attempt := 1; ; attempt++ {
		token, err := r.site.token(ctx)
		if err != nil {
			return err
		}
		if token == "" {
			return fmt.Errorf("%s is now empty: set it to a token for %s", r.site.tokenVar, r.site.web)
		}
		at, err := r.site.dialect.open(ctx, r.site, token, r.slug)
		if err == nil {
			err = operation(at)
		}
		failed, ok := errors.AsType[*failure](err)
		if !ok {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("stopped while asking %s: %w", r.site.name, ctx.Err())
		}
		failed.message = safetext.Line(safetext.NewRedactor(token).Redact(failed.message), 200)
		wait, again := failed.wait(attempt)
		if !again {
			return errors.New(failed.explain(r.site, r.slug))
		}
		if deadline, ok := ctx.Deadline(); attempt == tries || wait > maxWait || ok && time.Until(deadline) < wait {
			return &UnavailableError{text: failed.explain(r.site, r.slug), Wait: wait}
		}
		if err := r.pause(ctx, wait, failed); err != nil {
			return fmt.Errorf("stopped while waiting for %s: %w", r.site.name, err)
		}
	}
}

func (r *Repo) pause(ctx context.Context, wait time.Duration, why *failure) error {
	if r.notify != nil {
		r.notify(fmt.Sprintf("waiting %s for %s: %s", wait.Round(time.Second), r.site.name, why))
	}
	if r.sleep != nil {
		return r.sleep(ctx, wait)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(wait):
		return nil
	}
}
