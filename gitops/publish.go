package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// Publication is what a job pushes, and how far that has come.
type Publication struct {
	// Branch goes from Old, which is "" for a new branch, to Commit.
	Branch, Commit, Old string
	// Replace lets Commit take the place of Old without descending from it.
	Replace bool
	// OnOldBase lets Commit go even if the base branch has dropped the base.
	OnOldBase bool
	// JobRef, a full name under refs/mm/, is created at JobCommit. That it exists
	// on the remote is the record that this job was published.
	JobRef, JobCommit string
	// Confirm, if set, is called just before each push, and can stop it.
	Confirm func(context.Context) error

	// Publish updates the rest, even when it fails. The caller gives what it knows of the first two.
	Limits
	// Arrived is set once the branch has had the job's commit. It is then not pushed again.
	Arrived bool
	// Record is the commit at JobRef, if there is one: JobCommit, a copy of it
	// with no files, or another attempt's. The Repo has it.
	Record string
	// Refusal is why the remote did not take JobCommit.
	Refusal error
}

// Limits are what a remote does not take, whichever job asks.
type Limits struct {
	NoAtomic bool `json:"no_atomic,omitempty"`
	NoJobRef bool `json:"no_job_ref,omitempty"`
}

// Publish pushes as much as the remote takes: the branch and the job's ref at
// once, or else the branch, and the ref after it. Once the job's ref exists, at
// whichever commit, it changes nothing and succeeds, whatever has become of the
// branch since. It fails with ErrRewritten sooner than upload a base that the remote has dropped.
func (r *Repo) Publish(ctx context.Context, p *Publication) error {
	if err := r.checkPublication(ctx, p); err != nil {
		return err
	}
	if err := r.look(ctx, p); err != nil {
		return err
	}
	pushing := !p.Arrived
	if pushing {
		if err := r.pushBranch(ctx, p); err != nil {
			return err
		}
	}
	if p.Record != "" || p.NoJobRef {
		return nil
	}
	err := r.offerRecord(ctx, p)
	// A ref that is there but hidden from us is no cause to fail either.
	if !errors.Is(err, ErrRefused) && !errors.Is(err, errStale) {
		return err
	}
	// Only a remote that has just taken the branch, and has no file to object to, shows that the ref is the cause.
	p.NoJobRef = pushing && errors.Is(err, ErrRefused) && !errors.Is(err, errFumbled)
	return nil
}

// pushBranch gets the branch onto the remote, with the job's ref if it can.
func (r *Repo) pushBranch(ctx context.Context, p *Publication) error {
	uploaded, err := r.pushLFS(ctx, p.Commit)
	if uploaded && err == nil {
		err = r.look(ctx, p) // that may have taken long
	}
	if err != nil || p.Arrived {
		return err
	}
	if p.Limits == (Limits{}) {
		err := r.offerRecord(ctx, p)
		p.NoAtomic = errors.Is(err, errNoAtomic)
		if !p.NoAtomic && !errors.Is(err, ErrRefused) {
			return err
		}
	}
	if p.Arrived {
		return nil // a server that hides the job's ref refuses it, and still moves the branch
	}
	if err := r.attempt(ctx, p, ""); !p.Arrived {
		return err
	}
	return nil
}

// offerRecord pushes the job's commit or, if that is refused, a copy with no files.
func (r *Repo) offerRecord(ctx context.Context, p *Publication) error {
	err := r.attempt(ctx, p, p.JobCommit)
	if !errors.Is(err, ErrRefused) {
		return err
	}
	p.Refusal = err
	whole, err := r.objects.commit(p.JobCommit)
	if err != nil {
		return err
	}
	empty, err := r.CommitFiles(nil, whole.Message, Identity{whole.Author.Name, whole.Author.Email}, whole.Author.When)
	if err != nil {
		return err
	}
	return r.attempt(ctx, p, empty)
}

// attempt makes one push, and notes what came of it.
func (r *Repo) attempt(ctx context.Context, p *Publication, record string) error {
	if p.Confirm != nil {
		if err := p.Confirm(ctx); err != nil {
			return err
		}
	}
	pushErr := r.push(ctx, p, record)
	if pushErr == nil {
		p.Arrived, p.Record = true, record
		return nil
	}
	// The reply may be all that was lost, or another worker may have been first.
	if err := r.look(ctx, p); err != nil || p.Record != "" {
		return err
	}
	return pushErr
}

// Message returns the message of a commit.
func (r *Repo) Message(commit string) (string, error) {
	c, err := r.objects.commit(commit)
	if err != nil {
		return "", err
	}
	return c.Message, nil
}

// HasFile reports whether there is such a commit, with that file in it.
func (r *Repo) HasFile(commit, name string) bool {
	c, err := r.objects.commit(commit)
	return err == nil && r.objects.has(c.TreeHash.String(), name)
}

func checkJobRef(ref string) error {
	if !strings.HasPrefix(ref, "refs/mm/") || refProblem(ref) != "" {
		return fmt.Errorf("%q is not a ref under refs/mm/", ref)
	}
	return nil
}

func (r *Repo) checkPublication(ctx context.Context, p *Publication) error {
	if err := cmp.Or(CheckBranchName(p.Branch), checkJobRef(p.JobRef), checkHashes(p.Commit, p.JobCommit)); err != nil || p.Old == "" {
		return err
	}
	if err := checkHashes(p.Old); err != nil || p.Replace {
		return err
	}
	// A push that names the old value is forced, so git would not check this.
	descends, err := r.descends(ctx, p.Commit, p.Old)
	if err == nil && !descends {
		return fail(ErrBranchMoved, "the commit %.12s does not descend from %.12s, where %q is: publish on a new branch", p.Commit, p.Old, p.Branch)
	}
	return err
}
