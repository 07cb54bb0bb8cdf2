package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"example.com/mm/internal/disk/space"
)

// EmptyTree is the tree with no files.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Base is what a job starts from. Branch is "" for a detached checkout. In an
// empty repository Commit is "" and Tree is EmptyTree.
type Base struct{ Branch, Commit, Tree string }

// Repo is one job's own object store, over the remote's shared mirror, which a
// job's objects never enter. It is safe for concurrent use.
type Repo struct {
	cache  *Cache
	remote Remote
	mirror *mirror
	dir    string
	base   Base
	opened listing
	// shallow lists the commits whose parents the mirror lacks, as git's file does.
	shallow string
	objects *objects

	// shelving is read-locked by each checkout that is being scrubbed.
	shelving sync.RWMutex

	mu         sync.Mutex
	submodules map[string]*Repo // by URL and commit
	// compared is the last result of Changes, which a job asks for several times over.
	compared comparison
}

// Open fetches what a job starts from. want.Branch "" means the remote's HEAD,
// and want.Commit "" the branch's tip; an earlier Repo's Base gives that same
// base again. The store is a new folder in jobDir. Close the Repo when done.
func (c *Cache) Open(ctx context.Context, remote Remote, want Base, jobDir string) (*Repo, error) {
	if err := c.allow(remote); err != nil {
		return nil, err
	}
	if err := want.checkBranch(); err != nil {
		return nil, err
	}
	if want.Commit != "" {
		if err := checkHashes(want.Commit); err != nil {
			return nil, err
		}
	}
	jobDir, err := realDir(jobDir)
	if err != nil {
		return nil, err
	}
	r := &Repo{cache: c, remote: remote, submodules: map[string]*Repo{}}
	if r.dir, err = os.MkdirTemp(jobDir, "git-"); err != nil {
		return nil, err
	}
	if err := r.open(ctx, want); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Repo) open(ctx context.Context, want Base) (err error) {
	if err := initBare(r.dir); err != nil {
		return err
	}
	if r.base, err = r.resolve(ctx, want); err != nil {
		return err
	}
	if r.base.Commit == "" {
		r.base.Tree, r.objects = EmptyTree, openObjects(r.dir)
		_, err = r.objects.putTree(nil)
		return cmp.Or(err, r.base.checkBranch())
	}
	if err := r.borrow(ctx); err != nil {
		return err
	}
	r.objects = openObjects(r.dir, r.mirror.dir)
	commit, err := r.objects.commit(r.base.Commit)
	if err != nil {
		return fmt.Errorf("%w; if the mirror is damaged, delete %s", err, r.mirror.dir)
	}
	r.base.Tree = commit.TreeHash.String()
	return r.base.checkBranch()
}

// checkBranch vets the name, even one that the remote gave, since it is written into files.
func (b Base) checkBranch() error {
	if b.Branch == "" {
		return nil
	}
	return CheckBranchName(b.Branch)
}

// borrow brings the base into the mirror, and sets the store on top of it.
func (r *Repo) borrow(ctx context.Context) error {
	dir, err := r.cache.mirrorDir(r.remote)
	if err != nil {
		return err
	}
	if r.mirror, err = holdMirror(ctx, dir); err != nil {
		return err
	}
	if err := r.fetchTip(ctx, r.base.Branch, r.base.Commit); err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(dir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.shallow = string(shallow)
	return writeFiles(r.dir, map[string]string{
		"HEAD":                    r.base.Commit + "\n",
		"shallow":                 r.shallow,
		"objects/info/alternates": filepath.Join(dir, "objects") + "\n",
	})
}

// Close deletes the store and lets go of the mirror. Its checkouts stop working.
func (r *Repo) Close() error {
	r.shelving.Lock()
	defer r.shelving.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, sub := range r.submodules {
		errs = append(errs, sub.Close())
	}
	if r.mirror != nil {
		errs = append(errs, r.mirror.use.Close())
	}
	return errors.Join(append(errs, space.RemoveAll(r.dir))...)
}

// Base returns what the job starts from.
func (r *Repo) Base() Base { return r.base }

// Key returns the key of the remote.
func (r *Repo) Key() string { return r.remote.Key() }

// Subjects returns the subjects of the base's n newest commits, merges aside.
func (r *Repo) Subjects(n int) ([]string, error) {
	if r.base.Commit == "" {
		return nil, nil
	}
	return r.git().records(context.Background(), "log", "-z", "--no-merges", "--format=%s", fmt.Sprintf("--max-count=%d", max(n, 0)), r.base.Commit, "--")
}

func (r *Repo) git() git { return inRepo(git{}, r.dir) }

func (r *Repo) wire(ctx context.Context) (git, error) {
	g, err := r.cache.wire(ctx, r.remote)
	return inRepo(g, r.dir), err
}

// objectDirs lists the folders that hold the Repo's objects.
func (r *Repo) objectDirs() []string {
	dirs := []string{filepath.Join(r.dir, "objects")}
	if r.mirror != nil {
		dirs = append(dirs, filepath.Join(r.mirror.dir, "objects"))
	}
	return dirs
}

func isHash(s string) bool { return len(s) == 40 && strings.Trim(s, "0123456789abcdef") == "" }

// checkHashes keeps names from a stored job from being read by git as anything else.
func checkHashes(names ...string) error {
	for _, name := range names {
		if !isHash(name) {
			return fmt.Errorf("%.80q is not a git object's full hash", name)
		}
	}
	return nil
}
