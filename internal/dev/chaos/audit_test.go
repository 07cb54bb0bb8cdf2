//go:build linux

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// offence is a kind of broken promise.
type offence string

const (
	lost            offence = "jobs lost"
	duplicatePull   offence = "duplicate pull requests"
	duplicateCommit offence = "duplicate commits"
	duplicateBranch offence = "duplicate branches"
	unchecked       offence = "unchecked trees"
	overwritten     offence = "overwrites of others' work"
	unwanted        offence = "unwanted publications"
	garbled         offence = "steps lost or done twice"
	deadLink        offence = "dead links"
	leftover        offence = "leftover processes"
)

var offences = []offence{lost, duplicatePull, duplicateCommit, duplicateBranch, unchecked, overwritten, unwanted, garbled, deadLink, leftover}

type violation struct {
	offence offence
	job     string // if it is known
	detail  string
}

// audit is what the checker found. It takes no word of mm's for anything but the
// ids of the jobs: it reads the remotes, their pull requests and the process table.
type audit struct {
	violations []violation
	// landed has, for each job, the branches that it was pushed to.
	landed map[string][]landing

	trees, pulls, parts, personsCommits int
	// revived counts the deleted branches that came back as they were, on remotes where nothing can stop a late push.
	revived int
}

type landing struct{ branch, commit string }

func (a *audit) report(o offence, job, format string, args ...any) {
	a.violations = append(a.violations, violation{o, job, fmt.Sprintf(format, args...)})
}

func (a *audit) count(o offence) (n int) {
	for _, v := range a.violations {
		if v.offence == o {
			n++
		}
	}
	return n
}

// check holds the remotes against the acknowledged submits. It runs checks in folders under scratch.
func check(remotes []*remote, tasks []task, scratch string) (*audit, error) {
	a := &audit{landed: map[string][]landing{}}
	for i, r := range remotes {
		repo := filesystem.NewStorage(osfs.New(r.dir), cache.NewObjectLRUDefault())
		in := inspection{audit: a, remote: r, repo: repo, scratch: scratch, tasks: map[string]task{}}
		for _, t := range tasks {
			if t.repo == i {
				in.tasks[t.job] = t
			}
		}
		if err := in.pushes(); err != nil {
			return nil, err
		}
		in.outcomes()
	}
	return a, nil
}

// inspection is the audit of one remote.
type inspection struct {
	*audit
	remote  *remote
	repo    *filesystem.Storage
	scratch string
	tasks   map[string]task // by job
}

// pushes looks at every change that a branch ever had, so deleting one hides nothing.
func (in inspection) pushes() error {
	updates, err := in.remote.updates()
	for _, u := range updates {
		branch, isBranch := strings.CutPrefix(u.ref, "refs/heads/")
		switch {
		case u.byPerson && u.new != noCommit:
			in.personsCommits++
			err = errors.Join(err, in.survives(u))
		case u.byPerson || !isBranch:
		case u.new == noCommit:
			in.report(overwritten, "", "mm deleted %s", branch)
		default:
			err = errors.Join(err, in.push(branch, u))
		}
	}
	return err
}

func (in inspection) commit(hash string) (*object.Commit, error) {
	return object.GetCommit(in.repo, plumbing.NewHash(hash))
}

func (in inspection) tip(name string) (*object.Commit, error) {
	ref, err := in.repo.Reference(plumbing.ReferenceName(name))
	if err != nil {
		return nil, err
	}
	return object.GetCommit(in.repo, ref.Hash())
}

// survives makes sure that a person's commit is still on its branch.
func (in inspection) survives(u update) error {
	commit, err := in.commit(u.new)
	if err != nil {
		return err
	}
	kept := false
	if tip, gone := in.tip(u.ref); gone == nil {
		kept, err = commit.IsAncestor(tip)
	}
	if !kept {
		in.report(overwritten, "", "%s no longer has the person's commit %.12s", u.ref, u.new)
	}
	return err
}

var trailer = regexp.MustCompile(`(?m)^Mm-Job: (\w+)$`)

// jobOf returns the id that ends the name of a job's own branch.
func jobOf(branch string) string { return branch[strings.LastIndexByte(branch, '-')+1:] }

