package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"sync"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/report/commitmsg"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/attempt"
	"example.com/mm/worker/internal/tidy"
)

// The kinds of finding that come from the workspace and not from the gate.
const (
	FindingLeftOut     = "left_out"
	FindingSubmodule   = "submodule_change_left_out"
	FindingUncommitted = "uncommitted_left_out"
)

// Change is what a job made of its workspace.
type Change struct {
	// Tree is what the gate judges, and exactly what is published. It is "" if nothing could be collected.
	Tree string
	// Changed is false if the job left nothing to publish.
	Changed bool
	attempt.Diff
	// Findings say what was left out of Tree. They are not masked.
	Findings []queue.Finding

	head    string   // the agent's last commit, or else the base
	omitted []string // the paths that are in the workspace and were kept out of Tree
}

// Own returns what the job itself changed, which is less than the change if it goes on from a pull request. Its patch is only for reading.
func (c Change) Own(ctx context.Context, job attempt.Clone) (d attempt.Diff, err error) {
	if !job.Carries() {
		return c.Diff, nil
	}
	if d.Files, err = job.Files(job.FirstTree(), c.Tree); err == nil {
		d.Patch, err = job.Repo.Patch(ctx, job.FirstTree(), c.Tree)
	}
	return d, err
}

// Commit commits the change, after any commits that the agent made.
func (c Change) Commit(ctx context.Context, job attempt.Clone, message string) (string, error) {
	author := fmt.Sprintf("%s <%s>", job.Identity.Name, job.Identity.Email)
	return job.Repo.Commit(ctx, gitops.Plan{
		Tree: c.Tree, Head: c.head, Omit: c.omitted, Message: message, Title: safetext.Line(job.Spec.Title, math.MaxInt),
		SignOff: job.Config.SignOff, JobID: job.ID, Identity: job.Identity, Time: time.Now(), Work: job.Work,
		Clean: func(agents string) string { return commitmsg.Own(job.Redact(agents), author) },
	})
}

// Salvage collects the logged work without a checkout or a sandbox.
func Salvage(ctx context.Context, job attempt.Clone) (Change, error) {
	w := &Workspace{job: job}
	if err := w.loadSnapshots(ctx, job.Log()); err != nil {
		return Change{}, err
	}
	return w.collect(ctx, nil)
}

// Collect turns the saved workspace into a change, and stores its patch with the job.
func (w *Workspace) Collect(ctx context.Context) (Change, error) {
	return w.collect(ctx, w.checkout.LeftOut())
}

func (w *Workspace) collect(ctx context.Context, leftOut []gitops.LeftOut) (c Change, err error) {
	if !w.job.Carries() { // which adds one commit to the pull request
		c.head = w.saved.Head
	}
	for _, left := range leftOut {
		kind := FindingLeftOut
		if left.Submodule {
			kind = FindingSubmodule
		}
		c.Findings = append(c.Findings, queue.Finding{Kind: kind, Subject: left.Path, Detail: "Not in the commit: " + left.Why + "."})
	}
	committed, err := w.job.Repo.Touched(w.saved.Head)
	if err != nil {
		return c, err
	}
	edited, err := w.omitScratch(&c)
	if err != nil {
		return c, err
	}
	// Whether it was a snapshot that left a file out depends on its size, and the order should not.
	slices.SortStableFunc(c.Findings, func(a, b queue.Finding) int { return cmp.Compare(a.Subject, b.Subject) })
	if len(committed) > 0 {
		if err := w.omitUncommitted(&c, slices.Concat(committed, edited)); err != nil {
			return c, err
		}
	}
	base := w.job.StartTree()
	if c.Tree, err = w.job.Repo.Graft(w.saved.Tree, w.job.FirstTree(), c.omitted); err != nil {
		return c, err
	}
	c.Changed = c.Tree != base && len(committed)+len(edited) > 0
	if c.Changed {
		if c.Diff, err = w.job.Diff(ctx, c.Tree); err != nil {
			return c, err
		}
	}
	return c, w.job.Claim.SetPatch(ctx, c.Patch)
}

// leftover is a changed file that does not look like the job's work.
type leftover struct {
	path, what string
	bySetup    bool
	// folder is set if all of that is left over.
	folder string
}

