package queue

import "strings"

// Limits on what a submitter sends, in bytes.
const (
	// MaxRequest bounds a request with its background, and the answer to a question.
	MaxRequest = 256 << 10
	// MaxConfig bounds a job config, and each command and name of a Spec.
	MaxConfig = 64 << 10
)

// MaxTries bounds the tries of a job.
const MaxTries = 20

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

// Validate says what is wrong with a Spec, as an ErrRefused.
func (s Spec) Validate() error {
	request := strings.TrimSpace(s.Request) != ""
	switch {
	case s.Repo == "":
		return refuse("the job names no repository")
	case !request && s.Run == "":
		return refuse("the job has no request; say what to do, or give a command to run")
	case len(s.Request)+len(s.Background) > MaxRequest:
		return refuse("the request is over the limit of %d KiB; put the long part in a file of the repository", MaxRequest>>10)
	case len(s.Config) > MaxConfig:
		return refuse("the config is over the limit of %d KiB", MaxConfig>>10)
	case len(strings.Join(s.Replaced, "")) > 2*MaxConfig:
		return refuse("the job's config has been replaced too often; submit it anew")
	case len(s.Repo+s.Branch+s.Head+s.Title+s.Profile+s.Model+s.Run+s.Rules+s.If+s.Each+s.EachCheck+s.Batch+strings.Join(s.Checks, "")) > MaxConfig:
		return refuse("the job's commands and names are together over the limit of %d KiB; put long commands in a script", MaxConfig>>10)
	case s.Deliver != "" && s.Deliver != DeliverPR && s.Deliver != DeliverBranch && s.Deliver != DeliverPush && s.Deliver != DeliverNone:
		return refuse("cannot deliver by %q; choose pr, branch, push or none", s.Deliver)
	case s.Priority != "" && s.Priority != PriorityNormal && s.Priority != PriorityLow:
		return refuse("there is no priority %q; choose normal or low", s.Priority)
	case s.Pool != "" && CheckPool(s.Pool) != nil:
		return CheckPool(s.Pool)
	case s.Expect != "" && s.Expect != ExpectChange && s.Expect != ExpectAnswer:
		return refuse("cannot expect %q; choose change or answer", s.Expect)
	case s.Expect == ExpectAnswer && (s.Run != "" || len(s.Checks) > 0):
		return refuse("a job that expects an answer runs no check and no command; leave them out, or expect a change")
	case s.Standing != nil && (s.Head == "" || s.Deliver == DeliverPush):
		return refuse("a standing branch needs a head of its own, and cannot be delivered by push")
	case s.Keeps != "" && s.Standing == nil:
		return refuse("a job that keeps up a pull request needs its standing branch")
	case s.Tries < 0 || s.Tries > MaxTries:
		return refuse("a job cannot have %d tries; give it 1 to %d", s.Tries, MaxTries)
	case s.Closes < 0, s.Publishes != "" && (s.Hold || !validID(s.Publishes)):
		return refuse("the job names an issue or a held job that cannot be")
	case s.Head != "" && s.Head == s.Branch:
		return refuse("the head branch %q is also the base; deliver by push to commit onto it", s.Head)
	}
	for _, check := range s.Checks {
		if strings.TrimSpace(check) == "" {
			return refuse("a check is empty, so it could never fail; give it a command")
		}
	}
	return s.validateParts()
}

func (s Spec) validateParts() error {
	blank := func(command string) bool { return command != "" && strings.TrimSpace(command) == "" }
	switch {
	case s.Part != nil:
		return refuse("a part is queued only by its whole job; retry job %.12s", s.Part.Job)
	case s.Continues != "" && !validID(s.Continues):
		return refuse("the job goes on from one that cannot be")
	case blank(s.Each) || blank(s.EachCheck):
		return refuse("the command that prints or checks the parts is empty")
	case s.Each == "" && s.EachCheck != "":
		return refuse("the job has a check for each part, and no command that prints the parts")
	case s.Each != "" && s.Expect == ExpectAnswer:
		return refuse("a job that expects an answer has no parts")
	case s.Each != "" && s.Uncommitted != nil:
		return refuse("parts start from a commit; commit your changes first")
	}
	return nil
}
