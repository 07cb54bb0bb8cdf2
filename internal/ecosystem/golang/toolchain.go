package golang

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/golang/gocache"
)

// The folders of Go's in a box's own, and the first two under the same names in a repository's caches.
const (
	buildDir  = "go-build"
	moduleDir = "go-mod"
	// unusedCacheDir is GOCACHE, which the go command opens even when GOCACHEPROG serves in its place.
	unusedCacheDir = "go-cache"
)

// goSettings are the values of `go env` that a box shares with the worker, if the user changed them.
var goSettings = []string{
	"GOFLAGS", "GOTOOLCHAIN", "GOSUMDB", "GONOSUMDB", "GOPRIVATE", "GOINSECURE", "GOVCS", "GOEXPERIMENT", "GOFIPS140",
	"GOAMD64", "GOARM64", "CGO_ENABLED", "CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS", "CC", "CXX",
}

// goFacts are the other values of `go env` that the worker needs.
var goFacts = []string{"GOVERSION", "GOROOT", "GOCACHE", "GOMODCACHE", "GOPROXY", "GONOPROXY"}

// Toolchain is the worker's go command.
type Toolchain struct {
	*ecosystem.Machine
	goEnv map[string]string // goFacts and goSettings; nil without Go
}

// Find returns a *Toolchain.
func (Ecosystem) Find(ctx context.Context, m *ecosystem.Machine) (ecosystem.Toolchain, error) {
	m.Bins = append(m.Bins, "home/go/bin")
	t := &Toolchain{Machine: m}
	return t, t.askGo(ctx)
}

func (t *Toolchain) askGo(ctx context.Context) error {
	if _, err := exec.LookPath("go"); err != nil {
		return nil
	}
	var changed map[string]string
	// Asked for everything, the go command would start the C compiler.
	var asked errgroup.Group
	asked.Go(func() error {
		return ecosystem.AskJSON(ctx, &t.goEnv, slices.Concat([]string{"go", "env", "-json"}, goFacts, goSettings)...)
	})
	asked.Go(func() error {
		return ecosystem.AskJSON(ctx, &changed, append([]string{"go", "env", "-json", "-changed"}, goSettings...)...)
	})
	if err := asked.Wait(); err != nil {
		return err
	}
	// In each new home, the go command would start a process to sum up its counters.
	t.Files["home/.config/go/telemetry/mode"] = []byte("off")
	for _, name := range goSettings {
		t.Carry(name, changed[name])
	}
	t.Paths = append(t.Paths, t.goEnv["GOROOT"])
	// GOSUMDB is "NAME[+KEY] [URL]". Modules come through the gateway, but the
	// go command asks the checksum database itself if the proxy does not mirror it.
	if sumdb := strings.Fields(t.goEnv["GOSUMDB"]); len(sumdb) == 2 {
		clean := t.AddSource(sumdb[1])
		t.Env["GOSUMDB"] = sumdb[0] + " " + clean
	} else if len(sumdb) == 1 && sumdb[0] != "off" {
		name, _, _ := strings.Cut(sumdb[0], "+")
		t.AddSource("https://" + name)
	}
	return nil
}

// Enter implements ecosystem.Toolchain.
func (t *Toolchain) Enter(b ecosystem.Box) map[string]string {
	if t.goEnv != nil {
		gocache.Flatten(filepath.Join(b.Outside.Own, unusedCacheDir))
	}
	return map[string]string{
		"GOCACHE":     filepath.Join(b.Inside.Own, unusedCacheDir),
		"GOCACHEPROG": builds(b.Inside).Program(b.Inside.Self),
		"GOMODCACHE":  filepath.Join(b.Inside.Own, moduleDir),
	}
}

func builds(in ecosystem.Folders) gocache.Cache {
	return gocache.Cache{Top: filepath.Join(in.Own, buildDir), Lower: []string{in.Std, filepath.Join(in.Repo, buildDir)}}
}

// Share implements ecosystem.Toolchain.
func (t *Toolchain) Share(warmed, path string, isDir bool) ecosystem.Sharing {
	in := func(dir string) bool { return strings.HasPrefix(path+"/", moduleDir+dir+"/") }
	download := in("/cache/download")
	switch {
	case !in(""), !download && in("/cache") && path != moduleDir+"/cache":
	case isDir && (download || !strings.Contains(filepath.Base(path), "@")):
		return ecosystem.Descend
	case isDir && (warmed == "" || !halfExtracted(warmed, path)):
		return ecosystem.Link // one version of one module
	case in("/cache/download/sumdb"):
		return ecosystem.Clone
	case download && slices.Contains([]string{".mod", ".info", ".zip", ".ziphash"}, filepath.Ext(path)):
		return ecosystem.Link
	}
	return ecosystem.Unshared
}

// halfExtracted looks for the go command's own mark of an unfinished module.
func halfExtracted(root, path string) bool {
	module, version, _ := strings.Cut(strings.TrimPrefix(path, moduleDir), "@")
	_, err := os.Lstat(filepath.Join(root, moduleDir, "cache/download", module, "@v", version+".partial"))
	return err == nil
}
