package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrGone means that an issue, a pull request or a comment does not exist, or no longer does.
var ErrGone = errors.New("it was deleted, or never existed")

// Ref names an issue or a pull request within its repository.
type Ref struct {
	Number int `json:"number"`
	// Apart is set for a pull request of a forge that has PullsApart. Elsewhere the number is enough.
	Apart bool `json:"apart,omitempty"`
}

// Key is unique within the repository, and has only letters and digits.
func (r Ref) Key() string {
	if r.Apart {
		return fmt.Sprint("p", r.Number)
	}
	return fmt.Sprint(r.Number)
}

func (r Ref) name() string {
	if r.Apart {
		return fmt.Sprint("pull request ", r.Number)
	}
	return fmt.Sprint("issue ", r.Number)
}

// PullRef names the pull request that has a number.
func (r *Repo) PullRef(number int) Ref { return Ref{number, r.Server.PullsApart} }

// Issue is an issue or a pull request, without its discussion.
type Issue struct {
	Ref
	URL, Title, Body string
	Author           Author
	Open, IsPull     bool
	Labels           []string
	// Confidential is set if some who may read the repository may not read this.
	Confidential bool
	// Replies counts the comments that are part of no review.
	Replies int
	// Updated moves with any edit, and but for the Kind's Rest also with a label or a comment.
	Updated time.Time
}

// Author is who wrote or did something. Login is "" for a deleted account, and for text imported from another forge.
type Author struct {
	Login string
	// Bot marks an App, or the account of the forge's own Actions.
	Bot bool
}

// Thread is an issue or a pull request with all that was said and done in it.
type Thread struct {
	Issue
	// RepoID outlives a renaming of the repository.
	RepoID int64
	// Comments and Labellings start with the oldest. Labellings are read only for an issue that has labels.
	Comments   []Comment
	Labellings []Labelling
	// Editors have changed the title or the body. Only a forge that lets others than the author and the writers do so lists them.
	Editors []Author
	// Head is the branch of a pull request, which is in another repository if Fork is set.
	Head, HeadCommit string
	Fork             bool
	// Base is the branch that a pull request is for.
	Base string
}

// CommentKind says where a comment stands. Each kind has ids of its own.
type CommentKind string

// The kinds of Comment.
const (
	CommentPlain  CommentKind = "comment"
	CommentReview CommentKind = "review"
	CommentLine   CommentKind = "line"
	// CommentEdit has only an Author, who is one of a Thread's Editors.
	CommentEdit CommentKind = "edit"
)

// Comment is a comment, the text of a review, or a review's comment on a line.
type Comment struct {
	Kind      CommentKind
	ID        int64
	Author    Author
	URL, Body string
	// Time is when others could first see it.
	Time time.Time
	// Review is the id of the review that it is, or is part of.
	Review int64
	// Path, Line and Hunk place a line comment. Line is 0 if the forge names none.
	Path, Hunk string
	Line       int
	// Settled marks a dismissed review, and a line comment that went with one or was resolved.
	Settled bool
}

// Labelling is a label being added to an issue, or taken off.
type Labelling struct {
	ID    int64
	Label string
	Added bool
	By    Author
	Time  time.Time
}

// Address returns the repository's https or http address, however it was named.
func (r *Repo) Address() string {
	return r.Server.Web.JoinPath(r.Path.Owner, r.Path.Name+".git").String()
}

// Thread reads an issue or a pull request. Reviews that are not yet submitted are left out.
func (r *Repo) Thread(ctx context.Context, ref Ref) (Thread, error) {
	t, err := ask(ctx, r, ref.name(), func(at Remote) (Thread, error) { return readThread(ctx, at, ref) })
	slices.SortStableFunc(t.Comments, func(a, b Comment) int { return a.Time.Compare(b.Time) })
	return t, err
}

