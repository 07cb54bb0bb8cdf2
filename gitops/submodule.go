package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// module is a submodule that a tree has at a commit.
type module struct{ name, path, url, commit string }

// configFile reads a file in git's config format from the top of a tree. A missing one is empty.
func (r *Repo) configFile(tree, name string) (*config.Config, error) {
	settings := config.New()
	e, err := r.objects.lookup(tree, name)
	if err != nil || !e.mode.IsRegular() && e.fileMode() != 0o755 {
		return settings, err
	}
	data, err := r.objects.blob(e.hash)
	if err != nil {
		return nil, err
	}
	if err := config.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF")))).Decode(settings); err != nil {
		return nil, fail(errUnsupported, "%s of %s cannot be read (%s): fix it", name, r.remote.Key(), gist(err.Error()))
	}
	return settings, nil
}

// declared returns the base's submodules, with their paths as in the tree. The
// URLs are the base's alone: were they the tree's, an agent could have the
// worker fetch what it likes, outside the sandbox and with credentials.
func (r *Repo) declared(tree string) ([]module, error) {
	base, err := r.configFile(r.base.Tree, ".gitmodules")
	if err != nil || !base.HasSection("submodule") {
		return nil, err
	}
	now, err := r.configFile(tree, ".gitmodules")
	if err != nil {
		now = base
	}
	var modules []module
	for _, s := range base.Section("submodule").Subsections {
		m := module{name: s.Name, url: s.Option("url"), path: path.Clean(s.Option("path"))}
		if moved := now.Section("submodule").Subsection(s.Name).Option("path"); moved != "" {
			m.path = path.Clean(moved)
		}
		taken := slices.ContainsFunc(modules, func(other module) bool { return other.path == m.path })
		if m.url != "" && s.Option("update") != "none" && checkPath(m.path) == nil && !taken {
			modules = append(modules, m)
		}
	}
	return modules, nil
}

// modules returns the submodules to check out with a tree.
func (r *Repo) modules(tree string) ([]module, error) {
	declared, err := r.declared(tree)
	var modules []module
	for _, m := range declared {
		e, err := r.objects.lookup(tree, m.path)
		if err != nil {
			return nil, err
		}
		if e.isSubmodule() {
			m.commit = e.hash.String()
			modules = append(modules, m)
		}
	}
	return modules, err
}

// related resolves an address that the repository's own files give.
func (r *Repo) related(address string) (Remote, error) {
	remote, err := parseAddress(address)
	if err == nil && remote.Local && !r.remote.Local {
		return Remote{}, fail(ErrNotAllowed, "%q is a path on the worker's disk, which only a local repository may name: give a URL", address)
	}
	return remote, err
}

// submoduleRemote resolves a submodule's URL. As in git, a relative one starts
// from a local checkout's origin, if it has one.
func (r *Repo) submoduleRemote(ctx context.Context, address string) (Remote, error) {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return r.related(address)
	}
	from := r.remote.URL
	if r.remote.Local {
		if local, err := InspectLocal(ctx, from); err == nil && !local.Bare && local.Origin != "" {
			from = local.Origin
		}
	}
	return r.related(joinAddress(from, address))
}

// joinAddress applies a relative path to the path of an address, and never to its host.
func joinAddress(from, relative string) string {
	start := 0
	if scheme, rest, ok := strings.Cut(from, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		start = len(scheme) + len("://") + len(host)
	} else if m := scpLike().FindStringSubmatch(from); m != nil {
		start = len(from) - len(m[3])
	}
	return from[:start] + path.Join(from[start:], relative)
}

// withOwnToken turns an ssh address on the repository's own host into one that
// its token opens, since a worker that has a token seldom has a key as well.
func (r *Repo) withOwnToken(ctx context.Context, sub Remote) Remote {
	if !r.remote.IsWeb() || sub.IsWeb() || sub.Host != r.remote.Host || r.cache.opts.Credential == nil {
		return sub
	}
	if _, token, err := r.cache.opts.Credential(ctx, r.remote); err == nil && token != "" {
		scheme, _, _ := strings.Cut(r.remote.URL, "://")
		sub.URL = (&url.URL{Scheme: scheme, Host: sub.Host, Path: "/" + sub.Path + ".git"}).String()
	}
	return sub
}

// submodule returns the Repo of a submodule at its commit, fetching it once.
func (r *Repo) submodule(ctx context.Context, m module) (*Repo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := m.url + " " + m.commit
	if sub := r.submodules[key]; sub != nil {
		return sub, nil
	}
	remote, err := r.submoduleRemote(ctx, m.url)
	if err != nil {
		return nil, err
	}
	sub, err := r.cache.Open(ctx, r.withOwnToken(ctx, remote), Base{Commit: m.commit}, r.dir)
	if err != nil {
		return nil, err
	}
	r.submodules[key] = sub
	return sub, nil
}

