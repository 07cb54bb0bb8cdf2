package golang

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/module"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

const privateModulesDir = "private-modules"

// moduleProxy answers a box's go command. Fetching outside keeps credentials out
// of the box, and lets a source redirect to a storage host that the box may not reach.
type moduleProxy struct {
	upstreams []upstream
	private   string // patterns of modules that need the worker's leave
	allow     func(ctx context.Context, modulePath string) ([]string, error)
	transport http.RoundTripper
	cacheDir  string
	turns     chan struct{} // bounds the go commands that one box can start
}

// upstream is one entry of the worker's GOPROXY.
type upstream struct {
	url *url.URL
	// lenient means that any failure, not only "not found", leads to the next entry.
	lenient bool
}

// Serve implements ecosystem.Proxy.
func (t *Toolchain) Serve(g ecosystem.Gateway) (ecosystem.Handler, map[string]string) {
	upstreams, direct := parseGoProxy(t.goEnv["GOPROXY"])
	m := &moduleProxy{
		private: t.goEnv["GOPRIVATE"] + "," + t.goEnv["GONOPROXY"], allow: g.Private,
		transport: g.Transport, cacheDir: filepath.Join(t.CacheDir, privateModulesDir),
		upstreams: upstreams, turns: make(chan struct{}, 4),
	}
	// Private modules too come from the gateway, which has the credentials.
	env := map[string]string{"GOPROXY": g.URL, "GONOPROXY": "none"}
	// Falling back to a host that will be refused would only hide the first error.
	if direct && (g.Open || len(upstreams) == 0) {
		env["GOPROXY"] += ",direct"
	}
	return m.serve, env
}

var goProxyEntry = lazy.Regexp(`([^,|]+)(\|?)`)

func parseGoProxy(list string) (upstreams []upstream, direct bool) {
	for _, match := range goProxyEntry().FindAllStringSubmatch(list, -1) {
		entry := strings.TrimSpace(match[1])
		if entry == "off" || entry == "direct" {
			return upstreams, entry == "direct"
		}
		if !strings.Contains(entry, ":/") {
			entry = "https://" + entry
		}
		if u, err := url.Parse(entry); err == nil && (u.Host != "" || u.Scheme == "file") {
			upstreams = append(upstreams, upstream{u, match[2] != ""})
		}
	}
	return upstreams, false
}

// moduleRequest is a path of the module proxy protocol.
type moduleRequest struct {
	module  string
	version string // or a query such as a branch; "" for a list
	kind    string // "list", ".info", ".mod" or ".zip"
}

func parseModuleRequest(urlPath string) (req moduleRequest, err error) {
	escaped, file, ok := strings.Cut(urlPath, "/@")
	if req.module, err = module.UnescapePath(escaped); err != nil {
		return req, err
	}
	name, isFile := strings.CutPrefix(file, "v/")
	switch req.kind = path.Ext(name); {
	case file == "latest":
		req.version, req.kind = "latest", ".info"
	case file == "v/list":
		req.kind = "list"
	case ok && isFile && slices.Contains([]string{".info", ".mod", ".zip"}, req.kind):
		req.version, err = module.UnescapeVersion(strings.TrimSuffix(name, req.kind))
	default:
		err = errors.New("not a request of the module proxy protocol")
	}
	return req, err
}

func (m *moduleProxy) serve(w http.ResponseWriter, r *http.Request, urlPath string) {
	if strings.HasPrefix(urlPath, "sumdb/") && fs.ValidPath(urlPath) {
		m.servePublic(w, r, urlPath, moduleRequest{})
		return
	}
	req, err := parseModuleRequest(urlPath)
	switch {
	case err != nil:
		notFound(w, err)
	case module.MatchPrefixPatterns(m.private, req.module):
		m.servePrivate(w, r, req)
	default:
		m.servePublic(w, r, urlPath, req)
	}
}

// notFound is also the answer to a refusal, because the go command tries every
// prefix of a package's path as a module, and any other status would stop it.
func notFound(w http.ResponseWriter, err error) {
	http.Error(w, ecosystem.WithoutPasswords(err.Error()), http.StatusNotFound)
}

