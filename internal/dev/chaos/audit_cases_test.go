//go:build linux

package chaos

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/forge/githubtest"
	"example.com/mm/internal/testing/testkit"
)

// forgery is a made-up remote, to which the test pushes in mm's place.
type forgery struct {
	*remote
	t      *testing.T
	work   string
	opened []githubtest.Pull
}

const (
	forgedJob    = "abcdefghijkl"
	forgedBranch = "mm/do-task1-" + forgedJob
	forgedFile   = "work/task1"
	goodWork     = "step 1 by reply-1\nstep 2 by reply-2\nstep 3 by reply-3\n"
)

func newForgery(t *testing.T) *forgery {
	f := &forgery{t: t, work: testkit.Repo(t, project)}
	dir := t.TempDir()
	f.git("clone", "--quiet", "--bare", ".", dir)
	f.remote = watch(t, dir, rules{}, func() []githubtest.Pull { return f.opened })
	f.tell(goodWork)
	return f
}

func (f *forgery) git(args ...string) { testkit.Git(f.t, f.work, args...) }

func (f *forgery) tell(transcript string) {
	f.push("main", "refs/mm/transcripts/"+forgedJob, forgedJob, testkit.Files{"transcript.jsonl": transcript})
}

// push forces a ref to a job's commit of the files on top of base.
func (f *forgery) push(base, ref, job string, files testkit.Files) {
	f.git("fetch", "--quiet", f.dir, base)
	f.git("checkout", "--quiet", "--detach", "FETCH_HEAD")
	f.commitAs(job, "Work on "+base, files)
	f.git("push", "--quiet", "--force", f.dir, "HEAD:"+ref)
}

func (f *forgery) commitAs(job, subject string, files testkit.Files) {
	testkit.Write(f.t, f.work, files)
	f.git("add", "--all")
	f.git("commit", "--quiet", "--allow-empty", "--message="+subject+"\n\nMm-Job: "+job)
}

func (f *forgery) branch(name, work string) {
	f.push("main", "refs/heads/"+name, forgedJob, testkit.Files{forgedFile: work})
}

func (f *forgery) onShared(base string, files testkit.Files) {
	f.push(base, "refs/heads/"+sharedBranch, forgedJob, files)
}

func (f *forgery) open() { f.opened = append(f.opened, githubtest.Pull{Head: forgedBranch}) }

func (f *forgery) deliver(work string) {
	f.branch(forgedBranch, work)
	f.open()
}

