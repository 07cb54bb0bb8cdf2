package worker

import (
	"cmp"
	"context"

	"example.com/mm/gitops"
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
	secrets := j.w.settings.Env.Secrets
	size, err := j.repo.Outgoing(ctx, commit, func(item gitops.Item) error {
		if secrets.Holds(item.Data) || secrets.Holds([]byte(item.Path)) {
			return failf(queue.ReasonPolicy, "%s holds one of the worker's secrets, so nothing was published; replace that secret, and find out how it got there",
				cmp.Or(item.Path, "a commit's message"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return j.checkSize(size)
}

func (j *job) checkSize(size int64) error {
	if size > j.w.changeLimit() {
		return failf(queue.ReasonPolicy, "the changed files come to %d MB, over the limit of %d; ask for less, or raise the worker's limits.changeMB",
			(size-1)>>20+1, j.w.settings.Limits.ChangeMB)
	}
	return nil
}
