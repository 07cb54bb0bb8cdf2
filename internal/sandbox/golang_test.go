package sandbox

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang"
	"example.com/mm/internal/testing/testkit"
)

// moduleFiles lays out a module proxy with version v1.0.0 of each example.com/NAME.
func moduleFiles(t testing.TB, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		path := "example.com/" + name
		goMod := "module " + path + "\n\ngo 1.24\n"
		var archive bytes.Buffer
		zw := zip.NewWriter(&archive)
		for file, content := range (testkit.Files{
			"go.mod": goMod, "name.txt": name,
			"lib.go": "package " + name + "\n\nimport _ \"embed\"\n\n//go:embed name.txt\nvar Name string\n",
		}) {
			w, err := zw.Create(path + "@v1.0.0/" + file)
			testkit.Must(t, err)
			fmt.Fprint(w, content)
		}
		testkit.Must(t, zw.Close())
		testkit.Write(t, filepath.Join(dir, path, "@v"), testkit.Files{
			"list": "v1.0.0\n", "v1.0.0.info": `{"Version":"v1.0.0"}`, "v1.0.0.mod": goMod, "v1.0.0.zip": archive.String(),
		})
	}
	return dir
}

func moduleServer(t *testing.T, names ...string) (addr string, requests *atomic.Int64) {
	testkit.Need(t, "go")
	files, requests := http.FileServer(http.Dir(moduleFiles(t, names...))), new(atomic.Int64)
	return webServer(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if _, password, _ := r.BasicAuth(); password != secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}), requests
}

// goProject has no go.sum yet.
var goProject = testkit.Files{
	"go.mod": "module example.com/app\n\ngo 1.24\n\nrequire example.com/lib v1.0.0\n",
	"app.go": "package app\n\nimport \"example.com/lib\"\n\nfunc Name() string { return lib.Name }\n",
	"app_test.go": `package app

import "testing"

func TestName(t *testing.T) {
	if Name() != "lib" {
		t.Fatal(Name())
	}
}
`,
}

// tidySpec returns the project with its go.sum, made in a box that is thrown away.
func tidySpec(t *testing.T, h *Host) Spec {
	spec := newSpec(t, h, goProject)
	b := startBox(t, h, spec)
	b.ok("go mod tidy")
	testkit.Must(t, b.Close())
	return spec
}

// compiled turns the output of -x into the list of packages that were compiled.
const compiled = ` 2>&1 | { grep -o '/compile .* -p [^ ]*' || true; } | awk '{ print $NF }' | sort -u | xargs`

func TestWarmGo(t *testing.T) {
	inModes(t, allModes, func(t *testing.T, mode string) {
		addr, requests := moduleServer(t, "lib", "extra")
		t.Setenv("GOPROXY", "http://worker:"+secret+"@"+addr)
		spec := tidySpec(t, openHost(t, Options{Mode: mode}))
		h := openHost(t, Options{Mode: mode, Network: NetworkOff})
		cold := startBox(t, h, spec)
		cold.fails("go list -deps") // nothing was kept of the box that tidied
		testkit.Must(t, cold.Close())

		testkit.Must(t, h.Warm(t.Context(), spec))
		requests.Store(0)
		agent, gate := startBox(t, h, spec), startBox(t, h, spec)
		for _, b := range []testBox{agent, gate} {
			built := " " + b.ok("go test -x ./..."+compiled) + " "
			// Under bubblewrap the path is the warming's, so even the link is spared.
			equal(t, strings.Contains(built, " main "), mode != ModeBubblewrap)
			for _, cached := range []string{" example.com/lib ", " testing ", " runtime "} {
				lacks(t, built, cached)
			}
		}
		contains(t, agent.ok("go test ./..."), "(cached)")
		equal(t, requests.Load(), 0)
		lacks(t, agent.ok("env; go env"), secret)

		// What the agent does to its caches stays with it.
		const lib = `"$GOMODCACHE/example.com/lib@v1.0.0"`
		if mode != ModeNone {
			agent.fails("chmod -R u+w " + lib + "/; echo bent >" + lib + "/name.txt")
		}
		agent.ok("cp -rL " + lib + " ~/bent && chmod -R u+w ~/bent && echo bent >~/bent/name.txt && rm " + lib + " && mv ~/bent " + lib)
		contains(t, agent.fails("go test ./..."), "bent")
		_, out := agent.with(Command{Setup: true}, "go get example.com/extra")
		contains(t, out, "added example.com/extra")
		testkit.Must(t, agent.Close())
		for _, b := range []testBox{gate, startBox(t, h, spec)} {
			b.ok("go test -count=1 ./...")
			b.fails("ls $GOMODCACHE/example.com/extra*")
		}
	})
}