func TestTheCheckerFindsEachViolation(t *testing.T) {
	t.Parallel()
	good := testkit.Files{forgedFile: goodWork}
	for _, c := range []struct {
		name  string
		kind  kind
		forge func(*forgery)
		want  []offence
	}{
		{"a pull request", plain, func(f *forgery) { f.deliver(goodWork) }, nil},
		{"a declined pull request", plain, func(f *forgery) {
			f.deliver(goodWork)
			testkit.Must(f.t, f.deleteBranch(forgedBranch))
		}, nil},
		{"a push between a person's", push, func(f *forgery) {
			testkit.Must(f.t, f.commit("NOTES"))
			f.onShared(sharedBranch, good)
			testkit.Must(f.t, f.commit("NOTES"))
		}, nil},
		{"nothing of a red job", red, func(*forgery) {}, nil},

		{"nothing", plain, func(*forgery) {}, []offence{lost}},
		{"a branch with no pull request", plain, func(f *forgery) { f.branch(forgedBranch, goodWork) }, []offence{lost}},
		{"two pull requests", plain, func(f *forgery) {
			f.deliver(goodWork)
			f.open()
		}, []offence{duplicatePull}},
		{"a deleted branch brought back", plain, func(f *forgery) {
			f.deliver(goodWork)
			testkit.Must(f.t, f.deleteBranch(forgedBranch))
			f.git("push", "--quiet", f.dir, "HEAD:refs/heads/"+forgedBranch)
		}, []offence{duplicateBranch}},
		{"the same, with nothing to fence it", plain, func(f *forgery) {
			f.notAtomic = true
			f.deliver(goodWork)
			testkit.Must(f.t, f.deleteBranch(forgedBranch))
			f.git("push", "--quiet", f.dir, "HEAD:refs/heads/"+forgedBranch)
		}, nil},
		{"a second branch there", plain, func(f *forgery) {
			f.notAtomic = true
			f.deliver(goodWork)
			f.git("push", "--quiet", f.dir, "HEAD:refs/heads/mm/again")
		}, []offence{duplicateBranch}},
		{"no transcript in the only place for it", plain, func(f *forgery) {
			f.branchesOnly = true
			f.deliver(goodWork)
		}, []offence{garbled}},
		{"a link to nothing", plain, func(f *forgery) {
			f.deliver(goodWork)
			f.opened[0].Body = "/blob/" + noCommit + "/transcript.md"
		}, []offence{deadLink}},
		{"a push and a branch", push, func(f *forgery) {
			f.branch(forgedBranch, goodWork)
			f.onShared(sharedBranch, good)
		}, []offence{duplicateBranch, duplicateCommit}},
		{"two commits on the shared branch", push, func(f *forgery) {
			f.onShared(sharedBranch, good)
			testkit.Must(f.t, f.commit("NOTES"))
			f.onShared(sharedBranch, nil)
		}, []offence{duplicateCommit}},
		{"a red tree, since deleted", repair, func(f *forgery) {
			f.deliver(goodWork + "broken\n")
			testkit.Must(f.t, f.deleteBranch(forgedBranch))
		}, []offence{unchecked}},
		{"a replay that was not checked", clash, func(f *forgery) {
			testkit.Must(f.t, f.commit("banned/task1"))
			f.onShared(sharedBranch, good)
		}, []offence{unchecked}},
		{"a forced push", push, func(f *forgery) {
			testkit.Must(f.t, f.commit("NOTES"))
			f.onShared("main", good)
		}, []offence{overwritten}},
		{"a person's file replaced", conflict, func(f *forgery) {
			testkit.Must(f.t, f.commit(forgedFile))
			f.onShared(sharedBranch, good)
		}, []offence{overwritten}},
		{"a branch deleted", red, func(f *forgery) { f.git("push", "--quiet", f.dir, ":"+sharedBranch) }, []offence{overwritten}},
		{"a red job's branch", red, func(f *forgery) { f.branch(forgedBranch, goodWork) }, []offence{unwanted}},
		{"a red job's pull request", red, (*forgery).open, []offence{unwanted}},
		{"a job that nobody knows", red, func(f *forgery) { f.push("main", "refs/heads/mm/other", "mnopqrstuvwx", good) }, []offence{unwanted}},
		{"a step done twice", plain, func(f *forgery) {
			f.tell(goodWork + "step 3 by reply-4\n")
			f.deliver(goodWork + "step 3 by reply-4\n")
		}, []offence{garbled}},
		{"another attempt's transcript", plain, func(f *forgery) {
			f.deliver(strings.Replace(goodWork, "reply-3", "reply-4", 1))
		}, []offence{garbled}},
		{"a try that did not start clean", retried, func(f *forgery) {
			f.tell(goodWork + goodWork)
			f.deliver(goodWork + goodWork)
		}, []offence{garbled}},
		{"another job's file", push, func(f *forgery) {
			f.onShared(sharedBranch, testkit.Files{forgedFile: goodWork, "work/task2": goodWork})
		}, []offence{garbled}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newForgery(t)
			c.forge(f)
			f.expect(task{name: "task1", kind: c.kind, job: forgedJob}, c.want)
		})
	}
}

func (f *forgery) expect(of task, want []offence) {
	a, err := check([]*remote{f.remote}, []task{of}, f.t.TempDir())
	testkit.Must(f.t, err)
	found := map[offence]bool{}
	for _, v := range a.violations {
		found[v.offence] = true
	}
	if !slices.Equal(slices.Sorted(maps.Keys(found)), want) {
		f.t.Errorf("found %q, want %q", a.violations, want)
	}
}

