package gitops

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"example.com/mm/internal/testing/testkit"
)

// rows returns so many bytes of lines that do not compress to less than a third.
func rows(size int) string {
	var text strings.Builder
	for i := uint64(0); text.Len() < size; i++ {
		fmt.Fprintf(&text, "%d,%x\n", i, i*0x9e3779b97f4a7c15)
	}
	return text.String()
}

func TestAnEditToALargeFileIsStoredAsTheEdit(t *testing.T) {
	t.Parallel()
	source := testkit.Repo(t, files{"data/rows.csv": rows(1 << 20)})
	repo := open(t, source)
	small := func(pack []byte, err error) []byte {
		t.Helper()
		if must(t, err); len(pack) == 0 || len(pack) > 2000 {
			t.Fatalf("a pack of %d bytes", len(pack))
		}
		return pack
	}
	// elsewhere is a worker that has only the base, and these packs.
	elsewhere := func(tree string, packs ...[]byte) {
		t.Helper()
		other := open(t, source)
		for _, pack := range packs {
			must(t, other.Unpack(t.Context(), pack))
		}
		runGit(t, other.dir, "rev-list", "--objects", tree)
	}

	j := start(t, repo)
	first := j.step("echo one >> data/rows.csv; head -c 200000 /dev/urandom > new.bin")
	j.step("sed -i '20000s/.*/two/' data/rows.csv; git commit -qam Two; echo three >> data/rows.csv; echo more >> new.bin")
	last := j.step("sed -i 1d data/rows.csv")
	small(j.packs[1], nil)
	small(j.packs[2], nil)
	next := j.resume(open(t, source), last)
	equal(t, next.sh("git log --format=%s; cksum data/rows.csv new.bin"), j.sh("git log --format=%s; cksum data/rows.csv new.bin"))
	last = next.step("echo four >> data/rows.csv; rm new.bin")
	small(next.packs[0], nil)

	commit, err := next.repo.Commit(t.Context(), planFor(last))
	must(t, err)
	elsewhere(commit, small(next.repo.Pack(t.Context(), commit)))
	piece := j.step("echo five >> new.bin").Tree
	elsewhere(piece, j.packs[0], small(repo.PackBeyond(t.Context(), first.Tree, piece)))

	testkit.Write(t, source, files{"data/rows.csv": rows(1<<20) + "mine\n"})
	mine, pack, err := CaptureUncommitted(t.Context(), source)
	elsewhere(mine.Tree, small(pack, err))
}

func TestAFirstSnapshotNeedsNoFileThatItReplaces(t *testing.T) {
	t.Parallel()
	source := testkit.Repo(t, files{"rows.csv": rows(1 << 17)})
	repo := open(t, source)
	// No pack holds a merge with conflicts, and no remote does.
	merged := Snapshot{Tree: edited(t, repo, files{"rows.csv": rows(1<<18) + "<<<<<<<\nours\n"}), Head: repo.Base().Commit}
	checkout := checkOut(t, repo, repo.Base().Tree)
	must(t, checkout.Restore(t.Context(), merged))
	j := enter(t, checkout)
	resolved := j.step("sed -i '/^<<</d' rows.csv")
	equal(t, j.resume(open(t, source), resolved).sh("tail -n 1 rows.csv"), "ours")
}

func TestAThinPackHasItsLFSFiles(t *testing.T) {
	t.Parallel()
	// With a long line in common, git stores one pointer as its difference from the other.
	pointerTo := func(data string) string {
		return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\next-0-a %s\noid sha256:%s\nsize 3\n",
			strings.ReplaceAll(rows(600), "\n", ""), oidOf([]byte(data)))
	}
	source := testkit.Repo(t, files{"rows.csv": rows(1 << 18), "model": pointerTo("old")})
	repo, other, oid := open(t, source), open(t, source), oidOf([]byte("new"))
	must(t, repo.putLFS(oid, []byte("new")))
	pack, err := repo.Pack(t.Context(), edited(t, repo, files{"rows.csv": rows(1<<18) + "x\n", "model": pointerTo("new")}))
	must(t, err)
	must(t, other.Unpack(t.Context(), pack))
	if !other.holdsLFS(oid) || len(pack) > 5000 {
		t.Fatalf("a pack of %d bytes has the file: %v", len(pack), other.holdsLFS(oid))
	}
}

