package interactive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

const resumedNote = "(Your work was moved to the user's own checkout, which may hold changes of theirs too. " +
	"Your changes are in its files, though perhaps not as commits, and running processes are gone. " + howToCommit + ")"

// Resume brings the chosen job's changes into the checkout, and makes its
// conversation the session's. It says what it did. If it fails, no file has changed.
func (s *Session) Resume(ctx context.Context) (string, error) {
	job := s.choices.Job
	// The checkout's config may name programs, so git reads it in a sandbox.
	box, err := s.host.Start(ctx, s.spec())
	if err != nil {
		return "", err
	}
	s.guard.Arm()
	defer func() {
		box.Close()
		s.warn(s.guard.Undo()...)
	}()
	git := boxedGit{box}
	if err := s.checkBase(ctx, git); err != nil {
		return "", err
	}
	did, err := s.bring(ctx, git)
	if err != nil {
		return "", err
	}
	s.history, s.note = slices.Clone(job.events), resumedNote
	if len(s.history) == 0 {
		s.note = job.untold()
	}
	for _, event := range s.history {
		if event.Kind == agentloop.KindReply {
			s.calls = nil
		}
		for _, call := range event.Calls {
			s.calls = append(s.calls, callOf(call))
		}
		s.calls = slices.DeleteFunc(s.calls, func(call Call) bool { return call.ID == event.CallID })
	}
	s.closeCalls()
	return did, nil
}

// checkBase makes sure that the checkout has grown from the commit that the job began on.
func (s *Session) checkBase(ctx context.Context, git boxedGit) error {
	job := s.choices.Job
	base, repo := job.Base.Commit, cmp.Or(job.Spec.Checkout, job.Spec.Repo)
	if !s.checkout {
		return fmt.Errorf("%s is not a git checkout; run this in a checkout of %s, where job %s worked", s.Root, repo, job.ID)
	}
	if _, err := git.run(ctx, nil, "rev-parse", "--git-dir"); err != nil || base == "" {
		return err
	}
	if _, err := git.run(ctx, nil, "cat-file", "-e", "--end-of-options", base+"^{commit}"); err != nil {
		return fmt.Errorf("this is the wrong checkout, or it is behind: job %s worked on %s at %.12s, and %s lacks that commit; "+
			"run this in a checkout of that repository, after git fetch", job.ID, repo, base, s.Root)
	}
	if !git.inHead(ctx, base) {
		return fmt.Errorf("this checkout is on the wrong branch, or is behind: job %s began at %.12s of %s, which HEAD does not have; "+
			"switch or pull, %s", job.ID, base, cmp.Or(job.Base.Branch, "no branch"), job.apart())
	}
	return nil
}

// bring applies the job's changes to the files, all or none. git apply changes
// only lines that are as the job found them, so it cannot overwrite anyone's work.
func (s *Session) bring(ctx context.Context, git boxedGit) (string, error) {
	const there = "its changes are here already"
	job := s.choices.Job
	if job.Delivery != nil && job.Delivery.Commit != "" && git.inHead(ctx, job.Delivery.Commit) {
		return there, nil
	}
	patches := [][]byte{job.patch}
	if job.end != "" {
		own, err := s.patchFromLog(ctx)
		if err != nil {
			return "", fmt.Errorf("reading the changes of job %s: %w", job.ID, err)
		}
		if patches = append(patches, own); job.State == queue.Cancelled && job.Spec.Uncommitted == nil {
			patches = patches[1:]
		}
	}
	var conflict error
	for _, patch := range slices.DeleteFunc(patches, func(patch []byte) bool { return len(patch) == 0 }) {
		// A change of mode applies both ways, and so does one to lines that have a twin. The closer fit decides.
		forward, clash := git.misfits(ctx, patch)
		if back, err := git.misfits(ctx, patch, "--reverse"); err == nil && (clash != nil || back <= forward) {
			return there, nil
		}
		if clash != nil {
			_, brief := git.run(ctx, patch, "apply", "--check", "--whitespace=nowarn")
			conflict = cmp.Or(brief, clash)
			continue
		}
		// Once begun, this is not to be left half done.
		listed, err := git.run(context.WithoutCancel(ctx), patch, "apply", "--apply", "--numstat", "--whitespace=nowarn")
		var names []string
		for line := range strings.Lines(listed) {
			names = append(names, strings.TrimSpace(line[strings.LastIndexByte(line, '\t')+1:]))
		}
		return fmt.Sprintf("brought in its changes to %s: %s", phrase.Count(len(names), "file"), safetext.Line(strings.Join(names, ", "), 300)), err
	}
	if conflict != nil {
		return "", fmt.Errorf("the changes of job %s conflict with this checkout's, so no file was touched (%w); stash yours, %s", job.ID, conflict, job.apart())
	}
	return "it changed no file", nil
}

// patchFromLog works out the agent's changes from the job's snapshots, in a store that is thrown away.
func (s *Session) patchFromLog(ctx context.Context) ([]byte, error) {
	job := s.choices.Job
	scratch, err := os.MkdirTemp("", "mm-resume-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	remote, err := gitops.ParseRemote(s.Root, "")
	if err != nil {
		return nil, err
	}
	want := gitops.Base{Branch: job.Base.Branch, Commit: job.Base.Commit}
	if want.Commit == "" {
		want.Tree = gitops.EmptyTree
	}
	repo, err := gitops.NewCache(gitops.Options{Dir: filepath.Join(scratch, "mirror")}).Open(ctx, remote, want, scratch)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	for _, pack := range job.packs {
		if err := repo.Unpack(ctx, pack); err != nil {
			return nil, err
		}
	}
	if job.carried == "" {
		return repo.Patch(ctx, cmp.Or(job.start, repo.Base().Tree), job.end)
	}
	whole, err := repo.Merge(ctx, job.carried, cmp.Or(job.start, job.carried), job.end)
	if err != nil {
		return nil, err
	}
	return repo.Patch(ctx, repo.Base().Tree, whole)
}

// boxedGit is git in a sandbox around the user's checkout.
type boxedGit struct{ box *sandbox.Box }

func (g boxedGit) run(ctx context.Context, input []byte, args ...string) (string, error) {
	stdout, _, err := g.output(ctx, input, args...)
	return stdout, err
}

// misfits tries a patch. It returns how many remarks git makes, which is one
// more for each hunk that is not at its line, and each mode that is not as expected.
func (g boxedGit) misfits(ctx context.Context, patch []byte, flags ...string) (int, error) {
	_, remarks, err := g.output(ctx, patch, append([]string{"apply", "--check", "--verbose", "--whitespace=nowarn"}, flags...)...)
	return strings.Count(remarks, "\n"), err
}

func (g boxedGit) output(ctx context.Context, input []byte, args ...string) (_, _ string, _ error) {
	var stdout, stderr strings.Builder
	result, err := g.box.Run(ctx, sandbox.Command{
		Args: append([]string{"git"}, args...), Stdin: bytes.NewReader(input), Stdout: &stdout, Stderr: &stderr, Timeout: 5 * time.Minute,
	})
	if err == nil && (result.ExitCode != 0 || result.TimedOut) {
		err = errors.New("git: " + safetext.Line(strings.ReplaceAll(strings.TrimSpace(stderr.String()), "\nerror:", ";"), 400))
	}
	return stdout.String(), stderr.String(), err
}

func (g boxedGit) inHead(ctx context.Context, commit string) bool {
	_, err := g.run(ctx, nil, "merge-base", "--is-ancestor", "--end-of-options", commit, "HEAD")
	return err == nil
}
