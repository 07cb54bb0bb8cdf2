package sandbox

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang"
	"example.com/mm/internal/sandbox/egress"
	"example.com/mm/internal/testing/testkit"
)

func TestHostRulesMatchWholeLabels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		label := rapid.StringMatching(`[a-z][a-z0-9-]{0,8}`)
		domain, extra := label.Draw(t, "name")+".test", label.Draw(t, "extra")
		rules, err := parseHosts([]string{" " + strings.ToUpper(domain) + ". ", "*." + domain})
		if err != nil {
			t.Fatal(err)
		}
		for host, want := range map[string][2]bool{
			domain: {true, false}, extra + "." + domain: {false, true}, extra + domain: {}, domain + "." + extra + "x": {},
		} {
			to := egress.Address{Host: host, Port: 443}
			if got := [2]bool{rules[1].Matches(to), rules[3].Matches(to)}; got != want {
				t.Fatalf("%s: got %v, want %v", host, got, want)
			}
		}
	})
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"a.test", "A.test.:443", "[::1]:80", "::1", "[fe80::1%eth0]:1", "a:0", "a:65536", "u@a", "a\n", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, ok := egress.ParseAddress(text)
		if !ok {
			return
		}
		a.Port = max(a.Port, 1)
		if again, ok := egress.ParseAddress(a.String()); !ok || again != a || strings.ContainsAny(a.Host, " \r\n/@%") {
			t.Fatalf("%q gave %v, then %v", text, a, again)
		}
	})
}

func TestHalfExtractedModulesAreNotKept(t *testing.T) {
	private, shared := t.TempDir(), t.TempDir()
	testkit.Write(t, private, testkit.Files{
		"go-mod/a.test/whole@v1.0.0/a.go": "", "go-mod/a.test/half@v1.0.0/a.go": "",
		"go-mod/cache/download/a.test/half/@v/v1.0.0.partial": "", "go-mod/cache/download/a.test/half/@v/v1.0.0.zip1.tmp": "",
		"go-mod/cache/vcs/x/config": "", "cargo/config.toml": "", "home/file": "",
	})
	testkit.Must(t, os.Symlink(t.TempDir(), private+"/go-mod/a.test/link@v1.0.0"))
	testkit.Must(t, toolchains{all: []ecosystem.Toolchain{new(golang.Toolchain)}}.keepDownloads(private, shared))
	var kept []string
	testkit.Must(t, fs.WalkDir(os.DirFS(shared), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			kept = append(kept, path)
		}
		return err
	}))
	equal(t, strings.Join(kept, " "), "go-mod/a.test/whole@v1.0.0/a.go")
}