func TestKeptTestBinariesRunAndFollowTheCode(t *testing.T) {
	testkit.Need(t, "go")
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, testkit.Files{
		"go.mod": "module example.com/kept\n\ngo 1.24\n", "word.txt": "good", "lib/lib.go": "package lib\n\nconst Word = \"good\"\n",
		"word_test.go": `package kept

import ("os"; "testing"; "example.com/kept/lib")

func TestWord(t *testing.T) {
	if word, _ := os.ReadFile("word.txt"); string(word) != lib.Word {
		t.Fatalf("%s is not %s", word, lib.Word)
	}
}
`,
	})
	testkit.Must(t, h.Warm(t.Context(), spec))
	const test = "go test -x -count=1 . 2>&1"
	agent := startBox(t, h, spec)
	lacks(t, agent.ok(test), "/link ")
	agent.ok("find /mm/box/go-build -name '*.test' | xargs -rn1 cp /bin/true")
	agent.fails("find /mm/repo -name '*.test' | xargs -rn1 cp /bin/true")

	gate := startBox(t, h, spec)
	ran := gate.fails("printf bad >word.txt; " + test)
	contains(t, ran, "bad is not good")
	lacks(t, ran, "/link ")
	contains(t, gate.fails("sed -i s/good/other/ lib/lib.go; "+test), "bad is not other")
}

func TestKeptProgramsAreNotLinkedAgainUntilTheyChange(t *testing.T) {
	testkit.Need(t, "go")
	h := openHost(t, Options{Mode: ModeBubblewrap})
	const program = "package main\n\nfunc main() { println(\"old\") }\n"
	// The module is one that its workspace leaves out.
	spec := newSpec(t, h, testkit.Files{
		"go.work": "go 1.24\n", "go.mod": "module example.com/kept\n\ngo 1.24\n", "one/main.go": program, "two/main.go": program,
	})
	testkit.Must(t, h.Warm(t.Context(), spec))
	const build = "GOWORK=off go build -x -o /dev/null ./... 2>&1"
	agent := startBox(t, h, spec)
	lacks(t, agent.ok(build), "/link ")
	agent.ok("find /mm/box/go-build -name '*.test' | xargs -rn1 cp /bin/true")

	gate := startBox(t, h, spec)
	contains(t, gate.ok("GOWORK=off go build -o /tmp/one ./one && /tmp/one 2>&1"), "old")
	contains(t, gate.fails("sed -i s/main\\(/other\\(/ two/main.go; "+build), "main is undeclared")
}

func TestNoTestBinaryIsKeptThatLinksC(t *testing.T) {
	for _, program := range []string{"go", "cc", "ar"} {
		testkit.Need(t, program)
	}
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, testkit.Files{
		"go.mod":    "module example.com/c\n\ngo 1.24\n",
		"c.go":      "package c\n\n// #cgo LDFLAGS: -L${SRCDIR}/lib -lone\n// int one(void);\nimport \"C\"\n\nvar One = int(C.one())\n",
		"c_test.go": "package c\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One != 1 {\n\t\tt.Fatal(\"got\", One)\n\t}\n}\n",
	})
	const library = "mkdir -p lib && echo 'int one(void) { return %d; }' | cc -xc -c -o /tmp/one.o - && ar rcs lib/libone.a /tmp/one.o"
	b := startBox(t, h, spec)
	b.ok(fmt.Sprintf(library, 1))
	testkit.Must(t, h.Warm(t.Context(), spec))
	b.ok(fmt.Sprintf(library, 2))
	contains(t, b.fails("go test -count=1 ."), "got 2")
}

// Modules are lent as links, which some commands do not follow. These are the documented ways round.
func TestLentModulesCanBeSearchedAndVerified(t *testing.T) {
	addr, _ := moduleServer(t, "lib")
	t.Setenv("GOPROXY", "http://worker:"+secret+"@"+addr)
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := tidySpec(t, h)
	testkit.Must(t, h.Warm(t.Context(), spec))
	b := startBox(t, h, spec)
	contains(t, b.ok(`grep -R 'var Name' "$GOMODCACHE"`), "lib.go")
	contains(t, b.ok(`find -L "$GOMODCACHE" -name '*.go'`), "lib.go")
	b.fails("go mod verify")
	contains(t, b.ok("go clean -modcache && go mod download && go mod verify"), "all modules verified")
}

