package gitops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mm/internal/text/lazy"
)

const defaultMaxBytes = 128 << 20

// Options configures a Cache.
type Options struct {
	// Dir holds the mirrors. Several processes may share it.
	Dir string
	// Credential is asked before each exchange with an http or https remote.
	// With no token, or no function, the user's credential helpers apply.
	Credential func(ctx context.Context, r Remote) (user, token string, err error)
	// Allow vets each repository, submodules too, before it is reached. Nil allows all.
	Allow func(Remote) error
	// MaxBytes bounds the uncompressed size of the files that a job adds or
	// changes. Zero means 128 MiB.
	MaxBytes int64
	// Signing signs every commit that a Repo writes.
	Signing Signing
	// KeepCheckouts has closed checkouts scrubbed and used again. Set it only
	// if no process can outlive its sandbox.
	KeepCheckouts bool
	// stall is how long a remote may take to list its branches. A transfer may
	// be silent for five times as long. Zero means a minute.
	stall time.Duration
}

// Cache keeps a mirror of each remote. It is safe for concurrent use.
type Cache struct {
	opts    Options
	probed  atomic.Pointer[string] // see initGitDir
	shelves sync.Mutex             // see shelve
}

// NewCache returns a Cache. It touches the disk only when used.
func NewCache(opts Options) *Cache {
	opts.MaxBytes = cmp.Or(opts.MaxBytes, defaultMaxBytes)
	opts.stall = cmp.Or(opts.stall, time.Minute)
	return &Cache{opts: opts}
}

// GitEnv returns the variables to add to the environment of any git so that it
// authenticates to the remote and never prompts. They may hold the token.
// Each of config is one more setting, as key=value.
func (c *Cache) GitEnv(ctx context.Context, r Remote, config ...string) ([]string, error) {
	if err := c.allow(r); err != nil {
		return nil, err
	}
	g, err := c.wire(ctx, r)
	if err != nil {
		return nil, err
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return !isUserVariable(v) && !strings.HasPrefix(v, "SSH_AUTH_SOCK=")
	})
	return append(env, g.withConfig(config...).environment()...), nil
}

func (c *Cache) allow(r Remote) error {
	if c.opts.Allow == nil {
		return nil
	}
	if err := c.opts.Allow(r); err != nil {
		return &failure{kind: fmt.Errorf("%w: %w", ErrNotAllowed, err), text: err.Error()}
	}
	return nil
}

const tokenHelper = `!f() { if test "$1" = get; then printf 'username=%s\npassword=%s\n' "$MM_GIT_USER" "$MM_GIT_TOKEN"; fi; }; f`

// wire returns a git that can reach the remote.
func (c *Cache) wire(ctx context.Context, r Remote) (git, error) {
	g := git{user: true, stall: 5 * c.opts.stall}.withConfig("protocol.version=2", "protocol.ext.allow=never", "credential.interactive=false")
	u, err := url.Parse(r.URL)
	if err != nil || !r.IsWeb() || c.opts.Credential == nil {
		return g, nil
	}
	user, token, err := c.opts.Credential(ctx, r)
	if err != nil || token == "" {
		return g, err
	}
	if strings.ContainsAny(user+token, "\r\n\x00") {
		return g, fail(ErrNoAccess, "the token for %s holds a line break: set it again", r.Host)
	}
	// The empty value first drops the user's helpers, which would store our token.
	helper := "credential." + u.Scheme + "://" + u.Host + ".helper="
	return g.withConfig(helper, helper+tokenHelper).withEnv("MM_GIT_USER="+cmp.Or(user, "x-access-token"), "MM_GIT_TOKEN="+token), nil
}

var unsafeInName = lazy.Regexp(`[^A-Za-z0-9]+`)

// mirrorDir is unique through its hash. The name before that is for people.
func (c *Cache) mirrorDir(r Remote) (string, error) {
	dir, err := realDir(c.opts.Dir)
	name := unsafeInName().ReplaceAllString(path.Base(r.Path), "_")
	return filepath.Join(dir, fmt.Sprintf("%.40s-%.12x.git", name, sha256.Sum256([]byte(r.Key())))), err
}

// realDir creates a folder and returns its path with no links in it, which
// holds inside a sandbox too.
func realDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
