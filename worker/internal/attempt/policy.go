package attempt

import (
	"cmp"
	"context"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/queue"
)

// CheckOutgoing refuses a commit that may not leave the worker, whatever its verdict, and returns its size. It looks
// at all that a push would send, so a secret that the agent committed and then deleted is found too.
func (c Clone) CheckOutgoing(ctx context.Context, commit, consequence string) (size int64, err error) {
	return c.Repo.Outgoing(ctx, commit, c.refuseSecrets(ctx, false, consequence))
}

// CheckUncommitted keeps secrets, as in a .env that git does not ignore, from coming into the job with the submitter's files.
func (c Clone) CheckUncommitted(ctx context.Context, tree string) error {
	if tree == c.FirstTree() {
		return nil
	}
	refuse := c.refuseSecrets(ctx, true, "the job did not start; have git ignore that file, or leave out --uncommitted")
	_, err := c.Repo.Differing(c.BaseTree(), tree, refuse)
	return err
}

func (c Clone) refuseSecrets(ctx context.Context, personal bool, consequence string) func(gitops.Item) error {
	return func(item gitops.Item) error {
		what, err := setup.Leak(ctx, c.Secrets, c.Repo, item, personal)
		if err != nil || what == "" {
			return err
		}
		return Failf(queue.ReasonPolicy, "%s holds %s, so %s", cmp.Or(item.Path, "a commit's message"), what, consequence)
	}
}

// Diff is a change as the job's record shows it.
type Diff struct {
	Files []queue.FileChange
	// Patch lacks the files that would bring a secret. Git can apply it, so no line that it adds has a mask.
	Patch []byte
}

// Files lists those in which two trees differ.
func (c Clone) Files(from, to string) (files []queue.FileChange, err error) {
	changes, err := c.Repo.Changes(from, to)
	for _, f := range changes {
		files = append(files, queue.FileChange{Path: c.Redact(f.Path), Status: f.Status, Added: f.Added, Deleted: f.Deleted})
	}
	return files, err
}

// Diff compares a tree with the base. A change past the size limit has its files, an error, and no patch.
func (c Clone) Diff(ctx context.Context, tree string) (d Diff, err error) {
	base := c.StartTree()
	if d.Files, err = c.Files(base, tree); err != nil {
		return d, err
	}
	var leaky []string
	size, err := c.Repo.Differing(base, tree, func(item gitops.Item) error {
		what, err := setup.Leak(ctx, c.Secrets, c.Repo, item, false)
		if what != "" {
			leaky = append(leaky, item.Path)
		}
		return err
	})
	if err := cmp.Or(err, c.CheckSize(size)); err != nil {
		return d, err
	}
	if len(leaky) > 0 {
		c.Warn("the patch leaves out what holds a secret: " + strings.Join(leaky, ", "))
	}
	if tree, err = c.Repo.Graft(tree, base, leaky); err != nil {
		return d, err
	}
	patch, err := c.Repo.Patch(ctx, base, tree)
	d.Patch = []byte(c.Secrets.RedactOwn(string(patch)))
	return d, err
}

// CheckSize refuses a change of more bytes than the worker allows.
func (c Clone) CheckSize(size int64) error {
	if size > c.Host.ChangeLimit() {
		return Failf(queue.ReasonPolicy, "the change adds %d MB, over the limit of %d; ask for less, or raise the worker's limits.changeMB",
			(size-1)>>20+1, c.Host.Settings.Limits.ChangeMB)
	}
	return nil
}
