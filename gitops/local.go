package gitops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
)

// Local describes a repository on this machine.
type Local struct {
	// Root is the top of the checkout, or the bare repository's folder.
	Root string
	Bare bool
	// Branch is where HEAD points, even before its first commit; "" if detached.
	Branch string
	// CheckedOut lists the branches that any of its work trees has checked out.
	CheckedOut []string
	// Origin is the URL of its remote "origin" without any password, or "".
	Origin string
}

// InspectLocal describes the repository that dir is in.
func InspectLocal(ctx context.Context, dir string) (Local, error) {
	root, bare, err := findRoot(ctx, dir)
	if err != nil {
		return Local{}, err
	}
	g := git{dir: root, user: true}
	var format, head, origin string
	var asked sync.WaitGroup
	asked.Go(func() { format, _ = g.line(ctx, "rev-parse", "--show-object-format") })
	// These two fail when there is no such thing.
	asked.Go(func() { head, _ = g.line(ctx, "symbolic-ref", "--quiet", "HEAD") })
	asked.Go(func() { origin, _ = g.line(ctx, "config", "--get", "remote.origin.url") })
	trees, err := g.line(ctx, "worktree", "list", "--porcelain")
	asked.Wait()
	if format == "sha256" {
		return Local{}, errSHA256(root)
	} else if err != nil {
		return Local{}, classify(err, Remote{URL: root, Path: root, Local: true})
	}

	local := Local{Root: root, Bare: bare, Branch: strings.TrimPrefix(head, heads), Origin: portable(origin, root)}
	for line := range strings.SplitSeq(trees, "\n") {
		if branch, ok := strings.CutPrefix(line, "branch "+heads); ok {
			local.CheckedOut = append(local.CheckedOut, branch)
		}
	}
	return local, ctx.Err()
}

// portable makes a configured URL fit to be stored and used from another folder.
func portable(address, root string) string {
	if u, err := url.Parse(address); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		if _, has := u.User.Password(); has || tokenLike().MatchString(u.User.Username()) {
			u.User = nil
			return u.String()
		}
	}
	if address != "" && !strings.Contains(address, ":") && !filepath.IsAbs(address) {
		return filepath.Join(root, address)
	}
	return address
}

func findRoot(ctx context.Context, dir string) (root string, bare bool, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", false, fail(errNoRepository, "no repository at %s, which is not a folder: check the path", dir)
	}
	if root, ok := plainlyBare(dir); ok {
		return root, true, nil
	}
	g := git{dir: dir, user: true}
	if root, err = g.line(ctx, "rev-parse", "--show-toplevel"); err == nil {
		return root, false, nil
	}
	out, err := g.withConfig("safe.bareRepository=all").line(ctx, "rev-parse", "--is-bare-repository", "--absolute-git-dir")
	if err = classify(err, Remote{URL: dir, Path: dir, Local: true}); errors.Is(err, errNoRepository) {
		return "", false, fail(errNoRepository, "%s is not in a git repository: give a checkout, a URL or owner/name", dir)
	} else if err != nil {
		return "", false, err
	}
	isBare, root, _ := strings.Cut(out, "\n")
	if isBare != "true" && filepath.Base(root) == ".git" {
		return filepath.Dir(root), false, nil
	}
	return root, true, nil
}

// plainlyBare spares starting git, twice, for the top of a bare repository.
func plainlyBare(dir string) (root string, ok bool) {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	root, err := filepath.EvalSymlinks(dir)
	return root, err == nil && filepath.IsAbs(root) && filepath.Base(root) != ".git" && has("HEAD") && has("objects") && has("refs") && !has(".git")
}

