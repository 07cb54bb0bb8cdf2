package gitops

import (
	"context"
	"errors"
)

// look notes what the remote has of a publication. If the branch has yet to arrive, it says why it cannot.
func (r *Repo) look(ctx context.Context, p *Publication) error {
	l, err := r.list(ctx, p.JobRef, "HEAD")
	if err != nil {
		return err
	}
	if record := l.refs[p.JobRef]; record != "" {
		if _, err := r.objects.commit(record); err != nil {
			if err := r.fetchAside(ctx, p.JobRef); err != nil {
				return err
			}
		}
		p.Arrived, p.Record = true, record
		return nil
	}
	if !p.Arrived && l.refs[heads+p.Branch] != p.Old {
		p.Arrived, err = r.holds(ctx, l, p.Branch, p.Commit)
	}
	if p.Arrived || err != nil {
		return err
	}
	if !p.OnOldBase {
		if err := r.checkBaseKept(ctx, l); err != nil {
			return err
		}
	}
	return l.expect(r.remote, p.Branch, p.Old)
}

// Holds reports whether a branch of the remote has the commit, at its tip or before.
func (r *Repo) Holds(ctx context.Context, branch, commit string) (bool, error) {
	l, err := r.list(ctx)
	if err != nil {
		return false, err
	}
	return r.holds(ctx, l, branch, commit)
}

func (r *Repo) holds(ctx context.Context, l listing, branch, commit string) (bool, error) {
	tip := l.refs[heads+branch]
	if tip == "" || tip == commit {
		return tip != "", nil
	}
	if err := r.fetchListed(ctx, branch, tip); err != nil {
		return false, err
	}
	return r.descends(ctx, tip, commit)
}

// checkBaseKept makes sure that a push would not bring back commits that someone
// has taken off the remote. It fetches the base branch if that has moved on,
// without which git would also send all of its history again.
func (r *Repo) checkBaseKept(ctx context.Context, l listing) error {
	switch base := r.base; {
	case base.Commit == "":
		return nil
	case base.Branch == "":
		if tip := l.refs["HEAD"]; tip != "" {
			_ = r.fetchTip(ctx, "", tip) // without it, the push is slow but right
		}
		return nil
	case l.refs[heads+base.Branch] != "":
		// A branch left over from before a purge must not count: a merge would undo the purge.
		if kept, err := r.holds(ctx, l, base.Branch, base.Commit); kept || err != nil {
			return err
		}
	default:
		// It was renamed, or merged and deleted, or deleted to be rid of it.
		if err := r.fetchAside(ctx, "+"+heads+"*:refs/theirs/*"); err != nil {
			return err
		}
		if holder, err := r.git().line(ctx, "for-each-ref", "--count=1", "--contains", base.Commit, "refs/theirs/"); holder != "" || err != nil {
			return err
		}
	}
	return fail(ErrRewritten, "the branch %q of %s no longer has %.12s, which the job began from", r.base.Branch, r.remote.Key(), r.base.Commit)
}

// BaseIsInCheckout reports whether the remote is a person's own checkout that
// still stores the base, as after an amend or a rebase. A branch there publishes nothing.
func (r *Repo) BaseIsInCheckout(ctx context.Context) bool {
	if !r.remote.Local {
		return false
	}
	root, bare, err := findRoot(ctx, r.remote.URL)
	return err == nil && !bare && git{dir: root, user: true}.run(ctx, "cat-file", "-e", r.base.Commit) == nil
}

// Follows reports whether the base is that commit, or descends from it. Every base follows "".
func (r *Repo) Follows(ctx context.Context, commit string) (bool, error) {
	if commit == "" {
		return true, nil
	}
	return r.descends(ctx, r.base.Commit, commit)
}

// descends is false for an ancestor that the Repo lacks.
func (r *Repo) descends(ctx context.Context, commit, ancestor string) (bool, error) {
	if err := checkHashes(commit, ancestor); err != nil {
		return false, err
	}
	err := r.git().run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if failed(err) {
		return false, nil
	}
	return err == nil, err
}

// fetchListed is fetchTip for a tip that the remote has just listed.
func (r *Repo) fetchListed(ctx context.Context, branch, tip string) error {
	err := r.fetchTip(ctx, branch, tip)
	if errors.Is(err, ErrNoBranch) {
		return fail(ErrTransient, "the branch %q of %s changed while it was being fetched: try again", branch, r.remote.Key())
	}
	return err
}

func (r *Repo) fetchTip(ctx context.Context, branch, tip string) error {
	if r.mirror == nil {
		return r.fetchAside(ctx, tip)
	}
	wire, err := r.cache.wire(ctx, r.remote)
	if err != nil {
		return err
	}
	return r.mirror.fetch(ctx, wire, r.remote, branch, tip)
}

// fetchAside fetches into the job's own store, and not the mirror.
func (r *Repo) fetchAside(ctx context.Context, refspec string) error {
	g, err := r.wire(ctx)
	if err != nil {
		return err
	}
	return classify(g.run(ctx,
		"fetch", "--progress", "--prune", "--no-prune-tags", "--no-tags", "--update-shallow", "--no-recurse-submodules", "--no-write-fetch-head", "--", r.remote.URL, refspec), r.remote)
}