func TestWarmRunsNothingAndChangesNothing(t *testing.T) {
	addr, _ := moduleServer(t, "lib")
	t.Setenv("GOPROXY", "http://worker:"+secret+"@"+addr)
	// With no sandbox, any code that ran could leave its mark.
	h := openHost(t, Options{Mode: ModeNone})
	mark := filepath.Join(t.TempDir(), "mark")
	spec := newSpec(t, h, testkit.Files{
		"go.work":      "go 1.24\n\nuse (\n\t./a\n\t./b\n)\n",
		"a/go.mod":     goProject["go.mod"],
		"a/app.go":     goProject["app.go"],
		"b/go.mod":     "module example.com/b\n\ngo 1.24\n",
		"b/b_test.go":  fmt.Sprintf("package b\n\nimport \"os\"\n\nfunc init() { os.Mkdir(%q, 0o700) }\n", mark),
		"b/bad/bad.go": "package bad\n\nnot Go",
	})
	testkit.Must(t, os.Symlink("nowhere", filepath.Join(spec.Dir, "link")))
	spec.Env = map[string]string{"GOFLAGS": "'-toolexec=touch " + mark + "'"}
	testkit.Must(t, h.Warm(t.Context(), spec))
	_, err := os.Stat(mark)
	equal(t, errors.Is(err, os.ErrNotExist), true)
	sums, _ := filepath.Glob(spec.Dir + "/*.sum")
	equal(t, len(sums), 0)
	_, err = os.Stat(filepath.Join(h.repoDir(spec.Repo), "shared", "go-mod", "example.com/lib@v1.0.0/lib.go"))
	testkit.Must(t, err)

	// A closed host can start no box, so this returns nil only by skipping.
	testkit.Must(t, h.Close())
	testkit.Must(t, h.Warm(t.Context(), spec))
	testkit.Write(t, spec.Dir, testkit.Files{"b/go.mod": "module example.com/b\n\ngo 1.23\n"})
	equal(t, errors.Is(h.Warm(t.Context(), spec), errClosed), true)
}

func TestWarmTriesAgainAfterAFailedDownload(t *testing.T) {
	testkit.Need(t, "go")
	files := moduleFiles(t, "lib")
	testkit.Must(t, os.Rename(files, files+".away"))
	t.Setenv("GOPROXY", "file://"+files)
	h := openHost(t, Options{Mode: ModeBubblewrap, Network: NetworkOff})
	spec := newSpec(t, h, goProject)
	testkit.Must(t, h.Warm(t.Context(), spec))
	testkit.Must(t, os.Rename(files+".away", files))
	errs := make(chan error)
	for range 3 {
		go func() { errs <- h.Warm(t.Context(), spec) }()
	}
	testkit.Must(t, errors.Join(<-errs, <-errs, <-errs))
	startBox(t, h, spec).ok("go build -mod=mod ./...")
}

func TestADownloadThatKeepsFailingHasNothingCompiledAgain(t *testing.T) {
	testkit.Need(t, "go")
	t.Setenv("GOPROXY", "file://"+t.TempDir())
	h := openHost(t, Options{Mode: ModeBubblewrap, Network: NetworkOff})
	spec := newSpec(t, h, testkit.Files{"go.mod": "module a\n\ngo 1.24\n", "a.go": "package a\n", "b/b.go": "package b\n", "broken/go.mod": goProject["go.mod"]})
	built := filepath.Join(h.sharedDir(spec.Repo), "go-build")
	testkit.Must(t, h.Warm(t.Context(), spec))
	testkit.Must(t, os.Rename(built, built+".away"))
	testkit.Must(t, h.Warm(t.Context(), spec))
	_, err := os.Stat(built)
	equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestOfManyModulesOnlyThoseAskedForAreCompiled(t *testing.T) {
	testkit.Need(t, "go")
	h := openHost(t, Options{Mode: ModeBubblewrap})
	files := testkit.Files{}
	for _, dir := range []string{".", "a", "b", "c", "d"} {
		files[dir+"/go.mod"] = "module m.test/x" + strings.Trim(dir, ".") + "\n\ngo 1.24\n"
		files[dir+"/m_test.go"] = "package m\n\nimport \"testing\"\n\nfunc TestM(*testing.T) {}\n"
	}
	spec := newSpec(t, h, files)
	spec.Tree = "base"
	links := func(dir string) bool {
		return strings.Contains(startBox(t, h, spec).ok("cd "+dir+" && go test -x -count=1 . 2>&1"), "/link ")
	}
	testkit.Must(t, h.Warm(t.Context(), spec))
	equal(t, [2]bool{h.Compiled(spec, []string{"."}), h.Compiled(spec, []string{".", "a"})}, [2]bool{true, false})
	testkit.Must(t, h.Compile(t.Context(), spec, []string{".", "a"}))
	equal(t, h.Compiled(spec, []string{"a"}), true)
	equal(t, [3]bool{links("."), links("a"), links("b")}, [3]bool{false, false, true})
}

func TestGoProxyList(t *testing.T) {
	empty, _ := moduleServer(t)
	storage, _ := moduleServer(t, "lib")
	broken := webServer(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) })
	redirecting := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://worker:"+secret+"@"+storage+r.URL.Path, http.StatusFound)
	})
	const list = "go list -m -versions example.com/lib"
	t.Setenv("GOPROXY", "http://worker:"+secret+"@"+empty+", http://"+broken+"|http://"+redirecting+",direct")
	equal(t, emptyBox(t, Options{Mode: ModeBubblewrap}).ok(list), "example.com/lib v1.0.0")
	t.Setenv("GOPROXY", "http://"+broken+",http://"+redirecting)
	contains(t, emptyBox(t, Options{Mode: ModeBubblewrap}).fails(list), "500")
}

