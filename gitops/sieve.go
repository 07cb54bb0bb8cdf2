package gitops

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
)

// Sieve keeps large files that nobody will want out of snapshots, so that they are never read or stored.
type Sieve struct {
	// Start is the tree that the work began with.
	Start string
	// Pick returns those of some large new files that are to be left out. It is given the checkout's files, which may
	// be of any size, and the paths that have changed since Start. Each snapshot asks again, so a file can still come in.
	Pick func(files fs.FS, changed, large []string) []LeftOut
}

// largeFile is the size from which a Sieve is asked about a file.
const largeFile = 1 << 20

// Sift sets the Sieve of later snapshots. It is not asked about a file that may have been
// moved from elsewhere, and cannot leave out one that is for LFS or that the agent has committed.
func (c *Checkout) Sift(sieve Sieve) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sieve = sieve
}

func (c *Checkout) sift(ctx context.Context, runner Runner, root *os.Root, head string, plan *staging) error {
	if c.sieve.Pick == nil {
		return nil
	}
	changed, large, err := c.largeAndNew(root, plan)
	if err != nil || len(large) == 0 {
		return err
	}
	out := map[string]bool{}
	for _, left := range c.sieve.Pick(plainFiles{root}, changed, large) {
		if c.mustTake(ctx, runner, head, left.Path) {
			continue
		}
		out[left.Path], c.state.leftOut = true, append(c.state.leftOut, left)
		// It may have been taken while it was small.
		if c.state.ahead || c.repo.objects.has(c.state.last.Tree, left.Path) {
			plan.remove = append(plan.remove, left.Path)
		}
	}
	plan.add = slices.DeleteFunc(plan.add, func(name string) bool { return out[name] })
	return nil
}

// largeAndNew returns the paths that will differ from the Sieve's start, and the files to ask it about.
func (c *Checkout) largeAndNew(root *os.Root, plan *staging) (changed, large []string, err error) {
	objects, sizes := c.repo.objects, map[string]int64{}
	for _, name := range plan.add {
		info, err := root.Lstat(name)
		if err == nil && info.Mode().IsRegular() && info.Size() >= largeFile && !objects.has(c.sieve.Start, name) {
			sizes[name] = info.Size()
		}
	}
	if len(sizes) == 0 {
		return nil, nil, nil
	}
	staged, err := objects.diff(c.sieve.Start, c.state.last.Tree)
	if err != nil {
		return nil, nil, err
	}
	changed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(pathsOf(staged), plan.add, plan.remove))))
	goneNames, goneSizes := map[string]bool{}, map[int64]bool{}
	for _, name := range changed {
		if info, err := root.Lstat(name); err == nil && !info.IsDir() {
			continue
		}
		// What cannot be read here fails the snapshot later.
		if was, _ := objects.lookup(c.sieve.Start, name); was.isBlob() {
			size, _ := objects.size(was)
			goneNames[path.Base(name)], goneSizes[size] = true, true
		}
	}
	for _, name := range changed {
		if size := sizes[name]; size > 0 && !goneNames[path.Base(name)] && !goneSizes[size] {
			large = append(large, name)
		}
	}
	return changed, large, nil
}

// mustTake reports whether a file is for LFS or is in a commit up to head, or may be.
func (c *Checkout) mustTake(ctx context.Context, runner Runner, head, name string) bool {
	g := c.withAgentObjects(runner).withEnv("GIT_LITERAL_PATHSPECS=1")
	if filter, err := g.records(ctx, "check-attr", "-z", "filter", "--", name); err != nil || len(filter) == 3 && filter[2] == "lfs" {
		return true
	} else if head == c.repo.base.Commit {
		return false
	}
	commits := packing{want: []string{head}, have: []string{c.repo.base.Commit}}
	commit, err := g.withInput(commits.revisions()).line(ctx, "rev-list", "--max-count=1", "--full-history", "--stdin", "--", name)
	return err != nil || commit != ""
}

// plainFiles opens a checkout's plain files, following no link out of it and waiting on no pipe.
type plainFiles struct{ root *os.Root }

func (p plainFiles) Open(name string) (fs.File, error) {
	file, err := p.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fmt.Errorf("%q is not a plain file", name)
	}
	return file, nil
}