// push looks at one of mm's pushes, which must add one job's one commit, unless the job has parts.
func (in inspection) push(branch string, u update) error {
	commit, err := in.commit(u.new)
	if err != nil {
		return err
	}
	if t := in.tasks[jobOf(branch)]; t.kind == divided {
		return in.pushOfParts(t, branch, u, commit)
	}
	var job string
	if match := trailer.FindStringSubmatch(commit.Message); match != nil {
		job = match[1]
	}
	t, known := in.tasks[job]
	if !known {
		in.report(unwanted, job, "%.12s on %s is of no job that was acknowledged for this repository", u.new, branch)
		return nil
	}
	in.landed[job] = append(in.landed[job], landing{branch, u.new})
	parent, err := commit.Parent(0)
	if err != nil {
		return err
	}
	if u.old != noCommit && u.old != parent.Hash.String() {
		in.report(overwritten, job, "%s went from %.12s to %.12s, which is not its child", branch, u.old, u.new)
	}
	if strings.Contains(parent.Message, job) {
		in.report(duplicateCommit, job, "%.12s on %s has a parent of the same job", u.new, branch)
	}
	in.work(t, commit)
	return errors.Join(in.change(t, parent, commit), in.runCheck(t, commit))
}

// change makes sure that a commit adds its task's file and does nothing else.
// A stale tree on a new parent would undo other commits without removing them.
func (in inspection) change(t task, parent, commit *object.Commit) error {
	patch, err := parent.Patch(commit)
	if err != nil {
		return err
	}
	for _, file := range patch.FilePatches() {
		if from, to := file.Files(); t.kind == lister && to != nil && to.Path() == t.list() {
			continue // pushOfParts reads it
		} else if from != nil {
			in.report(overwritten, t.job, "%.12s changes %s, which was there before it", commit.Hash, from.Path())
		} else if to.Path() != t.file() {
			in.report(garbled, t.job, "%.12s adds %s, which is not its own", commit.Hash, to.Path())
		}
	}
	return nil
}

// work makes sure that the task's file has each step once, and that the transcript tells of just those,
// after those of a try that was thrown away.
func (in inspection) work(t task, commit *object.Commit) {
	var lines, numbers, want []string
	for _, match := range stepLine.FindAllStringSubmatch(contents(commit, t.file()), -1) {
		lines, numbers = append(lines, match[0]), append(numbers, match[1])
	}
	for step := range steps {
		want = append(want, strconv.Itoa(step+1))
	}
	told, published := in.told(t)
	if t.kind == retried && !in.remote.branchesOnly { // a pull request tells only of the try that was kept
		told = told[min(steps, len(told)):]
	}
	if !slices.Equal(numbers, want) || published && !slices.Equal(lines, told) {
		in.report(garbled, t.job, "%.12s has %q, and the transcript %q", commit.Hash, lines, told)
	}
}

// told returns the steps in a job's transcript. Where a remote takes only branches,
// that is in the pull request, and a job that has none there is taken at its word. So is a part.
func (in inspection) told(t task) (lines []string, published bool) {
	if t.whole != "" {
		return nil, false
	}
	if in.remote.branchesOnly {
		for _, pull := range in.remote.pulls() {
			if strings.HasSuffix(pull.Head, t.job) {
				return stepLine.FindAllString(pull.Body, -1), true
			}
		}
		return nil, false
	}
	if transcript, missing := in.tip("refs/mm/transcripts/" + t.job); missing == nil {
		lines = stepLine.FindAllString(contents(transcript, "transcript.jsonl"), -1)
	}
	return lines, true
}

var transcriptLink = regexp.MustCompile(`/blob/(\w*)/?transcript\.md`)

// link makes sure that a pull request's link to its transcript leads to one.
func (in inspection) link(job, description string) {
	if match := transcriptLink.FindStringSubmatch(description); match != nil {
		if commit, missing := in.commit(match[1]); missing != nil || contents(commit, "transcript.md") == "" {
			in.report(deadLink, job, "the remote has no %s", match[0])
		}
	}
}

