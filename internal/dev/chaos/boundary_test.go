//go:build linux

package chaos

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"example.com/mm/internal/testing/testkit"
)

func TestAKillAtEachBoundaryOfPublishing(t *testing.T) {
	t.Parallel()
	for _, boundary := range []struct {
		name string
		at   moment // none for the ack
		done bool   // whether the request does its work
		// What the killed worker must have left, which shows that the kill fell where it should.
		branches, pulls int
		on              rules
	}{
		{"before the push", pushing, false, 0, 0, rules{}},
		{"after the push", pushing, true, 1, 0, rules{}},
		{"before the pull request", opening, false, 1, 0, rules{}},
		{"after the pull request", opening, true, 1, 1, rules{}},
		{"before the ack", "", false, 1, 1, rules{}},
		{"after a branch that went alone", pushing, true, 1, 0, strictest},
		{"between the branch and the job's ref", pushing, true, 1, 0, rules{notAtomic: true}},
	} {
		t.Run(boundary.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, program(t, "mm-worker"), boundary.on, boundary.at, func(s *scene, c *call) {
				if boundary.done {
					c.work()
				}
				c.from.kill()
				close(s.struck)
			})
			natsURL := s.nats.url()
			if boundary.at == "" {
				natsURL = s.killedAt(isAck)
			}
			s.play(natsURL)
			expect := func(when string, branches, pulls int) {
				t.Helper()
				listed := testkit.Git(t, s.remotes[0].dir, "for-each-ref", "--format=%(refname)", "refs/heads/mm")
				if got := len(strings.Fields(listed)); got != branches || len(s.repos[0].Pulls()) != pulls {
					t.Errorf("%s there are %d branches and %d pull requests, want %d and %d", when, got, len(s.repos[0].Pulls()), branches, pulls)
				}
				if u := s.model.usage(); u.replies != steps+1 {
					t.Errorf("%s the model has replied %d times, want %d", when, u.replies, steps+1)
				}
			}
			expect("at the kill", boundary.branches, boundary.pulls)
			if left, err := s.nats.leftInQueue(t.Context()); left == "" {
				t.Fatalf("the killed worker left no message unacknowledged (error: %v)", err)
			}

			s.succeed()
			expect("in the end", 1, 1)
			s.holdToPromises(s.audit())
		})
	}
}

func TestAPushWithNoJobRefIsFoundBeneathAPersons(t *testing.T) {
	t.Parallel()
	s := newScene(t, program(t, "mm-worker"), strictest, pushing, func(s *scene, c *call) {
		c.work()
		c.from.kill()
		close(s.struck)
	})
	s.task.kind = push
	s.play(s.nats.url())
	testkit.Must(t, s.remotes[0].commit("NOTES"))
	s.succeed()
	s.holdToPromises(s.audit())
}

func TestWithNoJobRefADeclinedBranchStaysDeleted(t *testing.T) {
	t.Parallel()
	s := newScene(t, program(t, "mm-worker"), strictest, opening, func(s *scene, c *call) {
		c.work()
		c.from.kill()
		close(s.struck)
	})
	s.play(s.nats.url())
	testkit.Must(t, s.decline(0, s.repos[0].Pulls()[0]))
	s.succeed()
	s.holdToPromises(s.audit())
}

// This is what a remote with no job's ref cannot prevent.
func TestWithNoJobRefALatePushBringsBackOnlyTheBranch(t *testing.T) {
	t.Parallel()
	s := sleepsAtPush.unfenced().play(t, program(t, "mm-worker"), func(*scene) {})
	a := s.audit()
	if a.revived != 1 {
		t.Errorf("the branch came back %d times, want once", a.revived)
	}
	a.revived = 0
	s.holdToPromises(a)
}

func TestAKillBeforeTheModelIsToldSpendsNoRepair(t *testing.T) {
	t.Parallel()
	s := newScene(t, program(t, "mm-worker"), rules{}, "", nil)
	s.task.kind = repair
	s.play(s.killedAt(func(subject string, payload []byte) bool {
		return strings.HasPrefix(subject, "mm.log.") && bytes.Contains(payload, []byte(`"kind":"user"`)) && bytes.Contains(payload, []byte(checkFailed))
	}))
	s.succeed()
	s.holdToPromises(s.audit())
}

func TestAKillBetweenTriesSpendsNone(t *testing.T) {
	t.Parallel()
	s := newScene(t, program(t, "mm-worker"), strictest, "", nil)
	s.task.kind = retried
	s.play(s.killedAt(func(subject string, payload []byte) bool {
		return strings.HasPrefix(subject, "mm.log.") && bytes.Contains(payload, []byte("starts afresh"))
	}))
	s.succeed()
	if u := s.model.usage(); u.repeated > 0 {
		t.Errorf("%d requests to the model were repeated", u.repeated)
	}
	s.holdToPromises(s.audit())
}

func TestAPullRequestThatCameAndWentIsFound(t *testing.T) {
	t.Parallel()
	s := newScene(t, program(t, "mm-worker"), rules{}, opening, func(s *scene, c *call) {
		defer close(s.struck)
		c.work() // as a frozen worker's late request would, just ahead of this one
		if err := s.decline(0, s.repos[0].Pulls()[0]); err != nil {
			t.Error(err)
		}
		c.pass()
	})
	s.play(s.nats.url())
	s.await(s.task)
	s.holdToPromises(s.audit())
}

func TestAWokenWorkerChangesNothing(t *testing.T) {
	t.Parallel()
	for name, z := range map[string]sleeper{
		"frozen before its push":            sleepsAtPush,
		"frozen before it opens the pull":   sleepsAtPull,
		"frozen after it found no pull":     sleepsAtSearch,
		"frozen while the model replies":    sleepsAtModel,
		"frozen while its job is cancelled": sleepsPastCancel,
		"frozen at the model, with no ref":  sleepsAtModel.unfenced(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var before string
			s := z.play(t, program(t, "mm-worker"), func(s *scene) { before = s.world() })
			if after := s.world(); after != before {
				t.Errorf("the woken worker changed this:\n%s", diff.Diff("before", []byte(before), "after", []byte(after)))
			}
			s.holdToPromises(s.audit())
		})
	}
}

// world describes all that a worker could change: the remote, the forge, and the job's record and log.
func (s *scene) world() string {
	updates, err := s.remotes[0].updates()
	testkit.Must(s.t, err)
	record, _ := s.mm("status", "--json", s.task.job) // its exit code only repeats the job's state
	if len(record) == 0 {
		s.t.Fatal("mm-submit status printed nothing")
	}
	log, err := s.mm("logs", s.task.job)
	testkit.Must(s.t, err)
	text := fmt.Sprintf("%+v\n%s%s", updates, record, log)
	for _, pull := range s.repos[0].Pulls() {
		text += fmt.Sprintf("pull request %d from %s, closed: %t\n", pull.Number, pull.Head, pull.Closed)
	}
	return text
}
