package gitops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/text/phrase"
)

const heads = "refs/heads/"

// listing is what a remote had at one moment.
type listing struct {
	// head is the branch that HEAD names: "" if it is detached or unborn.
	head string
	// refs maps full names, and "HEAD", to commits.
	refs map[string]string
}

// list asks the remote for its branches and, if any are named, for these refs too.
func (r *Repo) list(ctx context.Context, also ...string) (listing, error) {
	g, err := r.wire(ctx)
	if err != nil {
		return listing{}, err
	}
	g.stall = r.cache.opts.stall
	// Only --heads spares the server from sending the ref of every pull request.
	args := []string{"ls-remote", "--heads", "--", r.remote.URL}
	if len(also) > 0 {
		args = append([]string{"ls-remote", "--symref", "--", r.remote.URL, heads + "*"}, also...)
	}
	out, err := g.line(ctx, args...)
	if err != nil {
		return listing{}, classify(err, r.remote)
	}
	l := listing{refs: map[string]string{}}
	for line := range strings.SplitSeq(out, "\n") {
		value, name, _ := strings.Cut(line, "\t")
		switch target, symbolic := strings.CutPrefix(value, "ref: "); {
		case symbolic && name == "HEAD":
			l.head = strings.TrimPrefix(target, heads)
		case isHash(value):
			l.refs[name] = value
		case !symbolic && len(value) == 64:
			return listing{}, errSHA256(r.remote.Key())
		}
	}
	return l, nil
}

func errSHA256(repo string) error {
	return fail(errUnsupported, "%s names its objects with SHA-256, which is not supported: use a SHA-1 repository", repo)
}

func (l listing) branches() []string {
	var names []string
	for _, ref := range slices.Sorted(maps.Keys(l.refs)) {
		if name, ok := strings.CutPrefix(ref, heads); ok {
			names = append(names, name)
		}
	}
	return names
}

// resolve fills in the branch and the commit that want leaves open.
func (r *Repo) resolve(ctx context.Context, want Base) (Base, error) {
	var also []string
	if want.Branch == "" {
		also = []string{"HEAD"}
	}
	l, err := r.list(ctx, also...)
	if err != nil {
		return Base{}, err
	}
	r.opened = l
	switch {
	case want.Commit != "" || want.Tree == EmptyTree && want.Branch != "":
		return Base{Branch: cmp.Or(want.Branch, l.head), Commit: want.Commit}, nil
	case want.Branch == "" && l.refs["HEAD"] != "":
		return Base{Branch: l.head, Commit: l.refs["HEAD"]}, nil
	case l.refs[heads+want.Branch] != "":
		return Base{Branch: want.Branch, Commit: l.refs[heads+want.Branch]}, nil
	}

	// Earlier jobs' branches do not make an empty repository any less so.
	names := slices.DeleteFunc(l.branches(), func(name string) bool { return strings.HasPrefix(name, "mm/") })
	if r.remote.Local {
		local, err := InspectLocal(ctx, r.remote.URL)
		if err != nil {
			return Base{}, err
		}
		if (!local.Bare || len(names) == 0) && cmp.Or(want.Branch, local.Branch) == local.Branch {
			return Base{Branch: local.Branch}, nil
		}
	}
	switch {
	case want.Branch != "" && len(names) == 0:
		return Base{Branch: want.Branch}, nil
	case want.Branch != "":
		return Base{}, fail(ErrNoBranch, "%s has no branch %q: did you mean %s?", r.remote.Key(), want.Branch, nearest(want.Branch, l.branches()))
	case len(names) == 0:
		branch, err := r.unbornBranch(ctx)
		return Base{Branch: branch}, err
	case len(names) == 1:
		// As after "git init --bare" and a push of a branch with another name.
		return Base{Branch: names[0], Commit: l.refs[heads+names[0]]}, nil
	}
	return Base{}, fail(ErrNoBranch, "the HEAD of %s names no branch: choose one with --branch, such as %s", r.remote.Key(), nearest("main", names))
}

