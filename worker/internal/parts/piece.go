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
	// Job, Work and Time go into its commit, which so stays the same for as long as those before it do.
	Job  string    `json:"job"`
	Work string    `json:"work,omitempty"`
	Time time.Time `json:"time"`
}

// Chain is pieces of which each begins where the one before it ends.
type Chain []Piece

// Tree returns the tree that a chain leads to from the base.
func (c Chain) Tree(job attempt.Clone) string { return c.treeOn(job.BaseTree()) }

func (c Chain) treeOn(base string) string {
	if len(c) == 0 {
		return base
	}
	return c[len(c)-1].To
}

// Names returns those of the pieces.
func (c Chain) Names() []string { return phrase.Each(c, func(p Piece) string { return p.Name }) }

// Among returns those of some names that have a piece.
func (c Chain) Among(all []string) []string {
	has := names(c)
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !has[name] })
}

// Without returns the chain less some pieces, and less those that cannot do without them.
func (c Chain) Without(ctx context.Context, job attempt.Clone, gone []string) (Chain, error) {
	rest, err := Merge(ctx, job, slices.DeleteFunc(slices.Clone(c), func(p Piece) bool { return slices.Contains(gone, p.Name) }))
	return rest.Chain, err
}

// Commit writes a commit for each piece that changes anything, and returns the last.
func (c Chain) Commit(ctx context.Context, job attempt.Clone) (string, error) {
	return job.Repo.CommitEach(ctx, phrase.Each(c, func(p Piece) gitops.Plan {
		return gitops.Plan{
			Tree: p.To, Message: p.Message, SignOff: job.Config.SignOff, Work: p.Work, JobID: p.Job, Identity: job.Identity, Time: p.Time,
		}
	}))
}

// result is what a part, or a whole job, stores for others to build on. Its format is the queue's.
type result struct {
	// Work is the digest of what the job was asked.
	Work   string `json:"work"`
	Pieces Chain  `json:"pieces"`
	// Pack names the blob with the pieces' objects. It lacks those of the tree that a Part started with.
	Pack string        `json:"pack,omitempty"`
	Part *queue.PartOf `json:"part,omitempty"`
}

// Stow stores a chain's objects with the job, and returns the job's result.
func Stow(ctx context.Context, job attempt.Clone, c Chain) (_ []byte, err error) {
	r, trees := result{Work: job.Spec.Work(""), Pieces: c, Part: job.Spec.Part}, []string{}
	for _, p := range c {
		trees = append(trees, p.From, p.To)
	}
	if r.Pack, err = put(ctx, job, slices.Compact(trees)...); err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// Start stores what parts need to build on a chain; it is nil if that is only the base.
// Each of them unpacks it, so it has the last tree alone.
func Start(ctx context.Context, job attempt.Clone, c Chain) (*queue.Start, error) {
	tree := c.Tree(job)
	if tree == job.BaseTree() {
		return nil, nil
	}
	pack, err := put(ctx, job, tree)
	return &queue.Start{Tree: tree, Pack: pack}, err
}

// put stores what trees add to the one that the job started with. It returns the blob's name, or "" if they add nothing.
func put(ctx context.Context, job attempt.Clone, trees ...string) (string, error) {
	if trees = slices.DeleteFunc(trees, func(tree string) bool { return tree == job.StartTree() }); len(trees) == 0 {
		return "", nil
	}
	pack, err := job.Repo.PackBeyond(ctx, job.StartTree(), trees...)
	if len(pack) == 0 || err != nil {
		return "", err
	}
	return job.Claim.Put(ctx, pack)
}

// Keep makes a chain the job's result.
func Keep(ctx context.Context, job attempt.Clone, c Chain) error {
	data, err := Stow(ctx, job, c)
	if err != nil {
		return err
	}
	return job.Claim.SetResult(ctx, data)
}

func (r result) unpack(ctx context.Context, job attempt.Clone, id string) error {
	if of := r.Part; of != nil && of.Start != nil {
		if _, missing := job.Repo.FS(of.Start.Tree); missing != nil {
			if err := job.UnpackOf(ctx, of.Job, of.Start.Pack); err != nil {
				return err
			}
		}
	}
	return job.UnpackOf(ctx, id, r.Pack)
}

// load returns a job's result, with its objects in the clone. It is empty if the job has none or is
// past its retention, or if the result rests on commits that the remote has dropped.
func load(ctx context.Context, job attempt.Clone, id string) (r result, err error) {
	data, err := job.Queue.Result(ctx, id)
	if data != nil {
		if err = json.Unmarshal(data, &r); err == nil {
			err = r.unpack(ctx, job, id)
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
