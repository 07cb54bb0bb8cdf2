package gitops

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/gofrs/flock"

	"example.com/mm/internal/disk/space"
)

// bases holds a ref for each commit that a job started from. The ref proves
// that the commit's history arrived whole, and keeps it for a job that resumes
// after the branch was rewritten.
const bases = "refs/bases/"

// maxPacks is how many packs, one from each fetch, a mirror gathers before they are merged.
const maxPacks = 50

// mirror is a job's hold on a remote's shared bare repository. Two lock files
// stand beside that: every job shares ".use", and one fetch at a time has ".fetch".
type mirror struct {
	dir string
	use *space.Hold
}

func holdMirror(ctx context.Context, dir string) (*mirror, error) {
	m := &mirror{dir: dir}
	err := m.compact(ctx)
	if err != nil {
		return nil, err
	}
	if m.use, err = space.Take(ctx, dir+space.InUse); err != nil {
		return nil, err
	}
	return m, nil
}

// compact merges the packs if there are many and no job is reading them.
func (m *mirror) compact(ctx context.Context) error {
	packs, _ := fs.Glob(os.DirFS(m.dir), "objects/pack/*.pack") // the pattern is sound
	if len(packs) <= maxPacks {
		return nil
	}
	alone := flock.New(m.dir + space.InUse)
	if idle, err := alone.TryLock(); err != nil || !idle {
		return err
	}
	// If this fails, the mirror is as usable as before.
	_ = inRepo(git{}, m.dir).withConfig("repack.writeBitmaps=false").run(ctx, "gc", "--quiet")
	dropHalfPacks(m.dir)
	return alone.Unlock()
}

func (m *mirror) has(commit string) bool {
	_, err := openStorage(m.dir, cache.NewObjectLRU(0)).Reference(plumbing.ReferenceName(bases + commit))
	return err == nil
}

// fetch makes sure that the mirror has the commit, which is on the branch if one is named.
func (m *mirror) fetch(ctx context.Context, wire git, remote Remote, branch, commit string) error {
	if m.has(commit) {
		return nil
	}
	lock, err := space.WaitForLock(ctx, m.dir+".fetch")
	if err != nil {
		return err
	}
	defer lock.Close()
	if m.has(commit) {
		return nil // One fetch serves all who waited.
	}
	if _, err := os.Stat(m.dir); !errors.Is(err, fs.ErrNotExist) {
		return fetchInto(ctx, wire, m.dir, remote, branch, commit)
	}

	staged := m.dir + space.Staged
	defer os.RemoveAll(staged)
	if err := errors.Join(os.RemoveAll(staged), initBare(staged)); err != nil {
		return err
	}
	if err := fetchInto(ctx, wire, staged, remote, branch, commit); err != nil {
		return err
	}
	return os.Rename(staged, m.dir)
}

func fetchInto(ctx context.Context, wire git, dir string, remote Remote, branch, commit string) error {
	// We hold the lock, so these are from a git that was killed.
	for _, name := range []string{"shallow", "packed-refs", "refs/fetched", bases + commit} {
		os.Remove(filepath.Join(dir, name+".lock"))
	}
	defer dropHalfPacks(dir)
	g := inRepo(wire, dir).withConfig("fetch.unpackLimit=1", "fetch.writeCommitGraph=false")
	fetch := func(refspec string) error {
		err := g.run(ctx, "fetch", "--progress", "--update-shallow", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head", "--", remote.URL, refspec)
		return classify(err, remote)
	}
	err := fetch(commit + ":" + bases + commit)
	if err == nil || (&mirror{dir: dir}).has(commit) {
		return nil // A tag that could not be stored is no reason to fail.
	}
	if !errors.Is(err, ErrNoBranch) {
		return err
	}
	// An old server gives out only the tips of its branches.
	refspec := "+" + heads + "*:refs/branches/*"
	if branch != "" {
		refspec = "+" + heads + branch + ":refs/fetched"
	}
	if fetch(refspec) != nil || g.run(ctx, "update-ref", bases+commit, commit) != nil {
		return err
	}
	return nil
}

// tags returns the mirror's tags as lines of a packed-refs file.
func (m *mirror) tags() (string, error) {
	refs, err := openStorage(m.dir, cache.NewObjectLRU(0)).IterReferences()
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if ref.Name().IsTag() && refProblem(ref.Name().String()) == "" {
			lines.WriteString(ref.String() + "\n")
		}
		return nil
	})
	return lines.String(), err
}

func inRepo(g git, dir string) git {
	g.dir = dir
	return g.withEnv("GIT_DIR=" + dir)
}

// initBare writes an empty bare repository, which is quicker than running git for it.
func initBare(dir string) error {
	for _, sub := range []string{"refs", "objects/pack", "lfs/objects"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o755); err != nil {
			return err
		}
	}
	return writeFiles(dir, map[string]string{
		"HEAD": "ref: refs/heads/unborn\n",
		// The LFS store is named here: in the environment, it would hold for a local remote too.
		"config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n[lfs]\n\tstorage = lfs\n",
	})
}

// writeFiles writes those of the files that have any content.
func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if content == "" {
			continue
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// dropHalfPacks deletes what a git that was killed, or met a full disk, left of
// a pack. No other git may be writing one.
func dropHalfPacks(mirrorDir string) {
	dir := filepath.Join(mirrorDir, "objects", "pack")
	files, _ := os.ReadDir(dir) // with no folder there is nothing to drop
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") || strings.HasPrefix(file.Name(), ".tmp-") {
			os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
