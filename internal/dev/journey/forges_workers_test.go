package journey_test

import (
	"fmt"
	"strings"

	"example.com/mm/internal/testing/testkit"
)

// standingWorkers has two workers keep up the pull requests of a submit and of a label. Both hear of each event.
func standingWorkers(m *team, byWebhook bool) {
	submitted := m.project("submitted", "pullRequest: {repairs: 3, autoMerge: true}")
	labelled := m.project("labelled", "pullRequest: {repairs: 0}")
	submitted.person().RequireApproval()
	labelled.person()
	for range 2 {
		if byWebhook {
			hook := m.startWorker("{interval: 1h}", submitted, labelled)
			submitted.Hook(hook, hookSecret)
			labelled.Hook(hook, hookSecret)
		} else {
			m.startWorker(fmt.Sprintf("{interval: 1s, poll: [%q]}", labelled.URL), submitted, labelled)
		}
	}
	m.mm(0, "--repo", submitted.URL, request)
	submitted.kim.Commit("main", caller)
	submitted.awaitPush(1)
	fromLabelToResolved(m, labelled)
	if byWebhook { // these take long, and are the same however a worker hears of them
		fromFollowUpToClose(m, labelled)
		throughRedCI(m, submitted)
	} else {
		submitted.kim.Approve(1)
	}
	m.await("the merge", func() bool { return submitted.pull().Merged })
	pull, _ := submitted.audit()
	m.want(submitted.git("diff", "main", pull.Head) == "", "main is not what was checked")
}

// awaitPush waits until mm has put a commit on a pull request, and has said so.
func (p *project) awaitPush(nth int) {
	p.team.Helper()
	p.team.await(fmt.Sprintf("push %d to %s", nth, p.name), func() bool { return p.told("Pushed") >= nth })
	p.audit()
	p.wantGreen()
}

// awaitIdle waits until no job is left, and returns the id of the last that failed.
func (m *team) awaitIdle() (failed string) {
	m.Helper()
	m.await("the jobs to end", func() bool {
		jobs := m.mm(0, "list")
		failed = jobs.Get(`#(state=="failed").id`).Str
		return !jobs.Get(`#(state=="queued")`).Exists() && !jobs.Get(`#(state=="running")`).Exists()
	})
	return failed
}

// throughRedCI has CI fail whatever the model does. One of the three repairs is spent already.
func throughRedCI(m *team, p *project) {
	before := m.model.runs("")
	for push := 2; push <= 3; push++ {
		p.kim.SetStatus(p.head(), "style", "failure", "the style is dull")
		p.awaitPush(push)
	}
	subject := p.git("log", "-1", "--format=%s", p.head())
	m.want(strings.HasSuffix(subject, "pdate style.md"), "a repair of style.md alone has the subject %q", subject)
	p.kim.SetStatus(p.head(), "style", "failure", "the style is dull")
	m.await("the draft", func() bool { return p.held("CI fails") })
	last := m.awaitIdle()
	m.want(m.model.runs("")-before == 2, "the model ran %d times, with two repairs left", m.model.runs("")-before)
	m.wantInbox(map[*project]string{p: "red_ci"})

	m.Log("a retry gives one more repair, which is merged once CI has passed on it")
	p.kim.Approve(1)
	m.mm(0, "retry", last)
	p.awaitPush(4)
	m.want(m.model.runs("")-before == 3, "the model ran %d times, with a retry", m.model.runs("")-before)
	p.kim.SetStatus(p.head(), "style", "success", "")
}

func fromLabelToResolved(m *team, p *project) {
	before, issue := m.model.runs(""), p.kim.OpenIssue("Say new", request)
	p.kim.Label(issue, "mm")
	m.await("the pull request", func() bool { return p.pull().Open })
	p.wantGreen()
	p.words = []string{fmt.Sprint("Closes #", issue)}
	m.awaitIdle()

	m.Log("it conflicts, and with no repairs that waits for a person's word")
	p.kim.Commit("main", clash)
	m.await("the draft", func() bool { return p.held("conflicts with main") })
	m.awaitIdle()
	m.wantInbox(map[*project]string{p: "conflict"})
	p.kim.Say(p.pull().Number, "/mm resolve the conflict")
	p.awaitPush(1)
	m.want(p.git("show", p.pull().Head+":a.use") == "call new twice", "the conflict was not resolved with both sides")
	m.want(m.model.runs("")-before == 2, "the model ran %d times, for a label and a comment", m.model.runs("")-before)
}

func fromFollowUpToClose(m *team, p *project) {
	number := p.pull().Number
	p.kim.Say(number, "/mm Sign the README")
	p.awaitPush(2)
	readme := p.git("show", p.pull().Head+":README.md")
	m.want(strings.HasSuffix(readme, "Signed"), "the follow-up left the README as %q", readme)

	m.Log("the base comes to have all of the change")
	p.kim.Commit("main", testkit.Files{"api.txt": "new\n", "a.use": "call new twice\n", "README.md": readme + "\n"})
	m.await("it to be closed", func() bool { return !p.pull().Open })
	m.want(!p.pull().Merged && p.told("No longer needed") == 1, "it was closed with %q", p.kim.Comments(number))
}
