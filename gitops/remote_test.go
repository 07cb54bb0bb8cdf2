package gitops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParseRemote(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]Remote{
		"acme/api":                            {URL: "https://github.com/acme/api.git", Host: "github.com", Path: "acme/api"},
		" acme/api.git\r\n":                   {URL: "https://github.com/acme/api.git", Host: "github.com", Path: "acme/api"},
		"HTTPS://Git.Test:443/Acme/api.git/":  {URL: "https://Git.Test:443/Acme/api.git/", Host: "git.test", Path: "Acme/api"},
		"http://pat@127.0.0.1:3000/a/b/c":     {URL: "http://pat@127.0.0.1:3000/a/b/c", Host: "127.0.0.1:3000", Path: "a/b/c"},
		"git@git.test:acme/api.git":           {URL: "git@git.test:acme/api.git", Host: "git.test", Path: "acme/api"},
		"work:api":                            {URL: "work:api", Host: "work", Path: "api"},
		"ssh://git@git.test:2222/acme/api":    {URL: "ssh://git@git.test:2222/acme/api", Host: "git.test:2222", Path: "acme/api"},
		"ssh://[::1]/srv/api":                 {URL: "ssh://[::1]/srv/api", Host: "[::1]", Path: "srv/api"},
		"file:///on%20the/worker/../disk.git": {URL: "/on the/disk.git", Path: "/on the/disk.git", Local: true},
	} {
		got, err := ParseRemote(address, "https://github.com")
		must(t, err)
		equal(t, got, want)
	}
	got, err := ParseRemote("acme/api", "https://ghe.test/")
	must(t, err)
	equal(t, got.Key(), "ghe.test/acme/api")
	got, err = ParseRemote("acme/api", "")
	must(t, err)
	equal(t, got.Local, true)

	for address, words := range map[string]string{
		"":                                  "no repository given",
		"https://pat:hunter2@git.test/a/b":  "password",
		"https://ghp_hunter2@git.test/a/b":  "token",
		"pat:hunter2@git.test:a/b":          "password",
		"https://pat:hunter2@git.test:x/a":  "malformed",
		"https://git.test/a/b?key=hunter2":  "would clone",
		"ext::sh -c id":                     "command",
		"--upload-pack=id":                  "option",
		"ssh://-oProxyCommand=id/a":         "valid host",
		"git://git.test/a":                  "not supported",
		"https://git.test/acme/../other/x":  "not a repository's path",
		"https://git.test/acme/%2e%2e/x":    "not a repository's path",
		"https://git.test":                  "not a repository's path",
		"https://git.test/a\nhost=b.test/a": "control character",
	} {
		_, err := ParseRemote(address, "")
		failsWith(t, err, nil, words)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q repeats the secret", err)
		}
	}
}

func TestAPathWinsOverOwnerAndName(t *testing.T) {
	dir := tempDir(t)
	must(t, os.MkdirAll(filepath.Join(dir, "acme/api"), 0o755))
	t.Chdir(dir)
	equal(t, remoteAt(t, "acme/api").Key(), filepath.Join(dir, "acme/api"))
}

func TestBranchNamesAreJudgedAsGitDoes(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"a", "a", "b", "é", "/", "/", ".", "-", "@", "{", ".lock", "HEAD", "$", " ", "~", "*", "\\", "\x7f"})
	rapid.Check(t, func(rt *rapid.T) {
		name := strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(rt, "pieces"), "")
		legal := exec.Command("git", "check-ref-format", heads+name).Run() == nil && name != "HEAD" && name != "@" && name[0] != '-'
		if err := CheckBranchName(name); (err == nil) != legal {
			rt.Fatalf("%q: legal for git: %v; we say %v", name, legal, err)
		}
	})
}

func TestJoinAddress(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"https://git.test/acme/api.git", "../lib.git", "https://git.test/acme/lib.git"},
		{"https://git.test/acme/api/", "./lib", "https://git.test/acme/api/lib"},
		{"https://git.test/acme/api", "../../../../other.test/x", "https://git.test/other.test/x"},
		{"git@git.test:acme/api", "../../x/y", "git@git.test:x/y"},
		{"/srv/api", "../lib", "/srv/lib"},
	} {
		equal(t, joinAddress(c[0], c[1]), c[2])
	}
}

func FuzzParseRemote(f *testing.F) {
	for _, seed := range []string{"a/b", "https://h.test:1/a.git", "u@h.test:a", "ssh://[::1]/a", "file://localhost/x", "FILE:///%41", "file:a://b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		remote, err := ParseRemote(address, "https://git.test")
		if err != nil || remote.Local {
			return
		}
		if strings.HasPrefix(remote.URL, "-") || strings.Contains(remote.Host, "/") || strings.Contains("/"+remote.Path+"/", "/../") {
			t.Fatalf("%q gave %+v", address, remote)
		}
		again, err := ParseRemote(remote.URL, "")
		must(t, err)
		equal(t, again, remote)
	})
}
