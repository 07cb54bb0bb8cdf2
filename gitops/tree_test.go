package gitops

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"pgregory.net/rapid"

	"example.com/mm/internal/testing/testkit"
)

func TestFS(t *testing.T) {
	t.Parallel()
	source := testkit.Repo(t, files{"CLAUDE.md": "rules", "docs/a/b.md": "b", "docs.txt": "t"})
	must(t, os.Symlink("CLAUDE.md", filepath.Join(source, "AGENTS.md")))
	must(t, os.Symlink("../../CLAUDE.md", filepath.Join(source, "docs/a/up")))
	commitFiles(t, source, "Links", nil)
	repo := open(t, source)
	fsys, err := repo.FS(repo.Base().Tree)
	must(t, err)
	must(t, fstest.TestFS(fsys, "AGENTS.md", "docs/a/b.md", "docs/a/up"))

	for link, target := range map[string]string{"abs": "/CLAUDE.md", "out": "../CLAUDE.md", "loop": "loop", "folder": "docs/a"} {
		must(t, os.Symlink(target, filepath.Join(source, link)))
	}
	commitFiles(t, source, "More links", nil)
	repo = open(t, source)
	fsys, err = repo.FS(repo.Base().Tree)
	must(t, err)
	data, err := fs.ReadFile(fsys, "folder/up")
	must(t, err)
	equal(t, string(data), "rules")
	for _, name := range []string{"abs", "out", "loop", "docs.txt/x", "missing"} {
		_, err := fs.ReadFile(fsys, name)
		failsWith(t, err, fs.ErrNotExist)
	}
	subjects, err := repo.Subjects(2)
	must(t, err)
	equal(t, subjects, []string{"More links", "Links"})
}

func TestChangesAndPatch(t *testing.T) {
	t.Parallel()
	source := sample(t)
	repo := open(t, source)
	snap := start(t, repo).step(`printf 'A\nB\n' > a.txt; chmod +x a.txt; mv dir/b.txt $'t\tb'; printf '\0\1' > bin; ln -s a.txt link`)
	changes, err := repo.Changes(repo.Base().Tree, snap.Tree)
	must(t, err)
	hash := func(content string) string {
		return plumbing.ComputeHash(plumbing.BlobObject, []byte(content)).String()
	}
	moved := runGit(t, source, "rev-parse", "HEAD:dir/b.txt")
	equal(t, changes, []Change{
		{Path: "a.txt", Status: "modified", Added: 2, Deleted: 1, Size: 4, Mode: 0o755, Hash: hash("A\nB\n")},
		{Path: "bin", Status: "added", Size: 2, Mode: 0o644, Hash: hash("\x00\x01")},
		{Path: "dir/b.txt", Status: "deleted", Deleted: 1, Mode: 0o644, Hash: moved},
		{Path: "link", Status: "added", Added: 1, Size: 5, Mode: fs.ModeSymlink | 0o777, Hash: hash("a.txt")},
		{Path: "t\tb", Status: "added", Added: 1, Size: 2, Mode: 0o644, Hash: moved},
	})

	patch, err := repo.Patch(t.Context(), repo.Base().Tree, snap.Tree)
	must(t, err)
	name := filepath.Join(t.TempDir(), "patch")
	must(t, os.WriteFile(name, patch, 0o644))
	runGit(t, source, "apply", "--index", name)
	equal(t, runGit(t, source, "write-tree"), snap.Tree)
}

func TestGraftAgreesWithMapsOfFiles(t *testing.T) {
	t.Parallel()
	repo := open(t, sample(t))
	// "a.b" and "a0" sort on either side of the folder "a/".
	names := []string{"a/x", "a/y/z", "a.b", "a0", "c/d/e"}
	contents := rapid.MapOf(rapid.SampledFrom(names), rapid.SampledFrom([][]byte{[]byte("1"), []byte("2")}))
	rapid.Check(t, func(rt *rapid.T) {
		treeOf := func(content map[string][]byte) string {
			hash, err := repo.CommitFiles(content, "m", worker, noon)
			must(t, err)
			commit, err := repo.objects.commit(hash)
			must(t, err)
			return commit.TreeHash.String()
		}
		onto, from := contents.Draw(rt, "onto"), contents.Draw(rt, "from")
		paths := rapid.SliceOf(rapid.SampledFrom(append([]string{"a", "a/y", "c", "none/x", "a0/x"}, names...))).Draw(rt, "paths")
		want := maps.Clone(onto)
		for _, name := range names {
			if slices.Contains(paths, name) || within(name, paths) {
				if want[name] = from[name]; from[name] == nil {
					delete(want, name)
				}
			}
		}
		if got, err := repo.Graft(treeOf(onto), treeOf(from), paths); err != nil || got != treeOf(want) {
			rt.Fatalf("got %s, %v; want the tree of %q", got, err, want)
		}
	})
	runGit(t, repo.dir, "fsck", "--strict", "--no-dangling")
	for _, name := range []string{"", "../x", "/x", "a/.GIT/config"} {
		_, err := repo.Graft(EmptyTree, EmptyTree, []string{name})
		failsWith(t, err, nil, "not a path")
	}
}

