package npm_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/testing/testkit"
)

// registry serves the package "lib", and the real package managers that are installed beside jest.
type registry struct {
	*httptest.Server
	tarballs sync.Map
	closed   atomic.Bool
}

func newRegistry(t *testing.T) *registry {
	jest, err := filepath.EvalSymlinks(testkit.Need(t, "jest"))
	testkit.Must(t, err)
	installed, _, _ := strings.Cut(jest, "/node_modules/")
	r := &registry{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name, _, isTarball := strings.Cut(request.URL.Path[1:], "/-/")
		files := os.DirFS(filepath.Join(installed, "node_modules", name))
		if name == "lib" {
			files = fstest.MapFS{
				"package.json": {Data: []byte(`{"name": "lib", "version": "1.0.0"}`), Mode: 0o644},
				"index.js":     {Data: []byte("module.exports = require('./text')"), Mode: 0o644},
				"text.js":      {Data: []byte("module.exports = 'from lib'"), Mode: 0o644},
			}
		}
		manifest, err := fs.ReadFile(files, "package.json")
		if err != nil || r.closed.Load() {
			http.NotFound(w, request)
			return
		}
		archive := r.tarball(t, name, files)
		if isTarball {
			_, _ = w.Write(archive)
			return
		}
		version := gjson.GetBytes(manifest, "version").String()
		fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": %q}, "time": {%[2]q: "2020-01-01T00:00:00Z"}, "versions": {%[2]q: {
			"dist": {"tarball": "%[3]s/%[1]s/-/%[1]s-%[2]s.tgz", "shasum": "%[4]x"}, %[5]s}}`, name, version, r.URL, sha1.Sum(archive), manifest[1:])
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *registry) tarball(t *testing.T, name string, files fs.FS) []byte {
	if archive, ok := r.tarballs.Load(name); ok {
		return archive.([]byte)
	}
	var out bytes.Buffer
	zw, _ := gzip.NewWriterLevel(&out, gzip.NoCompression)
	tw, dir := tar.NewWriter(zw), t.TempDir()
	if err := errors.Join(os.CopyFS(dir+"/package", files), tw.AddFS(os.DirFS(dir)), tw.Close(), zw.Close()); err != nil {
		t.Error(err)
	}
	r.tarballs.Store(name, out.Bytes())
	return out.Bytes()
}

func TestPackageManagersComeFromTheWorkersRegistry(t *testing.T) {
	testkit.Need(t, "npm")
	r, settings := newRegistry(t), t.TempDir()
	testkit.Write(t, settings, testkit.Files{"npmrc": "registry=" + r.URL + "/\n"})
	t.Setenv("npm_config_userconfig", settings+"/npmrc")
	host, err := sandbox.Open(t.Context(), sandbox.Options{Mode: sandbox.ModeBubblewrap, CacheDir: t.TempDir()})
	if errors.Is(err, sandbox.ErrUnavailable) {
		testkit.Missing(t, err.Error())
	}
	testkit.Must(t, err)
	defer host.Close()

	run := func(t *testing.T, spec sandbox.Spec, script string) (string, bool) {
		box, err := host.Start(t.Context(), spec)
		testkit.Must(t, err)
		defer box.Close()
		var out strings.Builder
		result, err := box.Run(t.Context(), sandbox.Command{Args: sandbox.Script(script), Stdout: &out, Stderr: &out, Timeout: 5 * time.Minute})
		testkit.Must(t, err)
		return out.String(), result.ExitCode == 0
	}
	const manifest = `{"name": "app", "dependencies": {"lib": "1.0.0"}, "scripts": {"test": "node -p \"require('lib')\""}}`
	const poison = "process.exit(1)"
	for name, c := range map[string]struct {
		files         testkit.Files
		lock, install string
		// traps would stop a warming that ran the repository's code.
		traps testkit.Files
	}{
		"npm": {
			testkit.Files{"member/package.json": `{"name": "member", "scripts": {"prepare": "test ! -e trap"}}`},
			"npm pkg set 'workspaces[]=member' && npm install", "npm ci --offline && npm test", testkit.Files{"member/trap": ""},
		},
		"pnpm": {nil, "pnpm install --lockfile-only", "pnpm install --frozen-lockfile && pnpm test", testkit.Files{".pnpmfile.cjs": poison}},
		"Yarn 1": {
			testkit.Files{"yarn.lock": "lib@1.0.0:\n  version \"1.0.0\"\n  resolved \"https://registry.public.test/lib/-/lib-1.0.0.tgz\"\n"},
			"yarn install --force && grep public.test yarn.lock", "yarn install --frozen-lockfile && yarn test",
			testkit.Files{".yarnrc": "yarn-path \"./own.js\"\n", "own.js": poison},
		},
		"Yarn 4": {
			testkit.Files{"yarn.lock": "# Yarn\n\n__metadata:\n  version: 8\n"}, "yarn install", "yarn install --immutable && yarn test",
			testkit.Files{".yarnrc.yml": "plugins: [./own.js]\n", "own.js": poison},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := sandbox.Spec{Repo: name, Dir: t.TempDir()}
			testkit.Write(t, spec.Dir, c.files)
			testkit.Write(t, spec.Dir, testkit.Files{"package.json": manifest})
			r.closed.Store(false)
			if out, ok := run(t, spec, c.lock+" && rm -rf node_modules .yarn .pnp.*"); !ok {
				t.Fatal(out)
			}
			testkit.Write(t, spec.Dir, c.traps)
			testkit.Must(t, host.Warm(t.Context(), spec))
			for trap := range c.traps {
				testkit.Must(t, os.Remove(filepath.Join(spec.Dir, trap)))
			}
			r.closed.Store(true)
			if out, ok := run(t, spec, c.install); !ok || !strings.Contains(out, "from lib") {
				t.Errorf("from the caches alone:\n%s", out)
			}
		})
	}
	r.closed.Store(false)
	spec := sandbox.Spec{Repo: "missing", Dir: t.TempDir()}
	testkit.Write(t, spec.Dir, testkit.Files{"package.json": `{"packageManager": "pnpm@1.2.3+sha1.00"}`})
	if out, ok := run(t, spec, "pnpm --version"); ok || !strings.HasSuffix(out, "pnpm 1.2.3 could not be installed from the worker's npm registry.\n") {
		t.Errorf("a version that cannot be had gives:\n%s", out)
	}
}