func TestGoProxyWithNetrc(t *testing.T) {
	testkit.Need(t, "go")
	files := http.FileServer(http.Dir(moduleFiles(t, "lib")))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{
		"netrc":  "machine " + server.Listener.Addr().String() + " login worker password " + secret + "\n",
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	})
	t.Setenv("NETRC", dir+"/netrc")
	t.Setenv("SSL_CERT_FILE", dir+"/ca.pem")
	t.Setenv("GOPROXY", server.URL)
	h := openHost(t, Options{Mode: ModeBubblewrap, CacheDir: t.TempDir()})
	h.network.open.transport = server.Client().Transport.(*http.Transport) // this process reads its roots only once
	contains(t, startBox(t, h, newSpec(t, h, goProject)).ok("go mod tidy && cat go.sum"), "example.com/lib v1.0.0 h1:")
}

func TestPrivateModules(t *testing.T) {
	public, publicRequests := moduleServer(t)
	t.Setenv("GOPROXY", "http://worker:"+secret+"@"+public)
	t.Setenv("GOPRIVATE", "git.test")
	const path = "git.test/acme/lib.git"
	repo := testkit.Repo(t, testkit.Files{"go.mod": "module " + path + "\n", "sub/sub.go": "package sub\n\nconst Name = 1\n"})
	testkit.Git(t, repo, "tag", "v1.2.0")
	backend := &cgi.Handler{
		Path: testkit.Need(t, "git"), Args: []string{"http-backend"}, Root: "/acme/lib",
		Env: []string{"GIT_PROJECT_ROOT=" + repo, "GIT_HTTP_EXPORT_ALL=1"},
	}
	forge := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "token "+secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	h := openHost(t, Options{Mode: ModeBubblewrap, CacheDir: t.TempDir(), PrivateModule: func(_ context.Context, module string) ([]string, error) {
		if module != path {
			return nil, errors.New("it is not on the list")
		}
		return []string{
			"GIT_ALLOW_PROTOCOL=https:http", "GIT_CONFIG_COUNT=2",
			"GIT_CONFIG_KEY_0=url.http://" + forge + "/.insteadOf", "GIT_CONFIG_VALUE_0=https://git.test/",
			"GIT_CONFIG_KEY_1=http.extraHeader", "GIT_CONFIG_VALUE_1=Authorization: token " + secret,
		}, nil
	}})
	b := startBox(t, h, newSpec(t, h, testkit.Files{"go.mod": "module app\n\ngo 1.24\n", "app.go": "package app\n\nimport _ \"" + path + "/sub\"\n"}))
	equal(t, b.ok("go list -m -versions "+path), path+" v1.2.0")
	contains(t, b.ok("go mod tidy && go build ./... && cat go.mod"), path+" v1.2.0")
	contains(t, b.ok("go list -m "+path+"@main"), "v1.2.0")
	contains(t, b.fails("go get "+path+"@v9.9.9+incompatible"), "v9.9.9")
	contains(t, b.fails("go get git.test/acme/other.git@v1.0.0"), "it is not on the list")
	contains(t, b.fails("go get git.test/acme/other.git"), "it is not on the list")
	lacks(t, b.ok("env; go env; grep -ra token $HOME $GOMODCACHE . || true"), secret)
	equal(t, publicRequests.Load(), 0) // not even the name gets out
}

