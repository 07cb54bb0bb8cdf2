package cache

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

// onSmallDisk runs the test again in namespaces of its own, where it can mount a
// tmpfs with these options for the cache.
func onSmallDisk(t *testing.T, options string, test func(r rig)) {
	const inside = "DISK_TEST_IN_NAMESPACE"
	if os.Getenv(inside) != "" {
		dir := t.TempDir()
		testkit.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, options))
		t.Cleanup(func() { testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
		test(newRig(t, dir))
		return
	}
	t.Parallel()
	unshare := []string{"--user", "--map-root-user", "--mount"}
	if out, err := exec.Command(testkit.Need(t, "unshare"), append(unshare, "true")...).CombinedOutput(); err != nil {
		testkit.Missing(t, "user namespaces are not allowed: "+string(out))
	}
	cmd := exec.CommandContext(t.Context(), "unshare", append(unshare, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), inside+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name())) {
		t.Fatalf("%v\n%s", err, out)
	}
}

func (r rig) free() int64 {
	r.Helper()
	free, err := space.Free(r.cache)
	testkit.Must(r, err)
	return free
}

func TestAFetchThatFillsTheDiskLeavesNothing(t *testing.T) {
	onSmallDisk(t, "size=2m", func(r rig) {
		origin := testkit.Repo(t, crate)
		testkit.Must(t, r.open(origin).Close())
		before := r.free()
		testkit.Write(t, origin, testkit.Files{"src/lib.rs": noise(4 << 20)})
		testkit.Git(t, origin, "commit", "-qam", "Grow")
		if _, err := r.tryOpen(origin); !space.Full(err) || r.free() != before {
			t.Errorf("%d of %d bytes are free after: %v", r.free(), before, err)
		}
	})
}

func TestTrimNeedsNeitherSpaceNorInodes(t *testing.T) {
	onSmallDisk(t, "size=2m,nr_inodes=100", func(r rig) {
		origin := testkit.Repo(t, testkit.Files{"data": noise(1 << 20)})
		testkit.Must(t, r.open(origin).Close())
		var err error
		for i := 0; err == nil; i++ {
			err = os.WriteFile(filepath.Join(r.cache, fmt.Sprint(i)), nil, 0o600)
		}
		if !space.Full(err) || r.free() != 0 {
			t.Fatalf("%d bytes are free after: %v", r.free(), err)
		}
		if err := os.WriteFile(filepath.Join(r.cache, "0"), make([]byte, 2<<20), 0o600); !space.Full(err) {
			t.Fatalf("the disk did not fill: %v", err)
		}
		if freed := r.trim(0); freed < 1<<19 || r.free() != freed {
			t.Errorf("%d bytes were freed, and %d are free", freed, r.free())
		}
	})
}

func TestWarmingThatFillsTheDiskKeepsNothing(t *testing.T) {
	testkit.Need(t, "go")
	onSmallDisk(t, "size=4m", func(r rig) {
		proxy, project := t.TempDir(), t.TempDir()
		for name, size := range map[string]int{"small": 10, "large": 8 << 20} {
			var archive bytes.Buffer
			zw := zip.NewWriter(&archive)
			file, err := zw.Create("example.com/" + name + "@v1.0.0/data")
			testkit.Must(t, err)
			_, err = file.Write(make([]byte, size))
			testkit.Must(t, errors.Join(err, zw.Close()))
			testkit.Write(t, filepath.Join(proxy, "example.com", name, "@v"), testkit.Files{
				"v1.0.0.info": `{"Version":"v1.0.0"}`, "v1.0.0.mod": "module example.com/" + name, "v1.0.0.zip": archive.String(),
			})
		}
		testkit.Write(t, project, testkit.Files{"go.mod": "module app\ngo 1.24\nrequire example.com/small v1.0.0\nrequire example.com/large v1.0.0\n"})
		t.Setenv("GOPROXY", "file://"+proxy)
		t.Setenv("GOSUMDB", "off")
		if err := r.host().Warm(t.Context(), sandbox.Spec{Repo: "app", Dir: project}); !space.Full(err) {
			t.Errorf("warming ended with %v", err)
		}
		r.expect("sandbox/repos/*/shared", 1)
		r.expect("sandbox/repos/*/shared/*", 0)
		r.expect("sandbox/boxes/*", 0)
	})
}

func TestABaseThatFailsOnAFullDiskIsNotRemembered(t *testing.T) {
	onSmallDisk(t, "size=128m", func(r rig) {
		host, repo := r.host(), r.open(testkit.Repo(t, testkit.Files{"README": "one"}))
		_, err := repo.CommitFiles(map[string][]byte{"README": []byte("two")}, "Change", gitops.Identity{Name: "Pat", Email: "pat@example.com"}, time.Now())
		testkit.Must(t, err)
		changed := testkit.Git(t, testkit.Repo(t, testkit.Files{"README": "two"}), "rev-parse", "HEAD^{tree}")
		judge := func(check string) error {
			// The memo is on another disk, where it could be written.
			memo := t.TempDir()
			_, err := gate.New(gate.Options{
				Repo: repo, Sandbox: host, Dir: filepath.Join(r.cache, "jobs"), Memo: memo,
				Config: gate.Config{Checks: []string{check}, Timeout: time.Hour},
			}).Judge(t.Context(), changed)
			if kept, _ := os.ReadDir(memo); (len(kept) > 0) != (err == nil) {
				t.Errorf("%s: the memo has %d entries after: %v", check, len(kept), err)
			}
			return err
		}
		testkit.Must(t, judge("false"))
		const fill = `cat /dev/zero >"$HOME/big"`
		for _, check := range []string{fill + " 2>/dev/null", fill + ` || { rm "$HOME/big"; false; }`} {
			// On the base alone, and on the change too.
			for _, only := range []string{"grep -q one README || exit 1; ", ""} {
				if err := judge(only + check); !space.Full(err) {
					t.Errorf("%s: %v", only+check, err)
				}
			}
		}
	})
}
