package gitops

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Snapshot is a checkout's state: its files as a tree, and its HEAD commit,
// which is "" before an empty repository's first.
type Snapshot struct{ Tree, Head string }

// snapshotState is what one snapshot leaves to the next.
type snapshotState struct {
	last Snapshot
	// taken is the tree of last, unless the checkout began with that. Such a tree may be in no pack, as a merge
	// with conflicts is, so no file is stored as its difference from one there.
	taken string
	// ahead is set while our index may hold more than last does.
	ahead bool
	// forced are the ignored files that the agent's index was last seen to track.
	forced []string
	// attributes is set once a .gitattributes file has changed.
	attributes bool
	// refusedHead is a HEAD whose history could not be taken, so as not to try again.
	refusedHead string
	// unknown holds commits that the remotes of submodules do not have.
	unknown map[string]bool
	leftOut []LeftOut
}

// Snapshot stages the checkout as "git add --all" would, but for what LeftOut
// lists, and returns it with a pack of what is new since the last snapshot, nil
// if nothing is. The objects are then in the Repo. After ErrTooLarge,
// ErrBadObjects or ErrWorkspace, it works again once the cause is gone.
func (c *Checkout) Snapshot(ctx context.Context, runner Runner) (Snapshot, []byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	snap, err := c.stage(ctx, runner)
	if failed(err) {
		// A process in the background may have changed a file under git's hands.
		snap, err = c.stage(ctx, runner)
	}
	if err != nil {
		return Snapshot{}, nil, blame(err, ErrWorkspace)
	}
	pack, err := c.extract(ctx, runner, snap)
	if err != nil && ctx.Err() == nil && snap.Head != c.state.last.Head {
		// The agent's commits may be what is damaged or too large. The files matter more.
		head := snap.Head
		snap.Head = c.state.last.Head
		if pack, err = c.extract(ctx, runner, snap); err == nil {
			c.state.refusedHead = head
		}
	}
	if err != nil {
		return Snapshot{}, nil, blame(err, ErrWorkspace)
	}
	if snap.Tree != c.state.last.Tree {
		c.state.taken = snap.Tree
	}
	c.state.last, c.state.ahead = snap, false
	return snap, pack, nil
}

// LeftOut lists what the last snapshot did not take: new folders of dependencies
// and caches, nested repositories, changes made inside submodules, and what the Sieve picked.
func (c *Checkout) LeftOut() []LeftOut {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.state.leftOut)
}

// survey is what a snapshot first finds out.
type survey struct {
	changed []statusEntry
	// ignored are the files that our index tracks against the ignore rules, and
	// forced those that the agent's does, if forcedKnown.
	ignored, forced []string
	forcedKnown     bool
	// head is the agent's HEAD, or "" if that cannot be read.
	head            string
	dirtySubmodules []string
}

func (c *Checkout) survey(ctx context.Context, runner Runner, root *os.Root) (survey, error) {
	var s survey
	g := c.git(runner)
	listIgnored := []string{"ls-files", "-z", "--cached", "--ignored", "--exclude-standard"}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		s.changed, err = status(ctx, g, "--untracked-files=all", "--ignore-submodules=dirty")
		return err
	})
	group.Go(func() (err error) {
		s.ignored, err = g.records(ctx, listIgnored...)
		return err
	})
	group.Go(func() (err error) {
		s.dirtySubmodules, err = c.dirtySubmodules(ctx, runner, "--untracked-files=normal")
		return err
	})
	// The agent's .git may be in any state, so failing to read it is no error.
	isFile := func(name string) bool {
		info, err := root.Stat(name)
		return err == nil && info.Mode().IsRegular()
	}
	group.Go(func() error {
		if isFile(".git/index") {
			var err error
			s.forced, err = g.withEnv(agentIndex).records(ctx, listIgnored...)
			s.forcedKnown = err == nil
		}
		return nil
	})
	group.Go(func() error {
		if isFile(".git/HEAD") && isFile(".git/config") {
			if head, _ := through(runner, "").withEnv("GIT_DIR=.git").line(ctx, "rev-parse", "--verify", "HEAD"); isHash(head) {
				s.head = head
			}
		}
		return nil
	})
	err := group.Wait()
	return s, err
}