func TestStdIsSeededFromTheUsersCache(t *testing.T) {
	testkit.Need(t, "go")
	goOf := func(h *Host) *golang.Toolchain { return ecosystem.Those[*golang.Toolchain](h.tools.all)[0] }
	// The shared cache has the layout of the go command's own, so it can stand for the user's.
	warm := openHost(t, Options{Mode: ModeBubblewrap})
	testkit.Must(t, goOf(warm).BuildStd(t.Context(), nil, nil))
	foreign := fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))
	entry := foreign[:2] + "/" + foreign
	testkit.Write(t, warm.stdDir(), testkit.Files{entry + "-a": fmt.Sprintf("v1 %s %[1]s %d 1\n", foreign, len(secret)), entry + "-d": secret})

	t.Setenv("GOCACHE", warm.stdDir())
	h := openHost(t, Options{Mode: ModeBubblewrap, CacheDir: t.TempDir()})
	testkit.Must(t, goOf(h).BuildStd(t.Context(), []string{"../x", "a\"b", "internal/abi", "cmd/go", "nosuch"}, nil))
	equal(t, startBox(t, h, newSpec(t, h, nil)).ok("go build -x testing"+compiled), "")
	copied, _ := filepath.Glob(filepath.Join(h.stdDir(), entry+"-*"))
	equal(t, len(copied), 0)
	built, _ := filepath.Glob(h.stdDir() + "/built/*/*")
	equal(t, len(built), 1)
}

func TestOldCachesGo(t *testing.T) {
	cache := t.TempDir()
	h := openHost(t, Options{Mode: ModeNone, CacheDir: cache})
	old := time.Now().Add(-40 * 24 * time.Hour)
	for _, repo := range []string{"idle", "busy"} {
		testkit.Write(t, h.sharedDir(repo), testkit.Files{"builds/old-a": "", "builds/new-a": ""})
		testkit.Must(t, os.Chtimes(h.sharedDir(repo)+"/builds/old-a", old, old))
		testkit.Must(t, os.Chtimes(h.sharedDir(repo), old, old))
	}
	startBox(t, h, Spec{Repo: "busy", Dir: t.TempDir()})
	golang.TrimBuilds(h.sharedDir("busy") + "/builds")
	openHost(t, Options{Mode: ModeNone, CacheDir: cache})
	left, _ := filepath.Glob(cache + "/repos/*/shared/builds/*")
	equal(t, strings.Join(left, " "), h.sharedDir("busy")+"/builds/new-a")
}

// The caches outlive the commit that they were warmed on, and Go's key for a package covers only its own folder.
func TestNoBuildIsKeptThatCouldIncludeAnotherFoldersFile(t *testing.T) {
	testkit.Need(t, "go")
	for name, source := range map[string]testkit.Files{
		"cgo":      {"one.go": "package one\n\n// #include \"include/one.tbl\"\nimport \"C\"\n\nvar One = int64(C.ONE)\n"},
		"assembly": {"one.go": "package one\n\nvar One int64\n", "one.s": "#include \"include/one.tbl\"\nDATA ·One(SB)/8, $ONE\nGLOBL ·One(SB), 16, $8\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "cgo" {
				testkit.Need(t, "cc")
			}
			h := openHost(t, Options{Mode: ModeBubblewrap})
			spec := newSpec(t, h, testkit.Files{
				"go.mod": "module example.com/one\n\ngo 1.24\n", "include/one.tbl": "#define ONE 1\n",
				"one_test.go": "package one\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One != 1 {\n\t\tt.Fatal(\"got\", One)\n\t}\n}\n",
			})
			testkit.Write(t, spec.Dir, source)
			testkit.Must(t, h.Warm(t.Context(), spec))
			testkit.Write(t, spec.Dir, testkit.Files{"include/one.tbl": "#define ONE 2\n"})
			testkit.Must(t, h.Warm(t.Context(), spec))
			contains(t, startBox(t, h, spec).fails("go test -count=1 ."), "got 2")
		})
	}
}

func TestWarmServesGoBuildAndFollowsTheTree(t *testing.T) {
	testkit.Need(t, "go")
	h := openHost(t, Options{Mode: ModeBubblewrap})
	spec := newSpec(t, h, testkit.Files{"README": "no code yet"})
	spec.Tree = "first"
	testkit.Must(t, h.Warm(t.Context(), spec))
	testkit.Write(t, spec.Dir, testkit.Files{
		"go.mod": "module example.com/leaves\n\ngo 1.24\n", "b/b.go": "package b\n",
		"a/a.go": "package a\n", "a/a_test.go": "package a\n\nimport \"testing\"\n\nfunc TestA(*testing.T) {}\n",
	})
	spec.Tree = "second"
	testkit.Must(t, h.Warm(t.Context(), spec))
	equal(t, startBox(t, h, spec).ok("echo 'var X int' >>b/b.go; go build -x ./..."+compiled), "example.com/leaves/b")
}
