package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

// noise is text that git cannot compress to much under half.
func noise(bytes int) string {
	var text strings.Builder
	for text.Len() < bytes {
		text.WriteString(rand.Text())
	}
	return text.String()
}

// rig is a worker's cache, with what a worker opens on it.
type rig struct {
	*testing.T
	cache   string
	mirrors *gitops.Cache
}

func newRig(t *testing.T, cache string) rig {
	testkit.Need(t, "git")
	return rig{t, cache, gitops.NewCache(gitops.Options{Dir: filepath.Join(cache, "git")})}
}

func (r rig) host() *sandbox.Host {
	host, err := sandbox.Open(r.Context(), sandbox.Options{CacheDir: filepath.Join(r.cache, "sandbox")})
	if err != nil {
		testkit.Missing(r, err.Error())
	}
	r.Cleanup(func() { host.Close() })
	return host
}

func (r rig) tryOpen(origin string) (*gitops.Repo, error) {
	remote, err := gitops.ParseRemote(origin, "")
	if err != nil {
		return nil, err
	}
	return r.mirrors.Open(r.Context(), remote, gitops.Base{}, filepath.Join(r.cache, "jobs"))
}

func (r rig) open(origin string) *gitops.Repo {
	r.Helper()
	repo, err := r.tryOpen(origin)
	testkit.Must(r, err)
	r.Cleanup(func() { repo.Close() })
	return repo
}

func (r rig) trim(maxBytes int64) int64 {
	r.Helper()
	freed, err := Trim(r.Context(), r.cache, maxBytes)
	testkit.Must(r, err)
	return freed
}

func (r rig) size() int64 {
	r.Helper()
	size, err := Size(r.Context(), r.cache)
	testkit.Must(r, err)
	return size
}

func (r rig) expect(pattern string, want int) {
	r.Helper()
	if got, _ := filepath.Glob(filepath.Join(r.cache, pattern)); len(got) != want {
		r.Errorf("%s matches %q, want %d", pattern, got, want)
	}
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	var origins []string
	for range 3 {
		origins = append(origins, testkit.Repo(t, testkit.Files{"data": noise(1 << 20)}))
	}
	mirrorOf := func(i int) string { return "git/" + filepath.Base(origins[i]) + "-*.git" }
	for _, i := range []int{0, 1, 2, 0} {
		testkit.Must(t, r.open(origins[i]).Close())
	}
	all := r.size()
	if freed := r.trim(all); freed != 0 || all < 3<<19 {
		t.Fatalf("%d of %d bytes were freed at the cap", freed, all)
	}
	if freed := r.trim(all - 1); freed != all-r.size() {
		t.Errorf("%d bytes were said to be freed, but %d of %d remain", freed, r.size(), all)
	}
	r.expect(mirrorOf(1), 0)
	r.expect("git/*.git", 2)

	// A mirror that grows is measured again.
	before := r.size()
	testkit.Write(t, origins[2], testkit.Files{"data": noise(1 << 20)})
	testkit.Git(t, origins[2], "commit", "-qam", "Grow")
	testkit.Must(t, r.open(origins[2]).Close())
	r.trim(before)
	r.expect(mirrorOf(0), 0)
	r.expect(mirrorOf(2), 1)
}

var crate = testkit.Files{
	"Cargo.toml": "[package]\nname = \"tiny\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
	"Cargo.lock": "version = 3\n\n[[package]]\nname = \"tiny\"\nversion = \"0.1.0\"\n",
	"src/lib.rs": "",
}

func TestWhatAJobUsesStays(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	host, repo := r.host(), r.open(testkit.Repo(t, crate))
	checkout, err := repo.Checkout(t.Context(), filepath.Join(r.cache, "jobs", "work"), repo.Base().Tree)
	testkit.Must(t, err)
	held := func(want int) {
		t.Helper()
		r.trim(0)
		for _, pattern := range []string{"git/*.git", "sandbox/std", "sandbox/repos/*/shared/warm"} {
			r.expect(pattern, want)
		}
		r.expect("jobs/work/Cargo.toml", 1)
	}
	testkit.Must(t, host.Warm(t.Context(), sandbox.Around(checkout)))
	held(1) // no box has started yet
	box, err := host.Start(t.Context(), sandbox.Around(checkout))
	testkit.Must(t, err)
	held(1)
	result, err := box.Run(t.Context(), sandbox.Command{Args: sandbox.Shell(`git fsck --full && touch "$HOME/mine"`)})
	if err != nil || result.ExitCode != 0 {
		t.Errorf("the box lost its files: %+v %v", result, err)
	}
	testkit.Must(t, errors.Join(box.Close(), repo.Close()))
	held(0)
	if size := r.size(); size != 0 {
		t.Errorf("%d bytes remain", size)
	}
	testkit.Must(t, host.Warm(t.Context(), sandbox.Around(checkout)))
	r.expect("sandbox/repos/*/shared/warm", 1)
}

