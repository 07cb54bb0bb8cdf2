// Package jobspec turns a job as a person typed it, in flags or in the dashboard, into one
// that a worker can run. It refuses all that can be refused without a worker.
package jobspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/queue"
)

// Options say where a job is submitted, and what it takes from the submitter's disk.
type Options struct {
	Env *config.Env
	// Embedded is set if the queue is on this machine, so that its workers can see the submitter's folders.
	Embedded bool
	// ConfigFile, if set, is read into the job's Config.
	ConfigFile string
	// Uncommitted makes the job start from a checkout's uncommitted changes too.
	Uncommitted bool
}

// Prepare is Build for a job that takes nothing from the submitter's disk.
func Prepare(ctx context.Context, spec queue.Spec, env *config.Env, embedded bool) (queue.Spec, error) {
	_, err := Options{Env: env, Embedded: embedded}.Build(ctx, &spec)
	return spec, err
}

// Build tidies and checks a job. It returns the objects of any uncommitted changes.
func (o Options) Build(ctx context.Context, spec *queue.Spec) (pack []byte, err error) {
	spec.Request = strings.TrimSpace(strings.ReplaceAll(spec.Request, "\r\n", "\n"))
	spec.Deliver, spec.Expect, spec.Priority = lower(spec.Deliver), lower(spec.Expect), lower(spec.Priority)
	spec.Pool = lower(strings.TrimSpace(spec.Pool))
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	for _, branch := range []string{spec.Branch, spec.Head} {
		if err := gitops.CheckBranchName(branch); branch != "" && err != nil {
			return nil, err
		}
	}
	if o.ConfigFile != "" {
		if spec.Config, err = config.ReadFile(o.ConfigFile); err != nil {
			return nil, err
		}
	}
	if _, err := config.Resolve(spec.Profile, config.Layer{Name: cmp.Or(o.ConfigFile, "the config"), Text: spec.Config}); err != nil {
		return nil, err
	}
	return o.Locate(ctx, spec)
}

func lower[Word ~string](word Word) Word { return Word(strings.ToLower(string(word))) }

// Locate replaces the repository as typed with one that means the same to a
// worker in another folder, at a later time. It returns the objects of any
// uncommitted changes.
func (o Options) Locate(ctx context.Context, spec *queue.Spec) (pack []byte, err error) {
	// With a fleet, file:// names a folder of the workers, which need not exist here.
	if !o.Embedded && strings.HasPrefix(spec.Repo, "file://") && !o.Uncommitted {
		return nil, nil
	}
	remote, err := gitops.ParseRemote(spec.Repo, o.Env.RepoServer())
	if err != nil {
		return nil, err
	}
	if !remote.Local {
		if o.Uncommitted {
			return nil, errors.New("--uncommitted needs --repo to be a local checkout")
		}
		spec.Repo = remote.URL
		return nil, nil
	}
	local, err := gitops.InspectLocal(ctx, remote.Key())
	if err != nil {
		return nil, err
	}
	if o.Uncommitted {
		if pack, err = capture(ctx, spec, local); err != nil {
			return nil, err
		}
	}
	if spec.Deliver == queue.DeliverPR {
		if o.Embedded {
			spec.Checkout = local.Root
		}
		return pack, useOrigin(spec, local)
	}
	if !o.Embedded && !strings.HasPrefix(spec.Repo, "file://") {
		return nil, fmt.Errorf("a fleet's workers cannot see %s; give --repo a URL, add --deliver pr to use its origin, "+
			"or write it as file:// if they share this disk", local.Root)
	}
	spec.Repo, spec.Branch = local.Root, cmp.Or(spec.Branch, local.Branch)
	if spec.Deliver == queue.DeliverPush && slices.Contains(local.CheckedOut, spec.Branch) {
		return nil, fmt.Errorf("%s is checked out in %s, and mm never changes a checkout; "+
			"use --deliver branch, or push onto another branch", spec.Branch, local.Root)
	}
	return pack, nil
}

func capture(ctx context.Context, spec *queue.Spec, local gitops.Local) ([]byte, error) {
	if spec.Branch != "" && spec.Branch != local.Branch {
		return nil, fmt.Errorf("the uncommitted changes are not on the branch %q; leave out --branch or --uncommitted", spec.Branch)
	}
	snapshot, pack, err := gitops.CaptureUncommitted(ctx, local.Root)
	spec.Branch, spec.Uncommitted = local.Branch, &queue.Uncommitted{Commit: snapshot.Head, Tree: snapshot.Tree}
	return pack, err
}

func useOrigin(spec *queue.Spec, local gitops.Local) error {
	if local.Origin == "" {
		return fmt.Errorf("%s has no remote named origin to open a pull request on; add one, or use --deliver branch", local.Root)
	}
	origin, err := gitops.ParseRemote(local.Origin, "")
	if err != nil {
		return fmt.Errorf("the origin of %s: %w", local.Root, err)
	}
	spec.Repo = origin.URL
	return nil
}
