package attempt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
	"example.com/mm/queue"
)

// Clone is a job's repository at one base commit. To move to another base is to get another Clone.
type Clone struct {
	*Attempt
	Repo     *gitops.Repo
	Identity gitops.Identity
	// Config is empty until Configure.
	Config config.Job
	// Work names what the job is asked, in the commits of a pull request or a standing branch.
	Work           string
	start, carried string
}

// Fetch returns the job's repository at a base that an earlier attempt fixed or, if that is empty, at the one that was asked for.
func (a *Attempt) Fetch(ctx context.Context, fixed queue.Base) (c Clone, err error) {
	began := time.Now()
	if a.scratch, err = a.Host.NewScratch(a.ID); err != nil {
		return c, err
	}
	a.OnClose(a.scratch.Remove)
	want := gitops.Base{Branch: cmp.Or(fixed.Branch, a.Spec.Branch), Commit: fixed.Commit}
	if a.Spec.Uncommitted != nil {
		want.Commit = cmp.Or(want.Commit, a.Spec.Uncommitted.Commit)
	}
	if fixed.Branch != "" && fixed.Commit == "" {
		want.Tree = gitops.EmptyTree // an earlier attempt began on an empty repository
	}
	if c, err = (Clone{Attempt: a}).At(ctx, want); err != nil {
		return c, FailAs(queue.ReasonRepo, err)
	}
	if part := a.Spec.Part; part != nil && part.Start != nil {
		if err := c.UnpackOf(ctx, part.Job, part.Start.Pack); err != nil {
			return c, err
		}
		c.start = part.Start.Tree
	}
	c.Identity = a.identity(ctx)
	a.Step(fmt.Sprintf("fetched %s at %.12s", cmp.Or(c.Base().Branch, "HEAD"), cmp.Or(c.Base().Commit, "no commit")), time.Since(began))
	return c, nil
}

func (a *Attempt) identity(ctx context.Context) gitops.Identity {
	switch git, remote := a.Host.Settings.Git, a.Remote(); {
	case git.Name != "":
		return gitops.Identity{Name: git.Name, Email: git.Email}
	case remote.Local:
		return gitops.UserIdentity(ctx, remote.Path)
	case a.Host.Local:
		return gitops.UserIdentity(ctx, a.Spec.Checkout)
	}
	return gitops.UserIdentity(ctx, "")
}

// At returns the same repository at another base.
func (c Clone) At(ctx context.Context, want gitops.Base) (Clone, error) {
	remote, err := c.Host.Remote(c.Spec.Repo)
	if err != nil {
		return c, err
	}
	err = c.WithFreshToken(func() (err error) {
		c.Repo, err = c.Host.Mirrors.Open(ctx, remote, want, c.Path(""))
		return err
	})
	if err == nil {
		c.mirrored = true
		c.OnClose(func() { c.Repo.Close() })
	}
	return c, err
}

// Base returns the clone's base as the job's record has it.
func (c Clone) Base() queue.Base {
	return queue.Base{Branch: c.Repo.Base().Branch, Commit: c.Repo.Base().Commit}
}

// BaseTree returns the tree of the base commit.
func (c Clone) BaseTree() string { return c.Repo.Base().Tree }

// StartTree returns the tree that the job's change is made on and compared with: the base's, unless it builds on other parts.
func (c Clone) StartTree() string { return cmp.Or(c.start, c.BaseTree()) }

// From returns the clone with another StartTree.
func (c Clone) From(tree string) Clone {
	c.start = tree
	return c
}

// Carrying returns the clone with a workspace that begins as this tree: an open pull request, merged with the base.
// The job's change is still compared with the base, and so includes it.
func (c Clone) Carrying(tree string) Clone {
	c.carried = tree
	return c
}

// Carries reports whether the job goes on from an open pull request.
func (c Clone) Carries() bool { return c.carried != "" }

// FirstTree returns the tree that a workspace begins as.
func (c Clone) FirstTree() string { return cmp.Or(c.carried, c.StartTree()) }

// Mends reports whether all that is left for a model is to fix what fails, since a command or earlier work has done what was asked.
func (c Clone) Mends() bool {
	if c.Carries() {
		return c.Log().Repair().Checks
	}
	return c.Spec.Run != ""
}

// Configure returns the clone with the job's config. The repository's part is read from where no job
// can have changed it: the base commit, or for a follow-up, the branch that its pull request is for.
func (c Clone) Configure(ctx context.Context) (_ Clone, err error) {
	source := c
	if c.Spec.Rules != "" {
		if source, err = c.At(ctx, gitops.Base{Branch: c.Spec.Rules}); err != nil {
			return c, err
		}
	}
	files, err := source.Repo.FS(source.BaseTree())
	if err != nil {
		return c, err
	}
	repos, err := setup.RepoConfig(files)
	if err != nil {
		return c, err
	}
	cfg, err := config.Resolve(c.Spec.Profile, repos, config.Layer{Name: "the job's config", Text: c.Spec.Config})
	if err != nil {
		return c, err
	}
	cfg.Tries = cmp.Or(c.Spec.Tries, cfg.Tries)
	if c.Spec.Part != nil {
		// These rules are for the whole to meet, and nobody answers a part's question.
		cfg.Validate.Require, cfg.Validate.RequireTests, cfg.Validate.Protect = nil, false, nil
		cfg.Tools = slices.DeleteFunc(cfg.Tools, func(name string) bool { return name == "ask_user" })
	}
	cfg.Validate.Require = append(cfg.Validate.Require, c.Spec.Checks...)
	if c.Spec.Uncommitted != nil {
		// The transcript would show work that its owner has not chosen to publish.
		cfg.Transcript = cmp.Or(cfg.Transcript, config.TranscriptSummary)
	}
	c.Config = c.Host.Settings.Limits.Cap(cfg)
	return c, nil
}

// Env is what setup, commands and checks get on top of the sandbox's own environment.
func (c Clone) Env() map[string]string {
	env := setup.Env(c.Identity, c.Config)
	if c.Spec.Part != nil {
		env["MM_PART"] = c.Spec.Part.Name
	}
	return env
}

// PartName returns the name of the part that the job is, or "".
func (a *Attempt) PartName() string { return cmp.Or(a.Spec.Part, &queue.PartOf{}).Name }

// Unpack loads git objects that are stored with the job. It passes over an empty name.
func (c Clone) Unpack(ctx context.Context, names ...string) error {
	return c.UnpackOf(ctx, c.ID, names...)
}

// UnpackOf is Unpack for those of another job.
func (c Clone) UnpackOf(ctx context.Context, id string, names ...string) error {
	for _, name := range names {
		if name == "" {
			continue
		}
		pack, err := c.Queue.Blob(ctx, id, name)
		if err != nil {
			return err
		}
		if err := c.Repo.Unpack(ctx, pack); err != nil {
			return err
		}
	}
	return nil
}

// ChangedPaths lists the files in which two trees differ.
func (c Clone) ChangedPaths(from, to string) ([]string, error) {
	changes, err := c.Repo.Changes(from, to)
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths, err
}
