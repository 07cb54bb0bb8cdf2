package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

const secret = "made-up-secret-4711"

// fakeHome gives the worker a home with toolchains and credentials in it.
func fakeHome(t *testing.T) string {
	home := realPath(t.TempDir())
	testkit.Write(t, home, testkit.Files{
		".ssh/id_ed25519": secret, ".netrc": secret, "notes.txt": secret,
		".cargo/credentials.toml": secret, ".local/share/app/token": secret, "project/.env": secret,
		"data/state/queue": secret, "data/token": secret, "data/fixture": "fixture", "data/state/objects/pack": "pack",
		"data/state/scratch/old": "",
		".local/lib/greeting":    "from lib", "sdk/tool/share/greeting": "from share",
		"web/node_modules/dep/greeting": "from a package", "web/.env": secret,
		"unpacked/lib/greeting": "unpacked", "project/.git/HEAD": "", "project/.venv/pyvenv.cfg": "", "project/lib/keys.rb": secret, "bin/keys.txt": secret,
	})
	program := func(name string) string {
		content, err := os.ReadFile(testkit.Need(t, name))
		testkit.Must(t, err)
		return string(content)
	}
	programs := testkit.Files{
		".cargo/bin/one":         program("echo"),
		"unpacked/six":           program("cat"),
		".local/bin/two":         program("cat"),
		"sdk/tool/bin/far":       "#!/bin/sh\ncat " + home + "/sdk/tool/share/greeting",
		"project/.venv/bin/four": "#!/bin/sh\necho four",
		"project/bin/deploy":     "#!/bin/sh\necho " + secret,
		"project/run":            "#!/bin/sh\necho " + secret,
		"bin/upload":             "#!/bin/sh\necho " + secret,
		".local/bin/sync":        "#!/bin/sh\necho " + secret,

		"web/node_modules/tool/cli": "#!/bin/sh\ncat " + home + "/web/node_modules/dep/greeting",
	}
	testkit.Write(t, home, programs)
	for name := range programs {
		testkit.Must(t, os.Chmod(filepath.Join(home, name), 0o755))
	}
	testkit.Must(t, os.Symlink(home+"/sdk/tool/bin/far", home+"/.local/bin/three"))
	testkit.Must(t, os.Symlink(home+"/web/node_modules/tool/cli", home+"/.local/bin/five"))
	testkit.Must(t, os.Symlink(home+"/notes.txt", home+"/.local/bin/notes"))
	testkit.Must(t, os.Symlink(home+"/project/bin/deploy", home+"/.local/bin/deploy"))
	testkit.Must(t, os.Symlink(home+"/notes.txt", home+"/data/notes"))
	t.Setenv("HOME", home)
	t.Setenv("CARGO_HOME", "")
	t.Setenv("PATH", strings.ReplaceAll("~:~/..:.:~/.cargo/bin:~/.local/bin:~/bin:~/unpacked:~/project:~/project/bin:~/project/.venv/bin:/usr/bin:/bin", "~", home))
	return home
}

func TestConfinesFiles(t *testing.T) {
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		cache := filepath.Join(testkit.CacheDir(t), "sandbox")
		home := fakeHome(t)
		h := openHost(t, Options{
			Mode: mode, CacheDir: cache, ReadOnly: []string{"~/data"}, Hide: []string{home + "/data/state", home + "/data/token"},
		})
		other := startBox(t, h, newSpec(t, h, testkit.Files{"theirs": secret}))
		other.ok("echo " + secret + ` | tee ~/theirs "$TMPDIR/theirs"`)
		spec := newSpec(t, h, nil)
		spec.ReadOnly, spec.Writable = []string{home + "/data/state/objects"}, []string{home + "/data/state/scratch"}
		b := startBox(t, h, spec)

		equal(t, b.ok("one one; two "+home+"/.local/lib/greeting; echo; three; echo; four; five"), "one\nfrom lib\nfrom share\nfour\nfrom a package")
		equal(t, b.ok(fmt.Sprintf("cd %s/data; cat fixture state/objects/pack", home)), "fixturepack")
		equal(t, b.ok("six "+home+"/unpacked/lib/greeting"), "unpacked")
		b.ok("touch " + spec.Writable[0] + "/file")

		for _, path := range []string{
			home + "/.ssh/id_ed25519", home + "/.netrc", home + "/notes.txt", home + "/.cargo/credentials.toml",
			home + "/.local/share/app/token", home + "/.local/bin/notes", home + "/project/.env", home + "/web/.env",
			home + "/project/run", home + "/project/bin/deploy", home + "/project/lib/keys.rb", home + "/bin/upload", home + "/bin/keys.txt",
			home + "/.local/bin/sync", home + "/.local/bin/deploy",
			home + "/data/state/queue", home + "/data/token", home + "/data/notes",
			other.spec.Dir + "/theirs", other.slot.dir + "/home/theirs", other.slot.tmp() + "/theirs",
			"~/theirs", "$TMPDIR/theirs",
		} {
			lacks(t, b.fails("cat "+path), secret)
			b.fails("ln " + path + " link && cat link")
		}
		equal(t, under("/etc/shadow", h.view.paths), false)
		for _, path := range []string{
			home + "/.cargo/bin/one", home + "/data/fixture", home + "/data/state/objects/pack", home + "/data/state/new",
			b.seen.Repo + "/new", b.seen.Std + "/new",
		} {
			b.fails("echo x >>" + path)
		}
		b.run("touch " + home + "/new")
		_, err := os.Stat(home + "/new")
		equal(t, errors.Is(err, os.ErrNotExist), true)
		b.fails("test -w " + b.seen.Self + " && : >>" + b.seen.Self)
	})
}

func TestConfinesEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", secret)
	t.Setenv("DATABASE_URL", "passed")
	t.Setenv("GOFLAGS", "-tags=carried")
	inModes(t, allModes, func(t *testing.T, mode string) {
		b := emptyBox(t, Options{Mode: mode, PassEnv: []string{"DATABASE_URL", "NOT_SET"}})
		env := b.ok("env")
		lacks(t, env, secret)
		lacks(t, env, "NOT_SET")
		contains(t, env, "DATABASE_URL=passed")
		if _, err := exec.LookPath("go"); err == nil {
			contains(t, env, "GOFLAGS=-tags=carried")
		}
		if mode == ModeNone {
			return
		}
		// A process of the worker's that began with the secret.
		holder := exec.Command("sleep", "600")
		testkit.Must(t, holder.Start())
		t.Cleanup(func() { _ = holder.Process.Kill(); _ = holder.Wait() })
		_, out := b.run(fmt.Sprintf("cat /proc/%d/environ /proc/$PPID/environ", holder.Process.Pid))
		lacks(t, out, secret)
		equal(t, b.ok(`awk '/^Cap(Prm|Eff)|^NoNewPrivs/ { printf "%d", $2 != 0 }' /proc/self/status`), "001")
		if mode == ModeBubblewrap || landlockABI() >= abiSignals {
			b.fails(fmt.Sprintf("kill -0 %d", holder.Process.Pid))
		}
	})
}

func TestConfinesTheSupervisor(t *testing.T) {
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		b := emptyBox(t, Options{Mode: mode})
		needLandlock(t, mode, abiSignals)
		first := b.session
		b.run(`for signal in KILL STOP TERM INT HUP QUIT ABRT SEGV BUS ILL USR1 PIPE; do kill -$signal $PPID; done`)
		if mode == ModeBubblewrap {
			b.ok(`test $PPID = 1 && { kill -9 -1; true; }`) // everything in the box's own namespace
		}
		b.fails(`readlink /proc/$PPID/fd/*`)
		b.fails(`: </proc/$PPID/mem`)
		equal(t, b.session, first)
	})
}

// Even without capabilities, user 0 may change the kernel's settings, and any user those of its namespaces.
func TestConfinesKernelSettings(t *testing.T) {
	b := emptyBox(t, Options{Mode: ModeBubblewrap})
	equal(t, b.ok(`find /proc /sys \( -path '/proc/[0-9]*' -o -path /proc/pressure \) -prune -o -type f -writable -print 2>/dev/null | head`), "")
}

func TestConfinesUnixSockets(t *testing.T) {
	inModes(t, confinedModes, func(t *testing.T, mode string) {
		b := emptyBox(t, Options{Mode: mode})
		needLandlock(t, mode, abiSignals) // which brought the rule for abstract sockets too
		names := []string{fmt.Sprintf("@mm-test-%d", os.Getpid())}
		// An older Landlock has no rule for a socket with a path, and there mm promises only to say so.
		if mode == ModeLandlock && landlockABI() < abiUnixSockets {
			contains(t, b.host.Warning(), "escape through a Unix socket")
		} else {
			names = append(names, filepath.Join(t.TempDir(), "s"))
		}
		for _, name := range names {
			listener, err := net.Listen("unix", name)
			testkit.Must(t, err)
			answer(t, listener, secret)
			lacks(t, b.fails("helper dial unix "+name), secret)
		}
	})
}

func TestFallsBackWhenBubblewrapIsBlocked(t *testing.T) {
	openHost(t, Options{Mode: ModeLandlock})
	bin := t.TempDir()
	testkit.Must(t, os.Symlink(testkit.Need(t, "false"), filepath.Join(bin, "bwrap")))
	t.Setenv("PATH", bin+":/usr/bin:/bin")

	h := openHost(t, Options{})
	equal(t, h.Mode(), ModeLandlock)
	contains(t, h.Warning(), "weaker")
	contains(t, h.Warning(), "user namespaces")
	_, err := Open(t.Context(), Options{Mode: ModeBubblewrap, CacheDir: t.TempDir()})
	equal(t, errors.Is(err, ErrUnavailable), true)
}

func TestWarnings(t *testing.T) {
	equal(t, openHost(t, Options{Mode: ModeBubblewrap}).Warning(), "")
	contains(t, openHost(t, Options{Mode: ModeNone}).Warning(), "no sandbox")
	contains(t, landlockWarning(abiUnixSockets-1), "Unix socket")
	lacks(t, landlockWarning(abiUnixSockets), "Unix socket")
}

func TestBadOptions(t *testing.T) {
	hidden := t.TempDir()
	for want, opts := range map[string]Options{
		"sandbox.mode":      {Mode: "docker"},
		"sandbox.network":   {Network: "yes"},
		"negative":          {MemoryMB: -1},
		`"TOKEN=": list`:    {PassEnv: []string{"TOKEN=" + secret}},
		"no scheme or path": {Hosts: []string{"https://example.com/"}},
		"sandbox.hosts":     {Hosts: []string{"*"}},
		"write 5432":        {Ports: []string{"5432=db"}},
		"8080=localhost:80": {Ports: []string{"80"}},
		"twice":             {Ports: []string{"5432", "5432=db:1"}},
		"absolute path":     {ReadOnly: []string{"testdata"}},
		"existing":          {ReadOnly: []string{hidden + "/missing"}},
		"worker's state":    {ReadOnly: []string{hidden}, Hide: []string{hidden}},
	} {
		opts.CacheDir = filepath.Join(testkit.CacheDir(t), "sandbox")
		_, err := Open(t.Context(), opts)
		contains(t, fmt.Sprint(err), want)
		lacks(t, fmt.Sprint(err), secret)
	}
}
