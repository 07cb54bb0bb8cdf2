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
