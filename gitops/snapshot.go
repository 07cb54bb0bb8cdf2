package gitops

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/sandbox"
)

// Snapshot is a checkout's state: its files as a tree, and its HEAD commit,
// which is "" before an empty repository's first.
type Snapshot struct{ Tree, Head string }

// snapshotState is what one snapshot leaves to the next.
type snapshotState struct {
	last Snapshot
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
func (c *Checkout) Snapshot(ctx context.Context, box *sandbox.Box) (Snapshot, []byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	snap, err := c.stage(ctx, box)
	if err != nil {
		return Snapshot{}, nil, blame(err, ErrWorkspace)
	}
	pack, err := c.extract(ctx, box, snap)
	if err != nil && ctx.Err() == nil && snap.Head != c.state.last.Head {
		// The agent's commits may be what is damaged or too large. The files matter more.
		head := snap.Head
		snap.Head = c.state.last.Head
		if pack, err = c.extract(ctx, box, snap); err == nil {
			c.state.refusedHead = head
		}
	}
	if err != nil {
		return Snapshot{}, nil, blame(err, ErrWorkspace)
	}
	c.state.last, c.state.ahead = snap, false
	return snap, pack, nil
}

// LeftOut lists what the last snapshot did not take: new folders of dependencies
// and caches, nested repositories, and changes made inside submodules.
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

func (c *Checkout) survey(ctx context.Context, box *sandbox.Box, root *os.Root) (survey, error) {
	var s survey
	g := c.git(box)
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
		s.dirtySubmodules, err = c.dirtySubmodules(ctx, box, "--untracked-files=normal")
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
			s.forced, err = g.withEnv(agentIndex(box)).records(ctx, listIgnored...)
			s.forcedKnown = err == nil
		}
		return nil
	})
	group.Go(func() error {
		if isFile(".git/HEAD") && isFile(".git/config") {
			if head, _ := (git{box: box}).withEnv("GIT_DIR=.git").line(ctx, "rev-parse", "--verify", "HEAD"); isHash(head) {
				s.head = head
			}
		}
		return nil
	})
	err := group.Wait()
	return s, err
}

// stage brings our index up to date, and returns what the sandbox says it holds.
func (c *Checkout) stage(ctx context.Context, box *sandbox.Box) (Snapshot, error) {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return Snapshot{}, err
	}
	defer root.Close()
	if err := c.repairIndex(ctx, box); err != nil {
		return Snapshot{}, err
	}
	found, err := c.survey(ctx, box, root)
	if err != nil {
		return Snapshot{}, err
	}
	plan, err := c.plan(ctx, box, root, found)
	if err != nil {
		return Snapshot{}, err
	}

	snap := c.state.last
	if found.head != "" && found.head != c.state.refusedHead {
		snap.Head = found.head
	}
	if c.state.ahead || len(plan.add)+len(plan.remove) > 0 {
		c.state.ahead = true
		if err := plan.apply(ctx, c.git(box), root, c.repo.cache.opts.MaxBytes); err != nil {
			return Snapshot{}, err
		}
		if snap.Tree, err = c.git(box).line(ctx, "write-tree"); err != nil {
			return Snapshot{}, err
		}
		if !isHash(snap.Tree) {
			return Snapshot{}, fail(ErrWorkspace, "%v: the git in the sandbox printed no tree", ErrWorkspace)
		}
	}
	return snap, nil
}

