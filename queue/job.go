package queue

import (
	"time"

	"example.com/mm/internal/gate/verdict"
)

// State is where a job is in its life.
type State string

// The states. The last four are ends: a job that reaches one never leaves it.
const (
	Queued      State = "queued"
	Running     State = "running"
	Waiting     State = "waiting"
	Succeeded   State = "succeeded"
	NeedsReview State = "needs_review"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Ended reports whether the state is one of the four ends.
func (s State) Ended() bool {
	return s == Succeeded || s == NeedsReview || s == Failed || s == Cancelled
}

// Reason says why a job failed.
type Reason string

// The reasons.
const (
	ReasonChecks   Reason = "checks"
	ReasonNoChange Reason = "no_change"
	ReasonBudget   Reason = "budget"
	ReasonLoop     Reason = "loop"
	ReasonModel    Reason = "model"
	ReasonRepo     Reason = "repo"
	ReasonSetup    Reason = "setup"
	ReasonPublish  Reason = "publish"
	ReasonPolicy   Reason = "policy"
	ReasonAttempts Reason = "attempts"
)

// Deliver is a way to hand over a job's result.
type Deliver string

// The ways to deliver.
const (
	DeliverPR     Deliver = "pr"
	DeliverBranch Deliver = "branch"
	DeliverPush   Deliver = "push"
	DeliverNone   Deliver = "none"
)

// Expect is the kind of result that a job must have.
type Expect string

// The expectations. With the empty one, the request's wording says which is due.
const (
	ExpectChange Expect = "change"
	ExpectAnswer Expect = "answer"
)

// Priority says which jobs a worker takes first.
type Priority string

// The priorities. A low job is taken only while no normal one is waiting in the worker's pools.
const (
	PriorityNormal Priority = "normal"
	PriorityLow    Priority = "low"
)

// DefaultPool is the pool of a job, or of a worker, that names none.
const DefaultPool = "default"

type (
	// Verdict is the gate's judgement of a tree.
	Verdict = verdict.Verdict
	// Finding is one thing that a reviewer should know about a change: its Kind, Subject and Detail.
	Finding = verdict.Finding
	// Evidence is what a verdict rests on: the Tree that was checked, its Checks and its Tests.
	Evidence = verdict.Evidence
	// Check is one Command that the gate ran, and whether it Passed.
	Check = verdict.Check
	// Tests sums up the tests that the checks ran.
	Tests = verdict.Tests
	// Coverage says how many of the Changed lines the tests have Covered, and which are Uncovered.
	Coverage = verdict.Coverage
)

// The verdicts, worst first.
const (
	VerdictRed       Verdict = verdict.Red
	VerdictSuspect   Verdict = verdict.Suspect
	VerdictNoWorse   Verdict = verdict.NoWorse
	VerdictUnchecked Verdict = verdict.Unchecked
	VerdictGreen     Verdict = verdict.Green
)

// Spec is what a submitter asks for.
type Spec struct {
	// Repo is a URL, or a path that the worker can read.
	Repo string `json:"repo"`
	// Request is the task in plain words. It is optional with Run.
	Request string `json:"request"`
	// Background is what the model should know besides, such as a discussion or a log.
	// It follows the request in the prompt, and stays out of the commit's message.
	Background string `json:"background,omitempty"`
	// Branch is the branch to start from; empty means the repository's HEAD.
	Branch string `json:"branch,omitempty"`
	// Head is the branch to publish on; empty means mm/<slug>-<job id>.
	Head string `json:"head,omitempty"`
	// Deliver, when empty, means a pull request on a forge that the worker
	// knows, and a branch elsewhere.
	Deliver Deliver `json:"deliver,omitempty"`
	// Title is the commit's subject; empty means one written from the change.
	Title string `json:"title,omitempty"`
	// Config is a job config in YAML, laid over the repository's own.
	Config string `json:"config,omitempty"`
	// Replaced are the configs that retries have replaced. They only say what is a secret.
	Replaced []string `json:"replaced,omitempty"`
	// Rules names the branch whose config the repository's own is read from; empty means the base commit.
	Rules string `json:"rules,omitempty"`
	// Profile names a built-in profile, and Model one of the worker's models.
	Profile string `json:"profile,omitempty"`
	Model   string `json:"model,omitempty"`
	// Tries, if set, replaces the config's tries.
	Tries int `json:"tries,omitempty"`
	// Pool names the workers that may take the job; empty means DefaultPool.
	Pool string `json:"pool,omitempty"`
	// Priority, when empty, is normal.
	Priority Priority `json:"priority,omitempty"`
	// Checks are commands that must pass, whatever they do on the base commit.
	Checks []string `json:"checks,omitempty"`
	Expect Expect   `json:"expect,omitempty"`
	// Run is a command that makes the change in place of the model.
	Run string `json:"run,omitempty"`
	// Each is a command that prints the parts of the change, one to a line. Each part is a job of its own.
	// EachCheck must pass for a part to count; Checks are for the whole.
	Each      string `json:"each,omitempty"`
	EachCheck string `json:"each_check,omitempty"`
	// Part is set on the job of a part. Such jobs are in no list and no count.
	Part *PartOf `json:"part,omitempty"`
	// Continues is the id of a job from whose workspace and conversation this one goes on.
	Continues string `json:"continues,omitempty"`
	// If is a command that runs on the base commit first. Unless it succeeds, the job is skipped.
	If string `json:"if,omitempty"`
	// Closes is the number of the repository's issue that the pull request closes.
	Closes int `json:"closes,omitempty"`
	// Hold makes the job a dry run: it does all but publish, and keeps its result for Publishes.
	Hold bool `json:"hold,omitempty"`
	// Publishes is the id of a held job, whose result this one publishes with no work of its own.
	Publishes string `json:"publishes,omitempty"`
	// Batch names the batch that the job is part of.
	Batch string `json:"batch,omitempty"`
	// Standing makes Head a branch that job after job keeps up to date, with one
	// pull request. It is the last such job's Job.Standing, or empty for the first.
	Standing *Standing `json:"standing,omitempty"`
	// Keeps makes the job one that only keeps up the open pull request from Head, which is a standing branch.
	Keeps Keeping `json:"keeps,omitempty"`
	// Checkout is the local checkout that Repo is the origin of. A submitter that
	// works its own job commits under the git identity set there.
	Checkout string `json:"checkout,omitempty"`
	// Uncommitted holds changes to start from that are in no commit.
	Uncommitted *Uncommitted `json:"uncommitted,omitempty"`
}

// Keeping says what a job may do to keep up a pull request. Each merges it with its base, checks that, and repairs it.
type Keeping string

// The ways to keep up a pull request.
const (
	// KeepWork does no more.
	KeepWork Keeping = "work"
	// KeepRunning may also run the job's command again, since that alone made the change.
	KeepRunning Keeping = "running"
	// KeepFollowing also does the request, which is a person's follow-up.
	KeepFollowing Keeping = "following"
)

// Uncommitted is the state of a checkout whose changes are in no commit.
type Uncommitted struct {
	// Commit is the checkout's HEAD; it is empty before the first commit.
	Commit string `json:"commit"`
	// Tree is the git tree of the checkout's files.
	Tree string `json:"tree"`
	// Pack names the blob with the tree's objects. Submit sets it.
	Pack string `json:"pack,omitempty"`
}

// Standing is what one job on a standing branch leaves for the next to know.
type Standing struct {
	// Job did the Work, which is a digest of its Spec, on the commit Base, and
	// failed for Reason if that is set. With no Work, it has yet to be done.
	Job    string `json:"job,omitempty"`
	Work   string `json:"work,omitempty"`
	Base   string `json:"base,omitempty"`
	Reason Reason `json:"reason,omitempty"`
	// Ours are the commits that mm may have left the branch at. Any other is a person's.
	Ours []string `json:"ours,omitempty"`
}

// Skip says why a job succeeded without doing anything.
type Skip string

// The reasons to skip. All but the first two are for a standing branch.
const (
	// SkipIf is a Spec.If that failed.
	SkipIf Skip = "if"
	// SkipNoParts is a Spec.Each that printed nothing.
	SkipNoParts Skip = "no_parts"
	// SkipUnchanged is the same work as last time, which needs no new commit.
	SkipUnchanged Skip = "unchanged"
	// SkipTouched is a branch that a person has committed to, or whose pull request has another base.
	SkipTouched Skip = "touched"
	// SkipNeedless is an open pull request that has nothing left to change, and so was closed.
	SkipNeedless Skip = "needless"
	// SkipEmpty is a repository with no commit.
	SkipEmpty Skip = "empty"
	// SkipDeclined is a pull request that was closed unmerged.
	SkipDeclined Skip = "declined"
)

// Job is a Spec and what has become of it.
type Job struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// Reason is set on a failed job, and Detail then names the cause and the fix.
	// On a job that was deferred, Detail says what it is waiting for.
	Reason Reason `json:"reason"`
	Detail string `json:"detail"`
	// WaitsFor is set on a queued job by Get, Find and List. It is true of that moment, and is not stored.
	WaitsFor *Wait `json:"waits_for,omitempty"`
	// Deferred is set with WaitsFor, if a worker gave the job back to wait out an outage.
	Deferred bool `json:"-"`
	// Verdict is empty when no gate ran.
	Verdict Verdict `json:"verdict"`
	// Answer is the model's last words. They decide nothing.
	Answer string `json:"answer"`
	// Question is what a waiting job asks.
	Question string `json:"question"`
	// QuestionNumber counts a waiting job's questions from 1, for AnswerTo. Like WaitsFor, it is set when the job is read.
	QuestionNumber int `json:"question_number,omitempty"`
	// Findings is never nil.
	Findings []Finding `json:"findings"`
	Base     Base      `json:"base"`
	// Delivery is whatever reached the remote, even if the job then failed.
	Delivery *Delivery `json:"delivery"`
	Attempts int       `json:"attempts"`
	Usage    Usage     `json:"usage"`
	// UsageByModel divides Usage, for a job that may escalate to a second model.
	UsageByModel []ModelUsage `json:"usage_by_model,omitempty"`
	// Parts is set on a job with Spec.Each, once that has run.
	Parts []Part `json:"parts,omitempty"`
	// Skipped is set on a job that had nothing to do, and Detail then says why in words.
	Skipped Skip `json:"skipped,omitempty"`
	// Standing, if set, is for the next job on this one's standing branch.
	Standing *Standing `json:"standing,omitempty"`
	// Title is the subject that the change was given.
	Title    string       `json:"title,omitempty"`
	Files    []FileChange `json:"files,omitempty"`
	Evidence *Evidence    `json:"evidence,omitempty"`
	Spec     Spec         `json:"spec"`
	RetryOf  string       `json:"retry_of,omitempty"`
	Created  time.Time    `json:"created"`
	Ended    time.Time    `json:"ended,omitzero"`
}

// Base is the commit that a job starts from. Commit is empty in an empty repository.
type Base struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

// FileChange is one file of a job's change.
type FileChange struct {
	Path string `json:"path"`
	// Status is "added", "modified" or "deleted".
	Status  string `json:"status"`
	Added   int    `json:"added"`
	Deleted int    `json:"deleted"`
}
