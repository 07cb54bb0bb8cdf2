package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"example.com/mm/internal/disk/space"
)

// Checkout is a folder of a Repo's files, for one sandbox to work in.
type Checkout struct {
	repo *Repo
	dir  string
	// private holds what our own git uses in the sandbox in place of the
	// checkout's .git: see control and scratch.
	private string

	mu sync.Mutex
	// origin is the tree that was checked out.
	origin string
	// mounts are the object stores that the checkout's repositories borrow.
	mounts []string
	// submodules are the paths of those that were checked out.
	submodules []string
	state      snapshotState
	sieve      Sieve
}

// control is a git folder that the sandbox can only read, with the index as checked out.
func (c *Checkout) control() string { return filepath.Join(c.private, "control") }

// scratch takes the index and the objects that snapshots write. Nothing in it is trusted.
func (c *Checkout) scratch() string { return filepath.Join(c.private, "scratch") }

// Checkout fills dir, which must be absent or empty, with the tree's files, its
// submodules and LFS files too. The folder has its own .git with the base's
// history: HEAD is on the base branch at the base commit, and the tree is staged.
func (r *Repo) Checkout(ctx context.Context, dir, tree string) (*Checkout, error) {
	if _, err := r.FS(tree); err != nil {
		return nil, err
	}
	dir, err := realDir(dir)
	if err != nil {
		return nil, err
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		return nil, cmp.Or(err, fmt.Errorf("cannot check out into %s, which is not empty", dir))
	}
	c := &Checkout{repo: r, dir: dir}
	if c.private, err = os.MkdirTemp(r.dir, "checkout-"); err != nil {
		return nil, err
	}
	if err := c.fill(ctx, Snapshot{Tree: tree, Head: r.base.Commit}); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Restore makes the checkout as it was at a snapshot whose objects are in the
// Repo, with the changes since its Head not staged. It must come before any
// sandbox has had the checkout, and before Mounts.
func (c *Checkout) Restore(ctx context.Context, snap Snapshot) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	snap.Head = cmp.Or(snap.Head, c.repo.base.Commit)
	if _, err := c.repo.FS(snap.Tree); err != nil {
		return err
	}
	headTree, err := c.repo.treeOf(snap.Head)
	if err != nil {
		return err
	}
	if snap != c.state.last {
		if err := errors.Join(c.Close(), os.Mkdir(c.dir, 0o700), os.Mkdir(c.private, 0o700)); err != nil {
			return err
		}
		if err := c.fill(ctx, snap); err != nil {
			return err
		}
	}
	if headTree == snap.Tree {
		return nil
	}
	return c.unstage(ctx, headTree)
}