func TestUnpackRefuses(t *testing.T) {
	t.Parallel()
	source := sample(t)
	forger := open(t, source)
	repo := openIn(t, newCache(t, Options{MaxBytes: 1 << 18}), source, Base{})
	file := func(data []byte) entry {
		hash, err := forger.objects.put(plumbing.BlobObject, data)
		must(t, err)
		return entry{filemode.Regular, hash}
	}
	folder := func(name string, child entry) entry {
		tree, err := forger.objects.putTree(map[string]entry{name: child})
		must(t, err)
		return tree
	}
	pack := func(tree entry, without ...string) []byte {
		p := packing{want: []string{tree.hash.String()}, have: without}
		must(t, p.gather(t.Context(), forger.git(), defaultMaxBytes))
		return p.whole
	}

	for _, name := range []string{".git", ".GIT", "git~1", ".g\u200cit", "..", "a/b"} {
		tree := folder("sub", folder(name, folder("config", file([]byte("x")))))
		failsWith(t, repo.Unpack(t.Context(), pack(tree)), ErrBadObjects)
		if _, err := repo.FS(tree.hash.String()); err == nil {
			t.Fatalf("the tree with %q was stored", name)
		}
	}
	inner := folder("f", file([]byte("only here")))
	failsWith(t, repo.Unpack(t.Context(), pack(folder("d", inner), inner.hash.String())), ErrBadObjects)
	failsWith(t, repo.Unpack(t.Context(), pack(folder("zeros", file(make([]byte, 2<<20))))), ErrTooLarge)
	whole := pack(inner)
	failsWith(t, repo.Unpack(t.Context(), whole[:len(whole)-30]), ErrBadObjects)
	failsWith(t, repo.Unpack(t.Context(), bytes.Repeat([]byte("junk"), 200)), ErrBadObjects)
	must(t, repo.Unpack(t.Context(), whole))
}

func TestATreeOfBillionsOfFilesIsRefused(t *testing.T) {
	t.Parallel()
	repo := open(t, sample(t))
	hash, err := repo.objects.put(plumbing.BlobObject, nil)
	must(t, err)
	tree := entry{filemode.Regular, hash}
	for range 6 {
		children := map[string]entry{}
		for i := range 200 {
			children[strings.Repeat("x", i+1)] = tree
		}
		tree, err = repo.objects.putTree(children)
		must(t, err)
	}
	failsWith(t, repo.admit(Snapshot{Tree: tree.hash.String()}), ErrTooLarge)
}

func FuzzScanPack(f *testing.F) {
	repo := open(f, sample(f))
	pack, err := repo.Pack(f.Context(), edited(f, repo, files{"p": "version https://git-lfs.github.com/spec/v1\noid sha256:" + oidOf(nil) + "\nsize 3\n"}))
	must(f, err)
	f.Add(pack)
	f.Add(deltaPack(f, plumbing.ZeroHash, []byte{3, 3, 0x90, 3}))
	f.Add([]byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, pack []byte) {
		oids, err := scanPack(pack, 1<<20, true)
		if err != nil && !errors.Is(err, ErrBadObjects) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error of no kind: %v", err)
		}
		for _, oid := range oids {
			if !filepath.IsLocal(lfsPath(oid)) {
				t.Fatalf("%q leaves the store", oid)
			}
		}
	})
}

func TestAChangeToALargeFolderLeavesItsEarlierTreeAlone(t *testing.T) {
	t.Parallel()
	repo, content := open(t, testkit.Repo(t, files{"README": "r"})), files{}
	for i := range wideFolder {
		content[fmt.Sprint("wide/", i)] = fmt.Sprint(i)
	}
	before := edited(t, repo, content)
	after, err := repo.With(before, map[string][]byte{"wide/new": []byte("new")})
	must(t, err)
	deltas, err := repo.objects.diff(before, after)
	must(t, err)
	equal(t, pathsOf(deltas), []string{"wide/new"})

	pack, err := repo.PackBeyond(t.Context(), before, after)
	must(t, err)
	_, objects, err := packfile.NewScanner(bytes.NewReader(pack)).Header()
	must(t, err)
	equal(t, objects, 3) // the file, its folder and the root
}