// deltaPack returns a pack of one delta, of under 16 bytes.
func deltaPack(t testing.TB, base plumbing.Hash, delta []byte) []byte {
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x01")
	pack.WriteByte(byte(plumbing.REFDeltaObject)<<4 | byte(len(delta)))
	pack.Write(base[:])
	packer := zlib.NewWriter(pack)
	_, err := packer.Write(delta)
	must(t, err)
	must(t, packer.Close())
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

func TestADeltaIsWeighedByWhatItUnpacksTo(t *testing.T) {
	t.Parallel()
	repo := openIn(t, newCache(t, Options{MaxBytes: 1 << 18}), testkit.Repo(t, files{"a": "abc"}), Base{})
	base := plumbing.ComputeHash(plumbing.BlobObject, []byte("abc"))
	// Each copies the first two bytes, whatever sizes it states.
	stating := func(from, to uint64) []byte {
		return deltaPack(t, base, append(binary.AppendUvarint(binary.AppendUvarint(nil, from), to), 0x90, 2))
	}
	failsWith(t, repo.Unpack(t.Context(), stating(3, 1<<20+1)), ErrTooLarge)
	failsWith(t, repo.Unpack(t.Context(), stating(3, 1<<63)), ErrTooLarge)
	failsWith(t, repo.Unpack(t.Context(), stating(33<<20, 2)), ErrTooLarge)
	failsWith(t, repo.Unpack(t.Context(), deltaPack(t, base, []byte{3, 0x80})), ErrTooLarge)
	failsWith(t, repo.Unpack(t.Context(), stating(3, 1)), ErrBadObjects)
	failsWith(t, repo.Unpack(t.Context(), deltaPack(t, plumbing.Hash{1}, []byte{3, 2, 0x90, 2})), ErrBadObjects)
	must(t, repo.Unpack(t.Context(), stating(3, 2)))
	equal(t, runGit(t, repo.dir, "cat-file", "blob", plumbing.ComputeHash(plumbing.BlobObject, []byte("ab")).String()), "ab")

	_, err := scanPack(stating(3, 2), 1<<20, false)
	failsWith(t, err, ErrBadObjects, "delta")
}

func TestASieveKeepsLargeFilesOutOfSnapshots(t *testing.T) {
	t.Parallel()
	repo := open(t, testkit.Repo(t, files{"old": rows(largeFile), "grows": "g"}))
	j, wanted := start(t, repo), ""
	j.Sift(Sieve{Start: repo.Base().Tree, Pick: func(_ fs.FS, _, large []string) (out []LeftOut) {
		for _, name := range large {
			if name != wanted {
				out = append(out, LeftOut{Path: name})
			}
		}
		return out
	}})
	has := func(script, tree, left string) {
		t.Helper()
		equal(t, strings.Join(namesIn(t, repo, j.step(script).Tree), " "), tree)
		equal(t, strings.Join(j.leftOut(), " "), left)
	}
	has("echo small > a", "a grows old", "")
	has("head -c 2000000 /dev/urandom > a; truncate -s 50G huge", "grows old", "a huge")
	if size := len(j.packs[1]); size > 1000 {
		t.Fatalf("a pack of %d bytes", size)
	}
	has("rm huge; mv old moved; truncate -s 2M grows b c", "grows moved", "a b c")
	has("git add b; git commit -qm B; git rm -q --cached b; git commit -qm Gone", "b grows moved", "a c")
	wanted = "c"
	has("true", "b c grows moved", "a")
	has("echo 'a filter=lfs' > .gitattributes", ".gitattributes a b c grows moved", "")
}

func TestALargeFileIsReadOnlyAsFarAsItIsWanted(t *testing.T) {
	t.Parallel()
	content := rows(fileStart + 100)
	repo := open(t, testkit.Repo(t, files{"rows": content}))
	fsys, err := repo.FS(repo.Base().Tree)
	must(t, err)
	file, err := fsys.Open("rows")
	must(t, err)
	equal(t, len(file.(*openFile).unread), fileStart)
	data, err := io.ReadAll(file)
	must(t, err)
	equal(t, string(data) == content, true)
}

func TestLargeFoldersInsideEachOtherAreReadOnce(t *testing.T) {
	t.Parallel()
	repo := open(t, sample(t))
	var trees []string
	for _, content := range []string{"before", "after"} {
		hash, err := repo.objects.put(plumbing.BlobObject, []byte(content))
		must(t, err)
		inner := entry{0o100644, hash}
		for range 4 {
			children := map[string]entry{}
			for i := range wideFolder {
				children[fmt.Sprint(i)] = inner
			}
			inner, err = repo.objects.putTree(children)
			must(t, err)
		}
		trees = append(trees, inner.hash.String())
	}
	for i := range wideFolder {
		for _, tree := range trees {
			equal(t, repo.objects.has(tree, fmt.Sprint("0/0/0/", i)), true)
		}
		repo.objects.layers = nil // nothing more can be read
	}
}