func (m *moduleProxy) servePublic(w http.ResponseWriter, r *http.Request, urlPath string, req moduleRequest) {
	for i, source := range m.upstreams {
		mayGoOn := i < len(m.upstreams)-1
		resp, err := m.get(r.Context(), source.url, urlPath)
		if err != nil {
			if mayGoOn && source.lenient {
				continue
			}
			http.Error(w, fmt.Sprintf("the worker could not reach %s: %v", source.url.Host, cmp.Or(errors.Unwrap(err), err)), http.StatusBadGateway)
			return
		}
		defer resp.Body.Close()
		absent := resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusGone
		switch {
		case resp.StatusCode == http.StatusUnauthorized && req.module != "":
			// The go command knows where the worker's credentials are: .netrc or GOAUTH.
			m.serveThroughGo(w, r, req, "GOPROXY="+source.url.String())
		case mayGoOn && (absent || source.lenient && resp.StatusCode != http.StatusOK):
			continue
		default:
			w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
			w.WriteHeader(resp.StatusCode)
			if _, err := io.Copy(w, resp.Body); err != nil {
				panic(http.ErrAbortHandler) // half a file must not pass for the whole
			}
		}
		return
	}
	notFound(w, errors.New("the worker's GOPROXY names no module proxy"))
}

func (m *moduleProxy) get(ctx context.Context, base *url.URL, urlPath string) (*http.Response, error) {
	client, target := &http.Client{Transport: m.transport}, *base
	target.Path, target.RawPath = strings.TrimSuffix(base.Path, "/")+"/"+urlPath, ""
	if base.Scheme == "file" {
		client.Transport, target.Path = http.NewFileTransportFS(os.DirFS(base.Path)), "/"+urlPath
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	return client.Do(req)
}

func (m *moduleProxy) servePrivate(w http.ResponseWriter, r *http.Request, req moduleRequest) {
	if m.allow == nil {
		notFound(w, fmt.Errorf("the worker does not fetch private modules such as %s", req.module))
		return
	}
	gitEnv, err := m.allow(r.Context(), req.module)
	if err != nil {
		notFound(w, fmt.Errorf("the worker does not fetch the private module %s: %w", req.module, err))
		return
	}
	m.serveThroughGo(w, r, req, gitEnv...)
}

// moduleInfo is what `go list -m` and `go mod download` print.
type moduleInfo struct {
	Version    string
	Time       time.Time
	Versions   []string
	GoMod, Zip string
	Error      string // from go mod download only
}

func (m *moduleProxy) serveThroughGo(w http.ResponseWriter, r *http.Request, req moduleRequest, env ...string) {
	hold, err := space.Take(r.Context(), m.cacheDir+space.InUse)
	if err != nil {
		notFound(w, err)
		return
	}
	defer hold.Close()
	info, err := m.askGo(r.Context(), req, env)
	switch {
	case err != nil:
		notFound(w, err)
	case req.kind == "list":
		_, _ = io.WriteString(w, strings.Join(info.Versions, "\n")) // the box has hung up
	case req.kind == ".info":
		_ = json.NewEncoder(w).Encode(struct {
			Version string
			Time    time.Time
		}{info.Version, info.Time})
	case req.kind == ".mod":
		http.ServeFile(w, r, info.GoMod)
	default:
		http.ServeFile(w, r, info.Zip)
	}
}

// askGo runs outside the box. The go command only downloads here: it reads no
// file of the job, builds nothing and starts no version control but git.
func (m *moduleProxy) askGo(ctx context.Context, req moduleRequest, env []string) (moduleInfo, error) {
	select {
	case m.turns <- struct{}{}:
		defer func() { <-m.turns }()
	case <-ctx.Done():
		return moduleInfo{}, ctx.Err()
	}
	args := []string{"list", "-m", "-json", req.module + "@" + req.version}
	switch req.kind {
	case "list":
		args = []string{"list", "-m", "-json", "-versions", "-retracted", req.module}
	case ".zip":
		args = []string{"mod", "download", "-json", req.module + "@" + req.version}
	}
	var stdout bytes.Buffer
	var stderr phrase.Ending
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", &stdout, &stderr, time.Second
	cmd.Env = slices.Concat(os.Environ(), env, []string{
		"GOMODCACHE=" + m.cacheDir, "GOFLAGS=-modcacherw", "GO111MODULE=on", "GOWORK=off",
		"GOTOOLCHAIN=local", "GOVCS=*:git", "GIT_TERMINAL_PROMPT=0",
		"GOSUMDB=off", // the box's own go command checks what it gets
	})
	var info moduleInfo
	if err := cmp.Or(cmd.Run(), json.Unmarshal(stdout.Bytes(), &info)); err != nil {
		return info, errors.New(cmp.Or(info.Error, stderr.String(), err.Error()))
	}
	return info, nil
}