// unbornBranch asks for the name of a branch with no commit yet, which only a clone is told.
func (r *Repo) unbornBranch(ctx context.Context) (string, error) {
	g, err := r.cache.wire(ctx, r.remote)
	if err != nil {
		return "", err
	}
	g.dir = r.dir
	dir := filepath.Join(r.dir, "unborn")
	defer os.RemoveAll(dir)
	if err := g.withConfig("init.defaultBranch=main").run(ctx, "clone", "--bare", "--single-branch", "--template=", "--", r.remote.URL, dir); err != nil {
		return "", classify(err, r.remote)
	}
	head, err := inRepo(git{}, dir).line(ctx, "symbolic-ref", "HEAD")
	return strings.TrimPrefix(head, heads), err
}

// nearest quotes up to three of the names, those most like name first.
func nearest(name string, names []string) string {
	return strings.Join(phrase.Each(phrase.ByLikeness(name, names)[:min(3, len(names))], strconv.Quote), " or ")
}

// CheckBase fails with ErrNoBranch unless the remote has the base branch. Open
// does not ask for it when it is given the commit.
func (r *Repo) CheckBase(ctx context.Context) error {
	l, err := r.list(ctx)
	if err == nil && l.refs[heads+r.base.Branch] == "" {
		return fail(ErrNoBranch, "%s has no branch %q to base a pull request on: push it first", r.remote.Key(), r.base.Branch)
	}
	return err
}

// CheckHead says why the branch could not be created on the remote: its name is
// not legal, was taken (ErrBranchMoved) or blocked (ErrBranchBlocked) at Open, or the remote takes no push.
func (r *Repo) CheckHead(ctx context.Context, branch string) error {
	if err := CheckBranchName(branch); err != nil {
		return err
	}
	// What Open saw is recent enough: the push itself names the value that it expects.
	if err := r.opened.expect(r.remote, branch, ""); err != nil {
		return err
	}
	return r.checkPush(ctx)
}

// CheckStanding is CheckHead for a branch that may exist. It returns the
// branch's tip, "" if it has none, and whether that commit is merged: the base has
// it, or it is the last of the pull request with the number mergedPull, if not 0.
func (r *Repo) CheckStanding(ctx context.Context, branch string, mergedPull int) (tip string, merged bool, err error) {
	if err := CheckBranchName(branch); err != nil {
		return "", false, err
	}
	if branch == r.base.Branch {
		return "", false, fail(ErrBranchBlocked, "the branch %q is the base: choose another name", branch)
	}
	// Forges leave this ref as it was at the merge, each in a folder of its own. An API may go on giving the branch's tip.
	pull := fmt.Sprintf("refs/*/%d/head", mergedPull)
	l, err := r.list(ctx, pull)
	if err != nil {
		return "", false, err
	}
	tip = l.refs[heads+branch]
	if err := l.expect(r.remote, branch, tip); err != nil {
		return "", false, err
	}
	// Git fails for a commit that we lack, which is no part of the base either.
	merged = tip != "" && (l.forgeHas(pull, tip) || r.git().run(ctx, "merge-base", "--is-ancestor", tip, r.base.Commit) == nil)
	return tip, merged, r.checkPush(ctx)
}

// forgeHas reports whether a ref that matches a pattern, and is neither a branch nor a tag, is at a commit.
func (l listing) forgeHas(pattern, commit string) bool {
	for name, at := range l.refs {
		matches, _ := path.Match(pattern, name) // the pattern is sound
		if matches && at == commit && !strings.HasPrefix(name, heads) && !strings.HasPrefix(name, "refs/tags/") {
			return true
		}
	}
	return false
}

// expect checks that the branch is at old or, if that is "", can be created.
func (l listing) expect(remote Remote, branch, old string) error {
	where := fmt.Sprintf("the branch %q of %s", branch, remote.Key())
	switch now := l.refs[heads+branch]; {
	case now == old:
	case old == "":
		return fail(ErrBranchMoved, "%s already exists: choose another name with --head, or delete it", where)
	case now == "":
		return fail(ErrBranchMoved, "%s was deleted: publish on a new branch", where)
	default:
		return fail(ErrBranchMoved, "%s moved from %.12s to %.12s: run the job again, or publish on a new branch", where, old, now)
	}
	for _, other := range l.branches() {
		if strings.HasPrefix(other, branch+"/") || strings.HasPrefix(branch, other+"/") {
			return fail(ErrBranchBlocked, "%s cannot be created beside the branch %q: choose another name with --head", where, other)
		}
	}
	return nil
}