// Ignored returns a test for whether the checkout at root leaves a file out of git, by any of the user's rules.
func Ignored(ctx context.Context, root string) (func(name string) bool, error) {
	names, err := git{dir: root, user: true}.records(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := map[string]bool{}
	for _, name := range names {
		ignored[strings.TrimSuffix(name, "/")] = true
	}
	return func(name string) bool {
		for name = path.Clean(name); name != "." && name != "/" && !ignored[name]; {
			name = path.Dir(name)
		}
		return ignored[name]
	}, err
}

// Identity is who a commit is by.
type Identity struct{ Name, Email string }

var ownIdentity = Identity{Name: "mm", Email: "mm@localhost"}

// UserIdentity returns the identity that the user gave git, as seen from dir
// ("" for no repository), or else mm's own.
func UserIdentity(ctx context.Context, dir string) Identity {
	g := git{dir: dir, user: true}.withConfig("user.useConfigOnly=true")
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		g.dir = "/"
	}
	ident, err := g.line(ctx, "var", "GIT_AUTHOR_IDENT")
	name, rest, _ := strings.Cut(ident, " <")
	email, _, _ := strings.Cut(rest, ">")
	if err != nil || name == "" || email == "" {
		return ownIdentity
	}
	return Identity{Name: name, Email: email}
}

// CaptureUncommitted returns a checkout's files as the user's git would stage
// them, and a pack of what they add to its HEAD. It leaves out what
// Checkout.Snapshot does, and writes nothing into the checkout.
func CaptureUncommitted(ctx context.Context, dir string) (Snapshot, []byte, error) {
	local, err := InspectLocal(ctx, dir)
	if err != nil {
		return Snapshot{}, nil, err
	}
	if local.Bare {
		return Snapshot{}, nil, fmt.Errorf("%s is a bare repository, which has no uncommitted changes: give a checkout", local.Root)
	}
	scratch, err := os.MkdirTemp("", "mm-uncommitted-")
	if err != nil {
		return Snapshot{}, nil, err
	}
	defer os.RemoveAll(scratch)
	g, common, err := shadow(ctx, local.Root, scratch)
	if err != nil {
		return Snapshot{}, nil, err
	}

	// With no commit yet, these fail and the values stay.
	snap, from := Snapshot{}, EmptyTree
	if out, err := g.line(ctx, "rev-parse", "HEAD", "HEAD^{tree}"); err == nil {
		snap.Head, from, _ = strings.Cut(out, "\n")
	}
	if snap.Tree, err = stageUncommitted(ctx, g, from); err != nil || snap.Tree == from {
		return snap, nil, err
	}
	p := packing{want: []string{snap.Tree}, have: []string{from}, bases: []string{from}}
	if err := p.gather(ctx, g, defaultMaxBytes, scratch, common); err != nil {
		return Snapshot{}, nil, err
	}
	pack, err := p.finish(ctx, g)
	return snap, pack, err
}

// shadow returns a git that reads the checkout at root, and writes only to scratch.
func shadow(ctx context.Context, root, scratch string) (g git, commonDir string, err error) {
	g = git{dir: root, user: true}
	out, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "index")
	if err != nil {
		return g, "", err
	}
	commonDir, index, _ := strings.Cut(out, "\n")
	if err := copyIndex(index, filepath.Join(scratch, "index")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, "", err
	}
	g = g.writingTo(scratch).withEnv(alternates(filepath.Join(commonDir, "objects"))).withConfig("core.splitIndex=false", "core.safecrlf=false")
	return g, commonDir, os.Mkdir(filepath.Join(scratch, "objects"), 0o700)
}

func stageUncommitted(ctx context.Context, g git, headTree string) (string, error) {
	entries, err := status(ctx, g, "--untracked-files=all", "--ignore-submodules=untracked")
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if e.dirtySubmodule {
			return "", fmt.Errorf("the submodule %q has uncommitted changes, which a job cannot take: commit and push them there, or stash them", e.path)
		}
	}
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	plan := planStaging(entries, func(dir string) bool { return g.run(ctx, "cat-file", "-e", headTree+":"+dir) == nil })
	plan.add = append(plan.add, plan.submodules...)
	if err := plan.apply(ctx, g, root, defaultMaxBytes); err != nil {
		return "", err
	}
	return g.line(ctx, "write-tree")
}