func TestJobsRunWhileOthersTrim(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	host, origin := r.host(), testkit.Repo(t, testkit.Files{"data": noise(1 << 10)})
	job := func() error {
		repo, err := r.tryOpen(origin)
		if err != nil {
			return err
		}
		defer repo.Close()
		checkout, err := repo.Checkout(t.Context(), t.TempDir(), repo.Base().Tree)
		if err != nil {
			return err
		}
		box, err := host.Start(t.Context(), sandbox.Around(checkout))
		if err != nil {
			return err
		}
		defer box.Close()
		var out strings.Builder
		result, err := box.Run(t.Context(), sandbox.Command{Args: []string{"git", "fsck", "--full"}, Stderr: &out})
		if result.ExitCode != 0 {
			return errors.New(out.String())
		}
		return err
	}
	ctx, stop := context.WithCancel(t.Context())
	var evicted atomic.Int64
	var trimmers sync.WaitGroup
	for range 2 {
		trimmers.Go(func() {
			for ctx.Err() == nil {
				freed, err := Trim(ctx, r.cache, 0)
				if err != nil && ctx.Err() == nil {
					t.Error(err)
				}
				evicted.Add(freed)
			}
		})
	}
	// Each job starts as the caches of the one before are being evicted.
	for range 8 {
		if err := job(); err != nil {
			t.Error(err)
		}
	}
	stop()
	trimmers.Wait()
	if evicted.Load()+r.trim(0) == 0 {
		t.Error("nothing was evicted")
	}
}

func TestLeftoversGoEvenUnderTheCap(t *testing.T) {
	t.Parallel()
	r := newRig(t, t.TempDir())
	origin := testkit.Repo(t, crate)
	testkit.Must(t, r.open(origin).Close())
	mirrors, _ := filepath.Glob(filepath.Join(r.cache, "git/*.git"))
	// A Trim was killed half way through this mirror.
	testkit.Must(t, errors.Join(os.Rename(mirrors[0], mirrors[0]+".evicted"), os.RemoveAll(mirrors[0]+".evicted/objects")))
	testkit.Must(t, r.open(origin).Close())
	testkit.Write(t, r.cache, testkit.Files{
		"git/other-1.git.new/HEAD": "x", "sandbox/boxes/abc-0/box/home/file": "x", "sandbox/std.evicted/00/a": "x",
		"results/stale": "x", "results/fresh": "x", "jobs/1/file": "x", "notes.txt": "x", "git/notes.txt": "x",
	})
	testkit.Must(t, os.Chtimes(filepath.Join(r.cache, "results/stale"), time.Time{}, time.Now().AddDate(0, 0, -2)))
	r.trim(math.MaxInt64)
	for pattern, want := range map[string]int{
		"*/*.evicted": 0, "git/*.new": 0, "sandbox/boxes/*": 0, "results/stale": 0, "results/fresh": 1, "git/*.git": 1,
	} {
		r.expect(pattern, want)
	}
	r.trim(0)
	for pattern, want := range map[string]int{"results/*": 0, "jobs/1/file": 1, "notes.txt": 1, "git/notes.txt": 1} {
		r.expect(pattern, want)
	}
}

func TestACacheThatIsNotThereYet(t *testing.T) {
	r := rig{T: t, cache: filepath.Join(t.TempDir(), "a", "b")}
	if free, err := space.Free(r.cache); err != nil || free <= 0 || r.trim(0) != 0 {
		t.Errorf("%d bytes are free: %v", free, err)
	}
}

func TestFull(t *testing.T) {
	for err, want := range map[error]bool{
		nil: false,
		fmt.Errorf("save: %w", &fs.PathError{Err: syscall.ENOSPC}): true,
		syscall.EDQUOT: true,
		errors.New("git fetch: write error: No space left on device"): true,
		errors.New("cp: Disc quota exceeded"):                         true,
		errors.New("npm error nospc ENOSPC: cannot write"):            true,
		errors.New("the model answered 429: quota exceeded"):          false,
		errors.New("--- FAIL: TestENOSPC"):                            false,
	} {
		if space.Full(err) != want {
			t.Errorf("Full(%v) is not %v", err, want)
		}
	}
}