// unstage sets the checkout's index to a tree, but keeps the ignored files,
// which the next snapshot would lose if they were untracked.
func (c *Checkout) unstage(ctx context.Context, tree string) error {
	g := inWorkTree(c.dir)
	keep, err := g.output(ctx, "ls-files", "-z", "--stage", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	if err := g.run(ctx, "read-tree", "--reset", tree); err != nil || len(keep) == 0 {
		return err
	}
	return g.withInput(keep).run(ctx, "update-index", "--replace", "-z", "--index-info")
}

func (c *Checkout) fill(ctx context.Context, snap Snapshot) error {
	c.origin, c.state = snap.Tree, snapshotState{last: snap, unknown: map[string]bool{}}
	c.mounts, c.submodules = nil, nil
	if err := c.takeKept(snap.Tree); err != nil {
		return err
	}
	if err := c.layOut(ctx, c.repo, "", c.repo.base.Branch, snap); err != nil {
		return err
	}
	dotGit := filepath.Join(c.dir, ".git")
	// That config has what git init found out about the file system.
	settings, err := os.ReadFile(filepath.Join(dotGit, "config"))
	if err != nil {
		return err
	}
	if err := errors.Join(initBare(c.control()), os.MkdirAll(filepath.Join(c.scratch(), "objects"), 0o755)); err != nil {
		return err
	}
	return errors.Join(
		writeFiles(c.control(), map[string]string{"config": string(settings), "HEAD": c.repo.base.Commit, "shallow": c.repo.shallow}),
		copyIndex(filepath.Join(dotGit, "index"), filepath.Join(c.control(), "index")),
		copyIndex(filepath.Join(dotGit, "index"), filepath.Join(c.scratch(), "index")),
	)
}

// layOut checks out the repository, or one of its submodules at the path below.
// The git that does so knows no filter but LFS, so a tree can make it run nothing.
func (c *Checkout) layOut(ctx context.Context, r *Repo, below, branch string, snap Snapshot) error {
	dir := filepath.Join(c.dir, below)
	modules, err := r.modules(snap.Tree)
	if err != nil {
		return err
	}
	if err := r.initWorkTree(ctx, dir, branch, snap.Head, modules); err != nil {
		return err
	}
	g := inWorkTree(dir)
	if err := g.withConfig("filter.lfs.process=", "filter.lfs.required=false").run(ctx, "read-tree", "--reset", "-u", snap.Tree); err != nil {
		return err
	}
	if err := r.smudge(ctx, g); err != nil {
		return err
	}
	c.mounts = slices.Concat(c.mounts, r.objectDirs(), []string{filepath.Join(r.dir, "lfs", "objects")})
	for _, m := range modules {
		if err := c.layOutSubmodule(ctx, r, filepath.Join(below, m.path), m); err != nil {
			return err
		}
	}
	return nil
}

func inWorkTree(dir string) git {
	return git{dir: dir}.withEnv("GIT_DIR="+filepath.Join(dir, ".git"), "GIT_WORK_TREE="+dir)
}

// initWorkTree writes a .git that borrows the Repo's objects. It names no
// remote, and holds nothing of the user's config.
func (r *Repo) initWorkTree(ctx context.Context, dir, branch, head string, modules []module) error {
	dotGit := filepath.Join(dir, ".git")
	probed, err := r.cache.initGitDir(ctx, dotGit)
	if err != nil {
		return err
	}
	settings := config.New().
		SetOption("user", "", "name", ownIdentity.Name).SetOption("user", "", "email", ownIdentity.Email).
		SetOption("gc", "", "auto", "0").SetOption("maintenance", "", "auto", "false").
		SetOption("filter", "lfs", "process", "git-lfs filter-process").SetOption("filter", "lfs", "required", "true")
	for _, m := range modules {
		settings.SetOption("submodule", m.name, "url", m.url)
	}
	text := bytes.NewBufferString(probed)
	if err := config.NewEncoder(text).Encode(settings); err != nil {
		return err
	}

	files := map[string]string{
		"config": text.String(), "HEAD": head + "\n", "shallow": r.shallow,
		"objects/info/alternates": filepath.Join(r.dir, "objects") + "\n",
	}
	if r.mirror != nil {
		if files["packed-refs"], err = r.mirror.tags(); err != nil {
			return err
		}
	}
	if branch != "" {
		files["HEAD"] = "ref: " + heads + branch + "\n"
		files[heads+branch], files["refs/remotes/origin/"+branch] = head, r.base.Commit
	}
	return writeFiles(dotGit, files)
}

// initGitDir makes an empty .git, and returns the config that git init gives
// one. That has what git finds out about the file system, so it is asked once.
func (c *Cache) initGitDir(ctx context.Context, dotGit string) (string, error) {
	for _, name := range []string{"objects/info", "objects/pack", "refs/heads", "refs/tags"} {
		if err := os.MkdirAll(filepath.Join(dotGit, name), 0o777); err != nil {
			return "", err
		}
	}
	if known := c.probed.Load(); known != nil {
		return *known, nil
	}
	if err := (git{dir: filepath.Dir(dotGit)}).run(ctx, "init", "--quiet", "--template="); err != nil {
		return "", err
	}
	probed, err := os.ReadFile(filepath.Join(dotGit, "config"))
	if err == nil {
		c.probed.Store(new(string(probed)))
	}
	return string(probed), err
}

// Dir returns the checkout's folder.
func (c *Checkout) Dir() string { return c.dir }

// Origin returns the key of the remote, and the tree that was checked out.
func (c *Checkout) Origin() (key, tree string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.repo.Key(), c.origin
}

// Mounts returns the folders besides Dir that a sandbox must show, each at its own path.
func (c *Checkout) Mounts() (readOnly, writable []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	readOnly = append([]string{c.control()}, c.mounts...)
	slices.Sort(readOnly)
	return slices.Compact(readOnly), []string{c.scratch()}
}

// Close takes the checkout's folder away. Its sandbox must be closed first.
func (c *Checkout) Close() error {
	c.keep()
	return errors.Join(space.RemoveAll(c.dir), space.RemoveAll(c.private))
}

// git returns a git that sees the checkout's files, but not its .git. It names
// them by relative paths, since a sandbox may show the checkout anywhere.
func (c *Checkout) git(runner Runner) git {
	return through(runner, "").writingTo(c.scratch()).
		withEnv("GIT_DIR="+c.control(), "GIT_WORK_TREE=.", alternates(c.repo.objectDirs()...))
}

// Altered lists the files of the tree checked out that now differ from it, in submodules too.
func (c *Checkout) Altered(ctx context.Context, runner Runner) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.git(runner).withEnv("GIT_INDEX_FILE="+filepath.Join(c.control(), "index"), "GIT_OPTIONAL_LOCKS=0")
	entries, err := status(ctx, g, "--untracked-files=no", "--ignore-submodules=dirty")
	if err != nil {
		return nil, blame(err, ErrWorkspace)
	}
	var paths []string
	for _, e := range slices.DeleteFunc(entries, c.untouched) {
		paths = append(paths, e.path)
	}
	dirty, err := c.dirtySubmodules(ctx, runner, "--untracked-files=no")
	return slices.Compact(slices.Sorted(slices.Values(append(paths, dirty...)))), err
}

// untouched reports whether a file that git calls modified has just the bytes
// that were checked out. That happens to one committed against its attributes,
// such as with CRLF where they ask for LF, and no job should be blamed for it.
func (c *Checkout) untouched(e statusEntry) bool {
	if e.blob == "" {
		return false
	}
	was, err := c.repo.objects.lookup(c.origin, e.path)
	return err == nil && was.hash.String() == e.blob && c.hasBytes(e.path, e.blob)
}

// hasBytes reports whether a file of the checkout is, unfiltered, that blob.
func (c *Checkout) hasBytes(name, blob string) bool {
	size, err := c.repo.objects.size(entry{filemode.Regular, plumbing.NewHash(blob)})
	if err != nil {
		return false
	}
	data, err := readWithin(c.dir, name, min(size, c.repo.cache.opts.MaxBytes))
	return err == nil && plumbing.ComputeHash(plumbing.BlobObject, data).String() == blob
}
