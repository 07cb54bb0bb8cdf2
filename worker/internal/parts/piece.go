// Package parts joins the work of a job's parts into one change.
package parts

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
)

// Piece is what one part changed: all that leads From one tree To another.
type Piece struct {
	Name    string `json:"name"`
	From    string `json:"from"`
	To      string `json:"to"`
	Message string `json:"message,omitempty"`
	// Job and Time go into its commit, which so stays the same for as long as those before it do.
	Job  string    `json:"job"`
	Time time.Time `json:"time"`
}

// Chain is pieces of which each begins where the one before it ends.
type Chain []Piece

// Tree returns the tree that a chain leads to from the base.
func (c Chain) Tree(job attempt.Clone) string {
	if len(c) == 0 {
		return job.BaseTree()
	}
	return c[len(c)-1].To
}

// Commit writes a commit for each piece that changes anything, and returns the last.
func (c Chain) Commit(ctx context.Context, job attempt.Clone) (string, error) {
	return job.Repo.CommitEach(ctx, phrase.Each(c, func(p Piece) gitops.Plan {
		return gitops.Plan{Tree: p.To, Message: p.Message, SignOff: job.Config.SignOff, JobID: p.Job, Identity: job.Identity, Time: p.Time}
	}))
}

// result is what a part, or a whole job, stores for others to build on. Its format is the queue's.
type result struct {
	// Work is the digest of what the job was asked.
	Work   string `json:"work"`
	Pieces Chain  `json:"pieces"`
	// Pack names the blob with the pieces' objects.
	Pack string `json:"pack,omitempty"`
}

// Stow stores a chain's objects with the job. It returns the job's result, and the start for parts that are to build on that.
func Stow(ctx context.Context, job attempt.Clone, c Chain) (_ []byte, start *queue.Start, err error) {
	r, trees := result{Work: job.Spec.Work(""), Pieces: c}, []string{}
	for _, p := range c {
		trees = append(trees, p.From, p.To)
	}
	var pack []byte
	if trees = slices.DeleteFunc(slices.Compact(trees), func(tree string) bool { return tree == job.BaseTree() }); len(trees) > 0 {
		pack, err = job.Repo.Pack(ctx, trees...)
	}
	if len(pack) > 0 {
		r.Pack, err = job.Claim.Put(ctx, pack)
	}
	if err != nil {
		return nil, nil, err
	}
	if tree := c.Tree(job); tree != job.BaseTree() {
		start = &queue.Start{Tree: tree, Pack: r.Pack}
	}
	data, err := json.Marshal(r)
	return data, start, err
}

// Keep makes a chain the job's result.
func Keep(ctx context.Context, job attempt.Clone, c Chain) error {
	data, _, err := Stow(ctx, job, c)
	if err != nil {
		return err
	}
	return job.Claim.SetResult(ctx, data)
}

// load returns a job's result, with its objects in the clone. It is empty if the job has none or is
// past its retention, or if the result rests on commits that the remote has dropped.
func load(ctx context.Context, job attempt.Clone, id string) (r result, err error) {
	data, err := job.Queue.Result(ctx, id)
	if data != nil {
		if err = json.Unmarshal(data, &r); err == nil {
			err = job.UnpackOf(ctx, id, r.Pack)
		}
	}
	if err == nil && len(r.Pieces) > 0 {
		if _, err := job.Repo.FS(r.Pieces[0].From); err != nil {
			return result{}, nil //nolint:nilerr // the base that it began with is gone
		}
	}
	if errors.Is(err, queue.ErrNotFound) || errors.Is(err, gitops.ErrBadObjects) {
		return result{}, nil
	}
	return r, err
}