// plan decides what to stage, and notes what it leaves out.
func (c *Checkout) plan(ctx context.Context, box *sandbox.Box, root *os.Root, found survey) (staging, error) {
	plan := planStaging(slices.DeleteFunc(found.changed, c.untouched), func(dir string) bool { return c.repo.objects.has(c.origin, dir) })
	left, err := c.vetRepositories(ctx, box, &plan)
	if err != nil {
		return plan, err
	}
	newAttributes := slices.ContainsFunc(slices.Concat(plan.add, plan.remove), func(name string) bool { return path.Base(name) == ".gitattributes" })
	if err := c.revisit(&plan, newAttributes); err != nil {
		return plan, err
	}
	if c.state.attributes = c.state.attributes || newAttributes; c.state.attributes && found.forcedKnown {
		c.renormalize(ctx, box, &plan)
	}
	c.reconcileIgnored(ctx, box, root, found, &plan)

	for _, dir := range plan.bulk {
		left = append(left, LeftOut{Path: dir, Why: "a new folder of dependencies or caches"})
	}
	for _, name := range found.dirtySubmodules {
		left = append(left, LeftOut{Path: name, Why: "files were changed inside the submodule, which is another repository", Submodule: true})
	}
	slices.SortStableFunc(left, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	c.state.leftOut = left
	return plan, nil
}

// repairIndex undoes what a snapshot that was cut short, or a command that
// deleted what it could, did to our index.
func (c *Checkout) repairIndex(ctx context.Context, box *sandbox.Box) error {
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
	return c.git(box).run(ctx, "read-tree", c.state.last.Tree)
}

// revisit goes over what earlier snapshots staged, so that the tree does not
// depend on when they were taken: a folder may since have turned out to be
// bulk, and attributes may have come after the files that they apply to.
func (c *Checkout) revisit(plan *staging, newAttributes bool) error {
	if !newAttributes && len(plan.bulk) == 0 {
		return nil
	}
	staged, err := c.repo.objects.diff(c.origin, c.state.last.Tree)
	removed, forced := setOf(plan.remove), setOf(c.state.forced)
	for _, d := range staged {
		switch {
		case !d.to.isBlob() || removed[d.path]:
		case within(d.path, plan.bulk) && !forced[d.path]:
			plan.remove = append(plan.remove, d.path)
		case newAttributes:
			plan.restage(d.path)
		}
	}
	return err
}

// renormalize follows a "git add --renormalize" of the agent's, which changes
// what is staged for a file without touching the file.
func (c *Checkout) renormalize(ctx context.Context, box *sandbox.Box, plan *staging) {
	g := c.withAgentObjects(box).withEnv(agentIndex(box))
	// If the agent's index cannot be read, there is nothing to follow.
	names, _ := g.records(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=M", "--ignore-submodules", c.origin, "--")
	removed := setOf(plan.remove)
	for _, name := range names {
		if was, _ := c.repo.objects.lookup(c.origin, name); !removed[name] && c.hasBytes(name, was.hash.String()) {
			plan.restage(name)
		}
	}
}

func agentIndex(box *sandbox.Box) string {
	return "GIT_INDEX_FILE=" + path.Join(box.Dir(), ".git/index")
}

// reconcileIgnored makes our index track the same ignored files as the agent's:
// those that it added by force, and not those that it untracked, or ignored only
// after a snapshot had taken them.
func (c *Checkout) reconcileIgnored(ctx context.Context, box *sandbox.Box, root *os.Root, found survey, plan *staging) {
	if found.forcedKnown {
		c.state.forced = found.forced
	}
	ours, theirs := setOf(found.ignored), setOf(c.state.forced)
	drop := slices.DeleteFunc(found.ignored, func(name string) bool { return theirs[name] })
	// A .git that was made anew says nothing about the files that were checked out.
	if len(drop) > 0 && (!found.forcedKnown || !c.onBase(ctx, box, found.head)) {
		drop = slices.DeleteFunc(drop, func(name string) bool { return c.repo.objects.has(c.origin, name) })
	}
	dropped := setOf(drop)
	plan.add = slices.DeleteFunc(plan.add, func(name string) bool { return dropped[name] })
	plan.remove = append(plan.remove, drop...)
	for _, name := range c.state.forced {
		if ours[name] {
			continue
		}
		if info, err := root.Lstat(name); err == nil && !info.IsDir() {
			plan.add = append(plan.add, name)
		}
	}
}

func (c *Checkout) onBase(ctx context.Context, box *sandbox.Box, head string) bool {
	base := c.repo.base.Commit
	return base == "" || head == base || head != "" && c.withAgentObjects(box).run(ctx, "merge-base", "--is-ancestor", base, head) == nil
}

func (c *Checkout) withAgentObjects(box *sandbox.Box) git {
	return c.git(box).withEnv(alternates(append(c.repo.objectDirs(), path.Join(box.Dir(), ".git/objects"))...))
}

// extract brings a snapshot's new objects out of the sandbox and into the Repo.
func (c *Checkout) extract(ctx context.Context, box *sandbox.Box, snap Snapshot) ([]byte, error) {
	r, last := c.repo, c.state.last
	if snap == last {
		return nil, nil
	}
	g, limit := c.git(box), r.cache.opts.MaxBytes
	if snap.Head != last.Head {
		g = c.withAgentObjects(box)
	}
	pack, err := packObjects(ctx, g, limit, []string{snap.Tree, snap.Head}, []string{last.Tree, last.Head, r.base.Tree, r.base.Commit})
	if err != nil {
		return nil, err
	}
	if pack, err = withLFS(pack, limit, c.scratch(), c.dir); err != nil {
		return nil, err
	}
	if err := r.Unpack(ctx, pack); err != nil {
		return nil, err
	}
	return pack, r.admit(snap)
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

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