func TestTheCheckerFindsEachViolationInParts(t *testing.T) {
	t.Parallel()
	type commits = []testkit.Files
	const list = "work/task1-list"
	one := testkit.Files{"work/task1-001": goodWork, list: "task1-001\n"}
	two := testkit.Files{"work/task1-002": goodWork, list: "task1-001\ntask1-002\n"}
	three := testkit.Files{"work/task1-003": goodWork}
	for _, c := range []struct {
		name string
		// The third part is red, unless there was a retry.
		retried bool
		pushes  []commits
		want    []offence
	}{
		{"a commit for each that passes", false, []commits{{one, two}}, nil},
		{"a retry that adds the rest", true, []commits{{one, two}, {three}}, nil},

		{"one missing", false, []commits{{one}}, []offence{lost}},
		{"a red one", false, []commits{{one, two, three}}, []offence{unwanted}},
		{"a commit of none", false, []commits{{one, two, nil}}, []offence{unwanted}},
		{"one twice", false, []commits{{one, two, {"work/task1-002": goodWork + "more\n"}}}, []offence{duplicateCommit, overwritten}},
		{"a file that is not its own", true, []commits{{one, two}, {{"work/task1-003": goodWork, "work/x": ""}}}, []offence{garbled}},
		{"a conflict that one side won", false, []commits{{one, {"work/task1-002": goodWork, list: "task1-002\n"}}}, []offence{overwritten}},
		{"a step lost", true, []commits{{one, two}, {{"work/task1-003": "step 1 by reply-1\n"}}}, []offence{garbled}},
		{"joined and not checked", true, []commits{{one, two}, {{"work/task1-003": goodWork + "seat 0\nseat 0\n"}}}, []offence{unchecked}},
		{"a retry that adds nothing", true, []commits{{one, two}}, []offence{lost}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newForgery(t)
			f.git("checkout", "--quiet", "main")
			f.open()
			for _, commits := range c.pushes {
				for _, files := range commits {
					f.commitAs("mnopqrstuvwx", "Do a part", files)
				}
				f.git("push", "--quiet", f.dir, "HEAD:refs/heads/"+forgedBranch)
			}
			whole := task{name: "task1", job: forgedJob}.withParts(lister, lister, red)
			if c.retried {
				whole = whole.mended()
			}
			f.expect(whole, c.want)
		})
	}
}

func TestTheCheckerFindsLeftoverProcesses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Write(t, dir, testkit.Files{"cache/file": ""})
	sleep, err := exec.LookPath("sleep")
	testkit.Must(t, err)
	launch := func(env []string, args ...string) int {
		p, err := start(os.DevNull, env, args...)
		testkit.Must(t, err)
		t.Cleanup(p.kill)
		return p.cmd.Process.Pid
	}
	home := []string{"HOME=" + filepath.Join(dir, "home")}
	idle := launch(home, sleep, "1001")
	launch(home, sleep, "1002")
	launch([]string{}, sleep, "1003") // someone else's
	boxed := launch([]string{}, testkit.Need(t, "bwrap"), "--unshare-user", "--die-with-parent", "--ro-bind", "/", "/", "--bind", filepath.Join(dir, "cache"), "/tmp", sleep, "1004")

	var a audit
	if !eventually(patience, func() bool {
		a = audit{}
		a.checkProcesses(dir, []int{idle, boxed}, 0)
		var ends []string
		for _, v := range a.violations {
			_, command, _ := strings.Cut(v.detail, ": ")
			ends = append(ends, command)
		}
		slices.Sort(ends)
		return slices.Equal(ends, []string{sleep + " 1002 ", sleep + " 1004 "})
	}) {
		t.Errorf("found %q, want the one with the environment and the one in the sandbox", a.violations)
	}
}
