package doctor

import (
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"example.com/mm/queue"
)

func expect(t *testing.T, f Finding, status Status, words string) {
	t.Helper()
	if f.Status != status || !strings.Contains(f.Detail+" "+f.Mend, words) || (f.Mend == "") != (status == OK) {
		t.Errorf("got %+v, want %s with %q", f, status, words)
	}
}

func TestTheMendForBubblewrapFitsTheMachine(t *testing.T) {
	with := func(pairs ...string) machine {
		root := fstest.MapFS{}
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			root[name] = &fstest.MapFile{Data: []byte(value + "\n")}
		}
		return machine{"linux", root, true}
	}
	const appArmor = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
	for want, m := range map[string]machine{
		"on Linux":                    {os: "darwin", root: fstest.MapFS{}},
		"apt install bubblewrap":      {os: "linux", root: fstest.MapFS{}},
		"deploy/apparmor/bwrap":       with(appArmor + "=1"),
		"This container":              with(appArmor+"=1", ".dockerenv"),
		"unprivileged_userns_clone=1": with("proc/sys/kernel/unprivileged_userns_clone=0"),
		"max_user_namespaces=":        with("proc/sys/user/max_user_namespaces=0"),
		"seccomp":                     with(appArmor + "=0"),
	} {
		if got := m.bubblewrapFix(); !strings.Contains(got, want) {
			t.Errorf("%q is missing from: %s", want, got)
		}
	}
}

func TestRoom(t *testing.T) {
	const gb = 1 << 30
	expect(t, judgeRoom("/c", 0, gb, 20*gb), Broken, "only 0 MB free")
	expect(t, judgeRoom("/c", gb, gb, 20*gb), Note, "larger disk")
	expect(t, judgeRoom("/c", 11*gb, gb, 20*gb), Note, "cacheMB: 9216")
	expect(t, judgeRoom("/c", 11*gb, gb, 9216<<20), OK, "11.0 GB free")
	expect(t, judgeRoom("/c", 5*gb, 19*gb, 20*gb), OK, "holds 19.0 GB")
}

func TestClusters(t *testing.T) {
	expect(t, judgeQueue("at a", queue.Health{Clustered: true, Replicas: 3})[0], OK, "3 replicas")
	expect(t, judgeQueue("at a", queue.Health{Clustered: true, Replicas: 1})[0], Note, "--replicas 3")
	expect(t, judgeQueue("at a", queue.Health{Clustered: true, Replicas: 3, Lagging: []string{"n2"}})[1], Note, "behind: n2")
}

func TestNoPartOfAPasswordIsTakenForAHost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[0-9a-c/?#@:% ]{0,8}`).Draw(t, "password")
		scheme := rapid.SampledFrom([]string{"", "nats://", " tls://"}).Draw(t, "scheme")
		hosts, ok := natsHosts(scheme + "sam:" + password + "@queue:4222, other,")
		if ok && hosts != "queue:4222, other" || !ok && !strings.ContainsAny(password, "/?#% ") {
			t.Errorf("got %q, %v", hosts, ok)
		}
	})
}

func FuzzNATSHosts(f *testing.F) {
	for _, seed := range []string{"", ",", "queue", "nats://sam:12/34@queue", "tls://token@[::1]:4222,ws://b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, urls string) {
		if hosts, ok := natsHosts(urls); ok == (hosts == "") || strings.Contains(hosts, "@") {
			t.Errorf("got %q, %v", hosts, ok)
		}
	})
}