func readThread(ctx context.Context, at Remote, ref Ref) (t Thread, err error) {
	number := ref.Number
	if t.Issue, t.RepoID, err = at.Issue(ctx, ref); err != nil {
		return t, OrGone(err)
	}
	comments, err := at.Comments(ctx, ref)
	if err != nil {
		return t, About(err, "the comments on %s", ref.name())
	}
	for _, c := range comments {
		if c.Kind != CommentEdit {
			t.Comments = append(t.Comments, c)
		} else if !slices.Contains(t.Editors, c.Author) {
			t.Editors = append(t.Editors, c.Author)
		}
	}
	if !t.IsPull {
		if len(t.Labels) > 0 {
			t.Labellings, err = at.Labellings(ctx, number)
		}
		return t, About(err, "the events of issues")
	}
	pull, err := at.Pull(ctx, number)
	if err != nil {
		return t, About(err, "pull request %d", number)
	}
	t.Base, t.Head, t.HeadCommit = pull.Base, pull.Head, pull.HeadCommit
	t.Fork = pull.HeadRepo == 0 || pull.HeadRepo != t.RepoID
	reviews, err := at.Reviews(ctx, number)
	t.Comments = append(t.Comments, reviews...)
	return t, About(err, "the reviews of pull request %d", number)
}

// IssueFilter chooses the open issues with a Label, or else all that changed Since a time.
type IssueFilter struct {
	Label string
	Since time.Time
}

// Issues lists issues and pull requests, and says what the forge's clock read just before.
func (r *Repo) Issues(ctx context.Context, filter IssueFilter) (issues []Issue, now time.Time, err error) {
	err = r.try(ctx, func(at Remote) error {
		issues, now, err = at.Issues(ctx, filter)
		return About(err, "the list of issues")
	})
	return issues, now, err
}

// RecentComments lists the repository's plain comments that were written or changed since a time.
func (r *Repo) RecentComments(ctx context.Context, since time.Time) ([]Comment, error) {
	return ask(ctx, r, "the comments on issues", func(at Remote) ([]Comment, error) { return at.RecentComments(ctx, since) })
}

// Writers says which of the accounts may push to the repository.
func (r *Repo) Writers(ctx context.Context, logins []string) (map[string]bool, error) {
	writers := map[string]bool{}
	return writers, r.try(ctx, func(at Remote) error {
		for _, login := range logins {
			if _, known := writers[login]; known || !validName(login) {
				continue
			}
			may, err := at.MayWrite(ctx, login)
			if err != nil {
				return About(err, "the permissions of its users")
			}
			writers[login] = may
		}
		return nil
	})
}

// AddComment posts a comment and returns its id. If a try's reply is lost, the
// next one looks for a comment with the same body before it posts another.
func (r *Repo) AddComment(ctx context.Context, on Ref, body string) (int64, error) {
	tried := false
	return ask(ctx, r, "a comment on "+on.name(), func(at Remote) (int64, error) {
		if tried {
			comments, err := at.Comments(ctx, on)
			if err != nil {
				return 0, err
			}
			if i := slices.IndexFunc(comments, func(c Comment) bool { return strings.TrimSpace(c.Body) == strings.TrimSpace(body) }); i >= 0 {
				return comments[i].ID, nil
			}
		}
		tried = true
		return at.AddComment(ctx, on, body)
	})
}

// EditComment replaces the text of a plain comment. One that does not exist gives ErrGone.
func (r *Repo) EditComment(ctx context.Context, on Ref, id int64, body string) error {
	return r.try(ctx, func(at Remote) error {
		return OrGone(About(at.EditComment(ctx, on, id, body), "the change to comment %d", id))
	})
}

// DeleteComment deletes a plain comment, if it is still there.
func (r *Repo) DeleteComment(ctx context.Context, on Ref, id int64) error {
	err := r.try(ctx, func(at Remote) error {
		return OrGone(About(at.DeleteComment(ctx, on, id), "the deletion of comment %d", id))
	})
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
