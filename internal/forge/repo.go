package forge

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Repo is a repository on a forge. It is safe for concurrent use.
type Repo struct {
	Caller
	Path Path
}

// Path names a repository, or with no Name its owner. Owner is all but the last part, at any depth.
type Path struct{ Owner, Name string }

func (s Path) String() string { return strings.TrimSuffix(s.Owner+"/"+s.Name, "/") }

// Check reports, before any work is done, whether the token is good and may
// open a pull request in the repository, as far as the forge will say.
func (r *Repo) Check(ctx context.Context) error {
	return r.try(ctx, func(at Remote) error { return at.Check(ctx) })
}

// ErrNoPulls is Check's error for a repository that takes no pull requests.
func ErrNoPulls(repo Path) error {
	return fmt.Errorf("%s has pull requests turned off: turn them on in its settings, or use --deliver branch", repo)
}

// ErrArchived is Check's error for a repository that is archived.
func ErrArchived(repo Path) error {
	return fmt.Errorf("%s is archived: unarchive it, or use --deliver none", repo)
}

// CheckPush is Check for a job that opens no pull request. It asks only a forge
// that does not tell git's dry run of a push whether it would take it.
func (r *Repo) CheckPush(ctx context.Context) (denial error) {
	if _, ok := r.Server.Driver.At(ctx, &Link{Caller: r.Caller}, r.Path).(PushChecker); ok {
		// Such a job needs no API, so only its plain no counts.
		_ = r.try(ctx, func(at Remote) error {
			denial = at.(PushChecker).CheckPush()
			return nil
		})
	}
	return denial
}

// Site names the forge that the repository is on.
func (r *Repo) Site() Site { return r.Server.id() }

// FileURL returns the address of the page that shows a file of a commit.
func (r *Repo) FileURL(commit, path string) string {
	return r.Server.Driver.FileURL(r.Server.Web.JoinPath(r.Path.Owner, r.Path.Name), commit, (&url.URL{Path: path}).EscapedPath())
}

// try runs an operation with retries. One that writes must look first, since a
// request that seemed to fail may have worked.
func (r *Repo) try(ctx context.Context, operation func(Remote) error) error {
	return r.Call(ctx, r.Path, func(l *Link) error {
		at := r.Server.Driver.At(ctx, l, r.Path)
		if err := at.Load(ctx); err != nil {
			return err
		}
		return operation(at)
	})
}

// ask is try for an operation that returns a value. An error calls that value what.
func ask[T any](ctx context.Context, r *Repo, what string, operation func(Remote) (T, error)) (value T, err error) {
	err = r.try(ctx, func(at Remote) error {
		value, err = operation(at)
		return About(err, "%s", what)
	})
	return value, err
}

// peek is ask, without the request that loads the repository. It is for reads that are made of many repositories.
func peek[T any](ctx context.Context, r *Repo, what string, read func(Remote) (T, error)) (value T, err error) {
	err = r.Call(ctx, r.Path, func(l *Link) error {
		value, err = read(r.Server.Driver.At(ctx, l, r.Path))
		return About(err, "%s", what)
	})
	return value, err
}

// tend is try for an operation on one pull request, which gives ErrGone if the repository is gone.
func (r *Repo) tend(ctx context.Context, number int, operation func(*Link, Remote) error) error {
	return r.nameGone(number, r.Call(ctx, r.Path, func(l *Link) error {
		at := r.Server.Driver.At(ctx, l, r.Path)
		if err := at.Load(ctx); err != nil {
			return OrGone(err)
		}
		return operation(l, at)
	}))
}

func (r *Repo) nameGone(number int, err error) error {
	if errors.Is(err, ErrGone) {
		return fmt.Errorf("pull request %d of %s: %w", number, r.Path, err)
	}
	return err
}