// contents returns "" for a file that cannot be read, which no rule accepts.
func contents(commit *object.Commit, path string) string {
	file, err := commit.File(path)
	if err != nil {
		return ""
	}
	text, _ := file.Contents()
	return text
}

// runCheck runs the project's check, from the checker's own copy, on a published tree.
func (in inspection) runCheck(t task, commit *object.Commit) error {
	dir, err := os.MkdirTemp(in.scratch, "tree")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, err := commit.Files()
	if err != nil {
		return err
	}
	if err := files.ForEach(func(file *object.File) error {
		text, err := file.Contents()
		path := filepath.Join(dir, file.Name)
		return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}); err != nil {
		return err
	}
	in.trees++
	cmd := exec.Command("sh", "-c", project["check.sh"])
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		in.report(unchecked, t.job, "the check fails on %.12s: %v: %s", commit.Hash, err, bytes.TrimSpace(out))
	}
	return nil
}

// outcomes holds what each job published against what it was to publish.
func (in inspection) outcomes() {
	pulls := map[string][]string{}
	for _, pull := range in.remote.pulls() {
		in.pulls++
		job := jobOf(pull.Head)
		in.link(job, pull.Body)
		if pulls[job] = append(pulls[job], pull.Head); !in.tasks[job].opensPull() || in.tasks[job].job == "" {
			in.report(unwanted, job, "there is a pull request from %s", pull.Head)
		}
	}
	for _, job := range slices.Sorted(maps.Keys(in.tasks)) {
		t, landed := in.tasks[job], in.landed[job]
		switch {
		case !t.publishes() && len(landed) > 0:
			in.report(unwanted, job, "%s was pushed: %v", t, landed)
		case !t.publishes():
		case len(landed) == 0:
			in.report(lost, job, "%s was never pushed", t)
		case t.opensPull() && !slices.Contains(pulls[job], landed[0].branch):
			in.report(lost, job, "%s has the branch %s, and no pull request from it", t, landed[0].branch)
		}
		if len(pulls[job]) > 1 {
			in.report(duplicatePull, job, "%s has %d pull requests", t, len(pulls[job]))
		}
		in.repeats(t, in.beforeRetry(t, landed))
	}
}

// repeats looks at all but the first of a job's pushes.
func (in inspection) repeats(t task, landed []landing) {
	if slices.ContainsFunc(landed, func(l landing) bool { return l.commit != landed[0].commit }) {
		in.report(duplicateCommit, t.job, "%s was pushed as %v", t, landed)
	}
	switch {
	case len(landed) < 2 || !slices.ContainsFunc(landed, func(l landing) bool { return l.branch != sharedBranch }):
	case !in.remote.fenced() && len(slices.Compact(slices.Clone(landed))) == 1:
		in.revived += len(landed) - 1
	default:
		in.report(duplicateBranch, t.job, "%s was pushed as %v", t, landed)
	}
}

// checkProcesses reports the processes that belong to dir, other than those
// expected, and are still there after the time that they have to end.
func (a *audit) checkProcesses(dir string, expected []int, grace time.Duration) {
	var found map[int]string
	eventually(grace, func() bool {
		found = processesOf(dir)
		maps.DeleteFunc(found, func(pid int, _ string) bool { return slices.Contains(expected, pid) })
		return len(found) == 0
	})
	for pid, command := range found {
		a.report(leftover, "", "process %d is still there: %.200s", pid, command)
	}
}

// processesOf returns the command lines of the processes that name dir. An
// orphan has no parent to be known by, and one in a sandbox has none of the
// worker's environment, but its mounts come from the worker's cache.
func processesOf(dir string) map[int]string {
	found := map[int]string{}
	entries, _ := os.ReadDir("/proc") // the checker's own tests fail without it
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		read := func(name string) string {
			data, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), name)) // empty if it has gone
			return string(data)
		}
		// A mount's source is given from the root of its file system, which may be the temporary folder.
		mark := strings.TrimPrefix(dir, filepath.Clean(os.TempDir())) + "/"
		if command := read("cmdline"); strings.Contains(command+read("environ")+read("mountinfo"), mark) {
			found[pid] = strings.ReplaceAll(command, "\x00", " ")
		}
	}
	return found
}
