package forge

import (
	"context"
	"net/url"
	"time"
)

// Driver speaks one forge's API. It sends every request through a Link's Client,
// and reports one that did not work as a *Failure, which decides whether to try again.
type Driver interface {
	// At makes no request.
	At(ctx context.Context, l *Link, repo Path) Remote
	// Repos lists an owner's repositories, in any order and with no URL.
	Repos(ctx context.Context, c Caller, owner string) ([]Listed, error)
	// Probe tries the credentials. Account is "" if they may not ask whose they are.
	Probe(ctx context.Context, c Caller) (account string, err error)
	FileURL(repo *url.URL, commit, escapedPath string) string
}

// Linguist is a Driver too, where the list of repositories lacks their languages.
type Linguist interface {
	Language(ctx context.Context, c Caller, repo Path) (string, error)
}

// Remote is a repository as seen in one try. A method that Repo has too is described there.
type Remote interface {
	// Load reads the repository, and follows a renaming or a transfer. Only Pull, Look and CIState may be called without it.
	Load(ctx context.Context) error
	Check(ctx context.Context) error
	Pulls
	Assigner
	Threads
	Comments
	CI
}

// PushChecker is a Remote too, where git's dry run of a push passes for any reader.
type PushChecker interface {
	CheckPush() error
}

// Pulls finds and writes pull requests.
type Pulls interface {
	// Pulls lists those from this repository's head, in any state, the newest among them.
	Pulls(ctx context.Context, base, head string) ([]FoundPull, error)
	Pull(ctx context.Context, number int) (PullState, error)
	CreatePull(ctx context.Context, p Pull) (FoundPull, error)
	// EditPull leaves alone what is nil.
	EditPull(ctx context.Context, number int, title, body *string) (PullState, error)
	ClosePull(ctx context.Context, number int) error
	Look(ctx context.Context, number int, last Look) (Look, error)
	// Merge merges what Look has just returned, if it still has that head. It makes one write.
	Merge(ctx context.Context, look Look) (commit string, err error)
}

// Flagger is a Remote too, where a draft is more than a mark in the title.
type Flagger interface {
	// Flag makes a draft of the pull request that Pull has just returned, or makes it ready.
	Flag(ctx context.Context, draft bool) error
}

// Assigner adds labels and reviewers to a pull request. A forge may drop a name
// silently, so each write returns the names that the pull request then has.
type Assigner interface {
	AddLabels(ctx context.Context, number int, names []string) (has []string, err error)
	AddReviewers(ctx context.Context, number int, names []string) (has []string, err error)
	// Reviewers lists those who have reviewed, and may list those who were asked to.
	Reviewers(ctx context.Context, number int) ([]string, error)
}

// Threads reads issues and pull requests, and who may give orders in them.
type Threads interface {
	Issues(ctx context.Context, filter IssueFilter) (issues []Issue, now time.Time, err error)
	// Issue reads an issue, or the part of a pull request that is like one, and gives the repository's id.
	Issue(ctx context.Context, ref Ref) (_ Issue, repoID int64, _ error)
	// Labellings are those of an issue.
	Labellings(ctx context.Context, number int) ([]Labelling, error)
	// Reviews lists a pull request's submitted reviews and their comments on lines.
	Reviews(ctx context.Context, number int) ([]Comment, error)
	RecentComments(ctx context.Context, since time.Time) ([]Comment, error)
	MayWrite(ctx context.Context, login string) (bool, error)
}

// Comments reads and writes plain comments.
type Comments interface {
	// Comments may list those on lines too, which Reviews then leaves out, and a CommentEdit for each edit of the thread's text.
	Comments(ctx context.Context, on Ref) ([]Comment, error)
	AddComment(ctx context.Context, on Ref, body string) (id int64, err error)
	EditComment(ctx context.Context, on Ref, id int64, body string) error
	DeleteComment(ctx context.Context, on Ref, id int64) error
}

// CI lists what failed on a commit: the forge's own jobs, with up to MaxLogs logs, and the statuses that others report.
type CI interface {
	CIState(ctx context.Context, commit string) (string, error)
	FailedJobs(ctx context.Context, commit string) ([]FailedCheck, error)
	FailedStatuses(ctx context.Context, commit string) ([]FailedCheck, error)
}

// App mints short-lived tokens where it is installed. It is safe for concurrent use.
type App interface {
	// Token returns "" where the App is not installed.
	Token(ctx context.Context, on Path) (string, error)
	// Held returns the token that a repository was last given, or "".
	Held(on Path) string
	// Forget drops a token that was refused.
	Forget(token string)
	// Minted tells an App's token from a person's.
	Minted(token string) bool
}
