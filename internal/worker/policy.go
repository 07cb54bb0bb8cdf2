package worker

import (
	"cmp"
	"context"
	"time"

	"example.com/mm/internal/gitops"
	"example.com/mm/queue"
)

// checkPolicy refuses a result that may not leave the worker, whatever its
// verdict. It looks at all that a push would send, so a secret that the agent
// committed and then deleted is found too.
func (j *job) checkPolicy(ctx context.Context, r result) error {
	if !r.changed {
		return nil
	}
	commit, err := j.commit(ctx, r, "Check the change")
	if err != nil {
		return err
	}
	size, err := j.refuseSecrets(ctx, commit, "nothing was published; replace that secret, and find out how it got there")
	if err != nil {
		return err
	}
	return j.checkSize(size)
}

// checkUncommitted keeps the worker's secrets, as in a .env that git does not
// ignore, from coming into the sandbox with the submitter's files.
func (j *job) checkUncommitted(ctx context.Context) error {
	if j.start.Tree == j.repo.Base().Tree {
		return nil
	}
	commit, err := j.repo.Commit(ctx, gitops.Plan{Tree: j.start.Tree, JobID: j.ID, Time: time.Now()})
	if err != nil {
		return err
	}
	_, err = j.refuseSecrets(ctx, commit, "the agent may not see it; have git ignore that file, or leave out --uncommitted")
	return err
}

// refuseSecrets looks at all that a commit adds to the base, and returns its size.
func (j *job) refuseSecrets(ctx context.Context, commit, consequence string) (int64, error) {
	secrets := j.w.settings.Env.Secrets
	return j.repo.Outgoing(ctx, commit, func(item gitops.Item) error {
		if secrets.Holds(item.Data) || secrets.Holds([]byte(item.Path)) {
			return failf(queue.ReasonPolicy, "%s holds one of the worker's secrets, so %s", cmp.Or(item.Path, "a commit's message"), consequence)
		}
		return nil
	})
}

func (j *job) checkSize(size int64) error {
	if size > j.w.changeLimit() {
		return failf(queue.ReasonPolicy, "the changed files come to %d MB, over the limit of %d; ask for less, or raise the worker's limits.changeMB",
			(size-1)>>20+1, j.w.settings.Limits.ChangeMB)
	}
	return nil
}