func (c *Checkout) layOutSubmodule(ctx context.Context, parent *Repo, below string, m module) error {
	// Where letter case is ignored, a link of the tree may have taken the folder's place.
	dir := filepath.Join(c.dir, below)
	if resolved, err := filepath.EvalSymlinks(dir); err != nil || resolved != dir {
		return fail(errUnsupported, "the folder of the submodule %q collides with another path: rename one", below)
	}
	sub, err := parent.submodule(ctx, m)
	if err != nil {
		return fmt.Errorf("submodule %q: %w", below, err)
	}
	c.submodules = append(c.submodules, below)
	return c.layOut(ctx, sub, below, "", Snapshot{Tree: sub.base.Tree, Head: m.commit})
}

// dirtySubmodules lists those that were checked out and whose files differ from
// their own HEAD, or can no longer be compared with it.
func (c *Checkout) dirtySubmodules(ctx context.Context, runner Runner, untracked string) ([]string, error) {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var dirty []string
	for _, name := range c.submodules {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			continue // The repository around it shows that.
		}
		g := through(runner, name).withEnv("GIT_DIR=.git", "GIT_WORK_TREE=.", "GIT_OPTIONAL_LOCKS=0")
		records, err := g.records(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--ignore-submodules=dirty", untracked)
		if err != nil && !failed(err) {
			return nil, err
		}
		changed := slices.DeleteFunc(records, func(record string) bool { return c.asCommitted(name, record) })
		if err != nil || len(changed) > 0 {
			dirty = append(dirty, name)
		}
	}
	return dirty, nil
}

// asCommitted is Checkout.untouched for a record of a submodule's status.
func (c *Checkout) asCommitted(submodule, record string) bool {
	entries := parseStatus([]string{record})
	if len(entries) == 0 || !strings.HasPrefix(record, "1 .") {
		return false
	}
	return c.hasBytes(path.Join(submodule, entries[0].path), entries[0].blob)
}

// refusal says why a snapshot cannot record the repository at name as a
// submodule, or is "" if it can: nobody could check out a commit that its
// remote does not have.
func (c *Checkout) refusal(ctx context.Context, runner Runner, m module) (string, error) {
	head, err := through(runner, m.path).withEnv("GIT_DIR=.git").line(ctx, "rev-parse", "--verify", "HEAD")
	if err != nil || !isHash(head) {
		return "the submodule's HEAD cannot be read", ctx.Err()
	}
	m.commit = head
	if !c.state.unknown[head] {
		if _, err := c.repo.submodule(ctx, m); !errors.Is(err, ErrNoBranch) {
			return "", err
		}
		c.state.unknown[head] = true
	}
	return "the submodule is at a commit that its remote does not have", nil
}

// vetRepositories decides which of the staging's repositories become submodule entries.
func (c *Checkout) vetRepositories(ctx context.Context, runner Runner, s *staging) ([]LeftOut, error) {
	names := slices.Concat(s.submodules, s.nested)
	if len(names) == 0 {
		return nil, nil
	}
	declared, err := c.repo.declared(c.state.last.Tree)
	if err != nil {
		return nil, err
	}
	now := c.currentModules()
	var left []LeftOut
	for _, name := range names {
		i := slices.IndexFunc(declared, func(m module) bool { return m.name == now[name] || m.path == name })
		why := "a nested repository"
		if i >= 0 {
			why, err = c.refusal(ctx, runner, module{path: name, url: declared[i].url})
		} else if now[name] != "" {
			why = "a new submodule, which a job cannot add"
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("submodule %q: %w", name, err)
		case why == "":
			s.add = append(s.add, name)
		default:
			left = append(left, LeftOut{Path: name, Why: why, Submodule: i >= 0 || now[name] != ""})
		}
	}
	return left, nil
}

// currentModules maps the paths in the work tree's .gitmodules to their names.
func (c *Checkout) currentModules() map[string]string {
	settings, names := config.New(), map[string]string{}
	data, err := readWithin(c.dir, ".gitmodules", 1<<20)
	if err != nil || config.NewDecoder(bytes.NewReader(data)).Decode(settings) != nil {
		return names
	}
	for _, s := range settings.Section("submodule").Subsections {
		names[path.Clean(s.Option("path"))] = s.Name
	}
	return names
}