// omitScratch keeps what is not the job's work out of the result, and returns
// the paths that the job did change.
func (w *Workspace) omitScratch(c *Change) (edited []string, err error) {
	changes, before, after, err := w.compare(w.start.Tree, w.saved.Tree)
	if err != nil {
		return nil, err
	}
	bySetup, err := w.leftBySetup()
	if err != nil {
		return nil, err
	}
	moved, sorter := movedIn(changes), w.sorter(before, after)
	var leftovers []leftover
	for _, change := range changes {
		l := leftover{path: change.Path, bySetup: bySetup[change.Path]}
		switch added := change.Status == "added"; {
		case l.bySetup && added:
			l.what = "made by setup"
		case l.bySetup:
			// The gate then sees setup alter a tracked file, which is never green.
			l.what = change.Status + " by setup"
		case added:
			l.folder, l.what = sorter.ToolFolder(change.Path)
			if l.what == "" && change.Mode.IsRegular() && !moved(change) {
				l.what = sorter.Scratch(change.Path)
			}
		}
		if l.what == "" {
			edited = append(edited, change.Path)
		} else {
			leftovers = append(leftovers, l)
		}
	}
	references := sync.OnceValue(func() tidy.References { return tidy.FindReferences(before, after, edited) })
	for _, l := range leftovers {
		if !l.bySetup && l.folder == "" && references().Need(after, l.path) {
			edited = append(edited, l.path)
		} else {
			c.omit(l.path, queue.Finding{Kind: FindingLeftOut, Subject: cmp.Or(l.folder, l.path), Detail: "Not in the commit: " + l.what + "."})
		}
	}
	return edited, nil
}

func (w *Workspace) sorter(before, after fs.FS) tidy.Sorter {
	return tidy.NewSorter(before, after, w.job.Spec.Request+" "+w.job.Spec.Run)
}

// largeScratch is the workspace's gitops.Sieve. It picks only what omitScratch would leave out, as things stand.
// It spares what setup made, since leftBySetup knows that only from a snapshot.
func (w *Workspace) largeScratch(after fs.FS, changed, large []string) (out []gitops.LeftOut) {
	if w.setUp == "" {
		return nil
	}
	before, err := w.job.Repo.FS(w.start.Tree)
	setUp, missing := w.job.Repo.FS(w.setUp)
	if err != nil || missing != nil {
		return nil // collect reports it
	}
	sorter := w.sorter(before, after)
	references := sync.OnceValue(func() tidy.References { return tidy.FindReferences(before, after, changed) })
	for _, name := range large {
		if _, err := fs.Lstat(setUp, name); err == nil {
			continue
		}
		if what := sorter.Disposable(name); what != "" && !references().Need(after, name) {
			out = append(out, gitops.LeftOut{Path: name, Why: what})
		}
	}
	return out
}

// movedIn returns a test for whether a new file is one that the changes delete
// elsewhere: it has that file's name, or its content and its extension.
func movedIn(changes []gitops.Change) func(gitops.Change) bool {
	names, contents := map[string]bool{}, map[string]bool{}
	for _, c := range changes {
		if c.Status == "deleted" {
			names[path.Base(c.Path)], contents[c.Hash+path.Ext(c.Path)] = true, true
		}
	}
	return func(c gitops.Change) bool { return names[path.Base(c.Path)] || contents[c.Hash+path.Ext(c.Path)] }
}

// leftBySetup returns the files that are as setup left them, and not as it found them.
func (w *Workspace) leftBySetup() (map[string]bool, error) {
	setUp := w.job.Log().SnapshotAfter(joblog.AfterSetup)
	if setUp == nil {
		return nil, nil
	}
	made, err := w.job.ChangedPaths(w.start.Tree, setUp.Tree)
	if err != nil {
		return nil, err
	}
	since, err := w.job.ChangedPaths(setUp.Tree, w.saved.Tree)
	return without(made, since), err
}

// without returns the set of those paths that are not among the others.
func without(paths, others []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[path] = true
	}
	for _, path := range others {
		delete(set, path)
	}
	return set
}

// omitUncommitted is for an agent that made commits, and so chose what belongs
// in them: the user's uncommitted files that it did not touch are left out.
func (w *Workspace) omitUncommitted(c *Change, touched []string) error {
	paths, err := w.job.ChangedPaths(w.job.FirstTree(), w.start.Tree)
	untouched := without(paths, touched)
	for _, path := range paths {
		if untouched[path] {
			const detail = "The agent neither committed nor edited it, so its uncommitted change is not in the result."
			c.omit(path, queue.Finding{Kind: FindingUncommitted, Subject: path, Detail: detail})
		}
	}
	return err
}

// omit leaves a file out. The files of one folder come in a row, and share its finding.
func (c *Change) omit(path string, why queue.Finding) {
	c.omitted = append(c.omitted, path)
	if n := len(c.Findings); n == 0 || c.Findings[n-1] != why {
		c.Findings = append(c.Findings, why)
	}
}

func (w *Workspace) compare(from, to string) (changes []gitops.Change, before, after fs.FS, err error) {
	if changes, err = w.job.Repo.Changes(from, to); err != nil {
		return nil, nil, nil, err
	}
	if before, err = w.job.Repo.FS(from); err != nil {
		return nil, nil, nil, err
	}
	after, err = w.job.Repo.FS(to)
	return changes, before, after, err
}
