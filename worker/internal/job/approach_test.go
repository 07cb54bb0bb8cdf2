package job

import (
	"testing"

	"example.com/mm/internal/store/pulls"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/publish"
)

func TestWhatAJobDoesAboutItsOpenPullRequest(t *testing.T) {
	asked, ran := queue.Spec{Request: "tidy", Batch: "b"}, queue.Spec{Run: "tidy", Batch: "b"}
	kept := func(s queue.Spec, how queue.Keeping, batch string) queue.Spec {
		s.Keeps, s.Batch = how, batch
		return s
	}
	same := func(*publish.Open) {}
	other := func(o *publish.Open) { o.Work = "other" }
	checked := func(o *publish.Open) { o.Record.Check.Base = "base" }
	conflict := func(o *publish.Open) { o.Conflicts = []string{"a"} }
	for name, c := range map[string]struct {
		spec  queue.Spec
		edit  func(*publish.Open)
		retry bool
		want  approach
	}{
		"the same request":                 {asked, same, false, carry},
		"and a conflict":                   {asked, conflict, false, carry},
		"another request":                  {asked, other, false, afresh},
		"a retry":                          {asked, same, true, afresh},
		"a retry when CI is red":           {asked, func(o *publish.Open) { o.Record.Check.Trouble = pulls.RedCI }, true, carry},
		"a command may have news":          {ran, same, false, rehearse},
		"a command settles its conflict":   {ran, conflict, false, afresh},
		"a person's work is never redone":  {ran, func(o *publish.Open) { o.Work, o.Theirs, o.Shared = "other", "c", true }, true, carry},
		"a purged base":                    {asked, func(o *publish.Open) { o.Dropped = true }, false, afresh},
		"upkeep with a spec that is stale": {kept(ran, queue.KeepRunning, "b"), other, false, carry},
		"upkeep of a batch's command":      {kept(ran, queue.KeepRunning, "b"), same, false, rehearse},
		"and of its CI, on the same base":  {kept(ran, queue.KeepRunning, "b"), checked, false, carry},
		"and a retry of that":              {kept(ran, queue.KeepRunning, "b"), checked, true, rehearse},
		"upkeep of a submitted command":    {kept(ran, queue.KeepRunning, ""), same, false, carry},
		"and its conflict":                 {kept(ran, queue.KeepRunning, ""), conflict, false, afresh},
		"upkeep of parts":                  {kept(ran, queue.KeepWork, "b"), conflict, false, carry},
	} {
		c.spec.Standing = &queue.Standing{}
		open := &publish.Open{Merged: "tree"}
		open.Work = c.spec.Work("") + "-made"
		c.edit(open)
		if got := approachTo(open, c.spec, "base", c.retry); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACommandsCommitWithNoTrailerIsKept(t *testing.T) {
	spec := queue.Spec{Run: "tidy", Batch: "b"}
	for name, c := range map[string]struct {
		title, pushed, base, merged, makes string
		want                               approach
	}{
		"nothing has changed":       {"", "made", "first", "made", "made", carry},
		"the model had mended it":   {"", "mended", "first", "mended", "made", carry},
		"the base moved harmlessly": {"", "made", "later", "merged", "merged", carry},
		"the command has news":      {"", "made", "first", "made", "more", afresh},
		"the spec has changed":      {"New", "made", "first", "made", "made", afresh},
	} {
		now, open := spec, &publish.Open{Merged: c.merged}
		now.Title, now.Standing, open.Tree = c.title, &queue.Standing{Work: spec.Work("made"), Base: "first"}, c.pushed
		got := approachTo(open, now, c.base, false)
		if got == rehearse {
			got = afterRehearsal(open, now, c.makes, "work")
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
