package publish

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/store/kv"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

const (
	transcriptFile = "transcript.md"
	// limitsLast is how long the fleet goes by what a remote refused, whose rules may change.
	limitsLast = 24 * time.Hour
)

// knownLimits is what the fleet has found out about a remote.
type knownLimits struct {
	gitops.Limits
	Since time.Time `json:"since"`
}

// push gets the plan's commits onto the remote, with as much of the job's record as
// that takes, and notes what arrived. If that is another plan's, that plan takes this one's place.
func (p *publisher) push(ctx context.Context, entries []joblog.Entry) (*gitops.Publication, error) {
	began, store, key := time.Now(), kv.Of(p.job.Queue), "remote."+kv.Name(p.job.Repo.Key())
	known, _, err := kv.Get[knownLimits](ctx, store, key)
	if err != nil {
		return nil, err
	}
	if time.Since(known.Since).Abs() > limitsLast {
		known = knownLimits{}
	}
	push, err := publication(p.job, p.Plan, entries)
	if err != nil {
		return nil, err
	}
	begun := false
	push.Limits, push.Arrived = known.Limits, p.Arrived != nil
	push.Confirm = func(ctx context.Context) error {
		begun = true
		return p.job.Claim.BeginPublishing(ctx)
	}
	err = p.job.Persist(ctx, func() error { return p.job.Repo.Publish(ctx, push) })
	if push.Arrived {
		p.noteArrival(p.Plan.Delivery)
	}
	if err != nil && begun {
		return nil, p.unsure(err)
	} else if err != nil {
		return nil, err
	}
	if !begun {
		if err := p.job.Claim.BeginPublishing(ctx); err != nil {
			return nil, err
		}
	}
	if push.Limits != known.Limits {
		// If this fails, the next job finds them out again.
		_, _ = kv.Change(ctx, store, key, func(l *knownLimits) error {
			*l = knownLimits{push.Limits, time.Now()}
			return nil
		})
	}
	if err := p.noteRecord(ctx, push); err != nil {
		return nil, err
	}
	p.job.Step(fmt.Sprintf("pushed %.12s to %s", p.Plan.Delivery.Commit, p.Plan.Delivery.Branch), time.Since(began))
	return push, nil
}

// noteRecord takes note of the job's ref as a push left it, or of its lack.
func (p *publisher) noteRecord(ctx context.Context, push *gitops.Publication) (err error) {
	if push.Record == "" {
		err = p.leaveReceipt(ctx)
	} else {
		err = p.yieldToRival(ctx, push)
	}
	switch {
	case err != nil || !p.Plan.Transcript || p.Plan.Rewritten:
	case p.job.Repo.HasFile(push.Record, transcriptFile):
		p.Arrived.Transcript = push.JobRef
	case push.Refusal != nil:
		p.job.Warn(fmt.Sprintf("the transcript was not pushed, and stays with the job: %v", push.Refusal))
	default:
		p.job.Step("the transcript stays with the job, as the remote refused one before", 0)
	}
	return err
}

// publication pairs the branch with the job's own ref. That ref's commit is new
// for each attempt, so that the remote refuses a late repeat of the whole push.
// It has the change's subject and sign-off, so that a rule on messages lets both pass or neither.
func publication(job attempt.Clone, p Plan, entries []joblog.Entry) (*gitops.Publication, error) {
	push := &gitops.Publication{Branch: p.Delivery.Branch, Commit: p.Delivery.Commit, OnOldBase: p.OnOldBase, JobRef: "refs/mm/jobs/" + p.Job.ID}
	if p.Delivery.Kind == queue.DeliverPush {
		push.Old = p.Job.Base.Commit
	} else if p.Standing != nil {
		push.Old, push.Replace = p.Standing.Tip, true
	}
	files := map[string][]byte{"commit": []byte(push.Commit + "\n")}
	if p.Transcript {
		push.JobRef = "refs/mm/transcripts/" + p.Job.ID
	}
	if p.Transcript && !p.Rewritten {
		lines, err := report.JSONL(entries)
		if err != nil {
			return nil, err
		}
		files = map[string][]byte{transcriptFile: []byte(job.Redact(string(report.Markdown(p.Job, entries)))), "transcript.jsonl": lines}
	}
	change, err := job.Repo.Message(push.Commit)
	if err != nil {
		return nil, err
	}
	subject, _, _ := strings.Cut(change, "\n")
	message := fmt.Sprintf("%s\n\nThis is the record of job %s, and not its change.\n\nMm-Job: %[2]s\nMm-Attempt: %s\nMm-Publisher: %s\nMm-Pushed: %s %s\n",
		subject, p.Job.ID, rand.Text(), job.ID, push.Commit, push.Branch)
	if job.Config.SignOff {
		message += fmt.Sprintf("Signed-off-by: %s <%s>\n", job.Identity.Name, job.Identity.Email)
	}
	push.JobCommit, err = job.Repo.CommitFiles(files, message, job.Identity, time.Now())
	return push, err
}

// pushedBy finds, in the commit of a job's ref, the job that pushed it, and with which commit and branch.
var pushedBy = lazy.Regexp(`\nMm-Publisher: (\w+)\nMm-Pushed: (\w+) (\S+)\n`)

// yieldToRival takes up the plan that was pushed in this one's place, if there was one. Two
// retries of one job can come to different plans, of which its ref lets one arrive.
func (p *publisher) yieldToRival(ctx context.Context, push *gitops.Publication) error {
	message, err := p.job.Repo.Message(push.Record)
	found := pushedBy().FindStringSubmatch(message)
	if found == nil {
		return err
	}
	publisher, pushed := found[1], queue.Delivery{Kind: queue.DeliverBranch, Commit: found[2], Branch: found[3]}
	same := func(plan *Plan) bool {
		return plan != nil && plan.Delivery.Commit == pushed.Commit && plan.Delivery.Branch == pushed.Branch
	}
	if same(&p.Plan) {
		return nil
	}
	if pushed.Branch == p.Plan.Job.Base.Branch {
		pushed.Kind = queue.DeliverPush
	}
	p.noteArrival(pushed)
	theirs, err := readPlan(ctx, p.job.Queue, publisher)
	switch {
	case attempt.FromQueue(err):
		return err
	case !same(theirs):
		return fmt.Errorf("the result of job %s has been published in another form; the commit at %s says how", p.Plan.Job.ID, push.JobRef)
	}
	p.Plan = *theirs
	return nil
}