// stage brings our index up to date, and returns what the sandbox says it holds.
func (c *Checkout) stage(ctx context.Context, runner Runner) (Snapshot, error) {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return Snapshot{}, err
	}
	defer root.Close()
	if err := c.repairIndex(ctx, runner); err != nil {
		return Snapshot{}, err
	}
	found, err := c.survey(ctx, runner, root)
	if err != nil {
		return Snapshot{}, err
	}
	plan, err := c.plan(ctx, runner, root, found)
	if err != nil {
		return Snapshot{}, err
	}

	snap := c.state.last
	if found.head != "" && found.head != c.state.refusedHead {
		snap.Head = found.head
	}
	if err := c.sift(ctx, runner, root, snap.Head, &plan); err != nil {
		return Snapshot{}, err
	}
	if c.state.ahead || len(plan.add)+len(plan.remove) > 0 {
		c.state.ahead = true
		if err := plan.apply(ctx, c.git(runner), root, c.repo.cache.opts.MaxBytes); err != nil {
			return Snapshot{}, err
		}
		if snap.Tree, err = c.git(runner).line(ctx, "write-tree"); err != nil {
			return Snapshot{}, err
		}
		if !isHash(snap.Tree) {
			return Snapshot{}, fail(ErrWorkspace, "%v: the git in the sandbox printed no tree", ErrWorkspace)
		}
	}
	return snap, nil
}

// repairIndex undoes what a snapshot that was cut short, or a command that
// deleted what it could, did to our index.
func (c *Checkout) repairIndex(ctx context.Context, runner Runner) error {
	scratch, err := os.OpenRoot(c.scratch())
	if err != nil {
		return err
	}
	defer scratch.Close()
	if err := errors.Join(scratch.RemoveAll("index.lock"), scratch.MkdirAll("objects", 0o755)); err != nil {
		return err
	}
	if _, err := scratch.Lstat("index"); err == nil {
		return nil
	}
	return c.git(runner).run(ctx, "read-tree", c.state.last.Tree)
}

func (c *Checkout) withAgentObjects(runner Runner) git {
	return c.git(runner).withEnv(alternates(append(c.repo.objectDirs(), ".git/objects")...))
}

// extract brings a snapshot's new objects out of the sandbox and into the Repo.
func (c *Checkout) extract(ctx context.Context, runner Runner, snap Snapshot) ([]byte, error) {
	r, last := c.repo, c.state.last
	if snap == last {
		return nil, nil
	}
	g, limit := c.git(runner), r.cache.opts.MaxBytes
	if snap.Head != last.Head {
		g = c.withAgentObjects(runner)
	}
	p := packing{
		want: []string{snap.Tree, snap.Head}, have: []string{last.Tree, last.Head, r.base.Tree, r.base.Commit},
		bases: []string{c.state.taken, r.base.Tree},
	}
	if err := p.gather(ctx, g, limit, c.scratch(), c.dir); err != nil {
		return nil, err
	}
	if err := p.into(ctx, r); err != nil {
		return nil, err
	}
	if err := r.admit(snap); err != nil {
		return nil, err
	}
	return p.finish(ctx, r.git())
}

// admit checks that a snapshot is in the store, and that its whole change is within bounds.
func (r *Repo) admit(snap Snapshot) error {
	deltas, err := r.objects.diff(r.base.Tree, snap.Tree)
	if err == nil && snap.Head != "" {
		_, err = r.objects.commit(snap.Head)
	}
	if errors.Is(err, ErrTooLarge) {
		return err
	} else if err != nil {
		return errDamaged(err)
	}
	var scale scale
	for _, d := range deltas {
		size, err := r.objects.size(d.to)
		if err != nil {
			return errDamaged(err)
		}
		scale.add(d.path, size)
	}
	return scale.check(r.cache.opts.MaxBytes)
}
