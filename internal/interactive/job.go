package interactive

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"example.com/mm/agentloop"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

// Job is a queued job with all that going on with it takes, so that the queue can be closed.
type Job struct {
	queue.Job
	events []agentloop.Event
	patch  []byte
	// If the patch may not be the agent's work, that is the way from the tree
	// start to the tree end, whose objects are in packs. An empty start is the base.
	start, end string
	packs      [][]byte
	// carried is the tree of the pull request that the job went on from, if it did.
	carried string
}

// Fetch reads the job whose id begins with prefix. It changes nothing in the queue.
func Fetch(ctx context.Context, q *queue.Queue, prefix string) (*Job, error) {
	found, err := q.Find(ctx, prefix)
	if err != nil {
		return nil, err
	}
	if !found.State.Ended() && found.State != queue.Waiting {
		return nil, fmt.Errorf("job %s is %s; wait for it, or stop it with: mm-submit cancel %[1]s", found.ID, found.State)
	}
	job := &Job{Job: found}
	if job.patch, err = q.Patch(ctx, job.ID); err != nil {
		return nil, err
	}
	log, err := joblog.Read(ctx, q, job.ID)
	if err != nil {
		return nil, err
	}
	packs := job.begin(log)
	kept := joblog.Kept(log)
	for _, entry := range kept {
		if entry.Agent != nil {
			job.events = append(job.events, *entry.Agent)
		}
		if snapshot := entry.Snapshot; snapshot != nil {
			if job.end, packs = snapshot.Tree, append(packs, blob{job.ID, snapshot.Pack}); snapshot.After == joblog.AfterSetup {
				job.start = snapshot.Tree
			}
		}
	}
	if job.end == "" && len(kept) < len(log) {
		job.patch = nil // this try has changed nothing, so that is an earlier one's
	}
	// A job that was cut off stored no patch of its last steps, and one that
	// began with uncommitted changes has those in its patch too.
	if job.end == "" && job.patch == nil {
		job.end = job.carried
	} else if job.State != queue.Cancelled && job.Spec.Uncommitted == nil && (job.State != queue.Failed || job.patch != nil) {
		job.end = ""
	}
	for _, stored := range packs {
		if stored.name != "" && job.end != "" {
			pack, err := q.Blob(ctx, stored.owner, stored.name)
			if err != nil {
				return nil, err
			}
			job.packs = append(job.packs, pack)
		}
	}
	return job, nil
}

type blob struct{ owner, name string }

// begin notes what the workspace began as, and returns the packs that hold it.
func (j *Job) begin(log []joblog.Entry) (packs []blob) {
	if uncommitted := j.Spec.Uncommitted; uncommitted != nil {
		j.start, packs = uncommitted.Tree, []blob{{j.ID, uncommitted.Pack}}
	} else if of := j.Spec.Part; of != nil && of.Start != nil {
		j.start, packs = of.Start.Tree, []blob{{of.Job, of.Start.Pack}}
	}
	for _, entry := range log {
		if entry.Carried != nil && !entry.Inherited {
			j.carried, packs = entry.Carried.Tree, append(packs, blob{j.ID, entry.Carried.Pack})
		}
	}
	return packs
}

// untold tells a model of a job that left no conversation.
func (j *Job) untold() string {
	request := cmp.Or(j.Spec.Request, "to run "+j.Spec.Run)
	if j.Parts == nil {
		return "(This goes on from a job that never asked you. Its request was: " + request + ")"
	}
	note := "(This goes on from a job that was done in parts. Its request for each part, which $MM_PART names, was: " + request
	left := report.LeftOut(j.Parts)
	switch {
	case len(j.patch) == 0:
		note += "\nThe work of no part is in the files."
	case len(left) > 0:
		lines := phrase.Each(left, func(part queue.Part) string { return part.Name + ": " + report.WhyLeftOut(part) })
		note += "\nThese parts are still to do:\n" + phrase.Clip(strings.Join(lines, "\n"), 4000)
	}
	return note + ")"
}

// apart is the fix that always works.
func (j *Job) apart() string {
	return fmt.Sprintf("or resume in a checkout of its own: git worktree add --detach ../mm-%s %.12s", j.ID, j.Base.Commit)
}
