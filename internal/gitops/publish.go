package gitops

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Publication is one atomic push.
type Publication struct {
	// Branch goes from Old, which is "" for a new branch, to Commit.
	Branch, Commit, Old string
	// Replace lets Commit take the place of Old without descending from it.
	Replace bool
	// JobRef, a full name under refs/mm/, is created at JobCommit. That it exists
	// on the remote is the record that this job was published.
	JobRef, JobCommit string
}

// Publish pushes the branch and the job's ref, both or neither. Once the job's
// ref exists, at whichever commit, it changes nothing and succeeds, whatever has
// become of the branch since.
func (r *Repo) Publish(ctx context.Context, p Publication) error {
	if err := r.checkPublication(ctx, p); err != nil {
		return err
	}
	before, done, err := r.look(ctx, p)
	if done || err != nil {
		return err
	}
	if err := r.pushLFS(ctx, p.Commit); err != nil {
		return err
	}
	r.catchUp(ctx, before)
	pushErr := r.push(ctx, p)
	if pushErr == nil {
		return nil
	}
	// The reply may be all that was lost, or another worker may have been first.
	if _, done, err = r.look(ctx, p); done || err != nil {
		return err
	}
	return pushErr
}

// Published returns the commit that the job's ref has on the remote, or "" if
// there is no such ref. It is that of the attempt whose push arrived.
func (r *Repo) Published(ctx context.Context, jobRef string) (string, error) {
	if err := checkJobRef(jobRef); err != nil {
		return "", err
	}
	l, err := r.list(ctx, jobRef)
	return l.refs[jobRef], err
}

// PublishedMessage returns the message of the commit that Published names.
func (r *Repo) PublishedMessage(ctx context.Context, jobRef string) (string, error) {
	arrived, err := r.Published(ctx, jobRef)
	if err != nil || arrived == "" {
		return "", err
	}
	if commit, err := r.objects.commit(arrived); err == nil {
		return commit.Message, nil
	}
	g, err := r.wire(ctx)
	if err != nil {
		return "", err
	}
	if err := g.run(ctx, "fetch", "--progress", "--no-tags", "--no-prune", "--no-recurse-submodules", "--", r.remote.URL, jobRef); err != nil {
		return "", classify(err, r.remote)
	}
	return r.git().line(ctx, "log", "-1", "--format=%B", arrived, "--")
}

func checkJobRef(ref string) error {
	if !strings.HasPrefix(ref, "refs/mm/") || refProblem(ref) != "" {
		return fmt.Errorf("%q is not a ref under refs/mm/", ref)
	}
	return nil
}

func (r *Repo) checkPublication(ctx context.Context, p Publication) error {
	if err := cmp.Or(CheckBranchName(p.Branch), checkJobRef(p.JobRef), checkHashes(p.Commit, p.JobCommit)); err != nil || p.Old == "" {
		return err
	}
	if err := checkHashes(p.Old); err != nil || p.Replace {
		return err
	}
	// A push that names the old value is forced, so git would not check this.
	err := r.git().run(ctx, "merge-base", "--is-ancestor", p.Old, p.Commit)
	if failed(err) {
		return fail(ErrBranchMoved, "the commit %.12s does not descend from %.12s, where %q is: publish on a new branch", p.Commit, p.Old, p.Branch)
	}
	return err
}

// look reports whether the publication is done, or else why it cannot be.
func (r *Repo) look(ctx context.Context, p Publication) (l listing, done bool, err error) {
	if l, err = r.list(ctx, p.JobRef, "HEAD"); err != nil {
		return l, false, err
	}
	if l.refs[p.JobRef] != "" {
		return l, true, nil
	}
	if l.refs[heads+p.Branch] == p.Commit {
		return l, false, nil
	}
	return l, false, l.expect(r.remote, p.Branch, p.Old)
}

// catchUp fetches the base branch if it has moved on. A push leaves out only the
// history behind those of the remote's tips that it knows, and would send all of
// it. That is slow but right, so a failure here is passed over.
func (r *Repo) catchUp(ctx context.Context, l listing) {
	tip := cmp.Or(l.refs[heads+r.base.Branch], l.refs["HEAD"])
	if r.mirror == nil || tip == "" || tip == r.base.Commit {
		return
	}
	if wire, err := r.cache.wire(ctx, r.remote); err == nil {
		_ = r.mirror.fetch(ctx, wire, r.remote, r.base.Branch, tip)
	}
}

// prePush stops a push that does not create the job's ref. Git leaves out a ref
// that already has its value and pushes the rest, so a worker that froze just
// after it looked could otherwise bring back a branch that was deleted since.
const prePush = "#!/bin/sh\ngrep -q -F -e \" $MM_JOB_REF \"\n"

// localReceiver takes a push into a local repository. That repository's hooks
// run, but not the user's global ones, and no config lets it update a work tree.
// Whether the user trusts its owner was settled by the look before the push.
const localReceiver = "GIT_CONFIG_GLOBAL=/dev/null git -c 'safe.directory=*' -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack"

func (r *Repo) push(ctx context.Context, p Publication) error {
	g, err := r.wire(ctx)
	if err != nil {
		return err
	}
	hooks, err := os.MkdirTemp(r.dir, "hooks-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(hooks)
	// A child forked while the hook is open for writing would make it "text file busy".
	syscall.ForkLock.RLock()
	err = os.WriteFile(filepath.Join(hooks, "pre-push"), []byte(prePush), 0o755)
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	g = g.withEnv("MM_JOB_REF=" + p.JobRef).withConfig("core.hooksPath=" + hooks)
	return r.send(ctx, g, []string{"--force-with-lease=" + heads + p.Branch + ":" + p.Old, "--force-with-lease=" + p.JobRef + ":"},
		p.Commit+":"+heads+p.Branch, p.JobCommit+":"+p.JobRef)
}

// send runs git push, with none of the habits that the user's config may give it.
func (r *Repo) send(ctx context.Context, g git, options []string, refspecs ...string) error {
	args := []string{"push", "--atomic", "--progress", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--no-force-if-includes"}
	if r.remote.Local {
		args = append(args, "--receive-pack="+localReceiver)
	}
	args = slices.Concat(args, options, []string{"--", r.remote.URL}, refspecs)
	return classify(g.withConfig("push.pushOption=").run(ctx, args...), r.remote)
}

// checkPush finds out, sending nothing, whether the remote takes pushes from us.
// Its hooks and branch protection show only when a push is made.
func (r *Repo) checkPush(ctx context.Context) error {
	probe, err := r.CommitFiles(nil, "Probe", ownIdentity, time.Unix(1, 0))
	if err != nil {
		return err
	}
	g, err := r.wire(ctx)
	if err != nil {
		return err
	}
	return r.send(ctx, g, []string{"--dry-run"}, "+"+probe+":refs/mm/probe")
}
