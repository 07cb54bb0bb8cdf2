package journey_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
)

var quietPulls = flag.Int("pulls", 2, "how many pull requests are open in the quiet night")

const renaming = "run: sed -i s/old/new/ api.txt [ab].use"

// nights is a batch that is applied again and again.
type nights struct {
	*team
	spec  string
	repos []*project
	// last is each project's pull request and refs after the last night.
	last map[*project]sighting
}

type sighting struct {
	pull forgetest.Pull
	refs string
}

// outcomes are what wantOutcome takes. Those of the projects that are left out are "unchanged".
type outcomes map[*project]string

// run applies the batch, and audits each project. Only one that succeeded may have been pushed to.
func (n *nights) run(exit, modelRuns int, want outcomes) gjson.Result {
	n.Helper()
	before := n.model.runs("")
	report := n.mm(exit, "batch", "apply", n.spec)
	runs, tokens := n.model.runs("")-before, report.Get("tokens").Int()
	n.want(runs == modelRuns && (tokens == 0) == (runs == 0), "%d runs of the model and %d tokens, want %d runs", runs, tokens, modelRuns)
	for _, p := range n.repos {
		outcome := cmp.Or(want[p], "unchanged")
		p.wantOutcome(report, outcome)
		pull, refs := p.audit()
		pushed := refs != n.last[p].refs
		n.want(pushed == (outcome == "succeeded"), "%s is %s, and whether it was pushed to: %t", p.name, outcome, pushed)
		n.want(outcome != "unchanged" || pull == n.last[p].pull, "%s is unchanged, and went from\n%+v\nto\n%+v", p.name, n.last[p].pull, pull)
		n.last[p] = sighting{pull, refs}
	}
	if n.Failed() {
		n.FailNow()
	}
	return report
}

// note takes in what a person has done to the pull requests or their branches.
func (n *nights) note(repos ...*project) {
	for _, p := range repos {
		n.last[p] = sighting{p.pull(), p.fetch()}
	}
}

func (m *team) nights(repos []*project, spec ...string) *nights {
	return &nights{team: m, spec: m.writeBatch(repos, spec...), repos: repos, last: map[*project]sighting{}}
}

func (n *nights) all(outcome string) outcomes {
	all := outcomes{}
	for _, p := range n.repos {
		all[p] = outcome
	}
	return all
}

// fiveNights takes twelve repositories from the first pull request to the merge.
func fiveNights(m *team) {
	var repos []*project
	add := func(name string) *project {
		repos = append(repos, m.project(name))
		return repos[len(repos)-1]
	}
	approved, broken, hopeless, conflicting := add("approved"), add("broken"), add("hopeless"), add("conflicting")
	failing, edited, committed, updated := add("failing"), add("edited"), add("committed"), add("updated")
	retired, growing, retried, opposed := add("retired"), add("growing"), add("retried"), add("opposed")
	n := m.nights(repos, "request: "+request, "if: test ! -e retired && grep -qw old *.txt", "config: {pullRequest: {repairs: 1}}")
	first := n.run(0, 12, n.all("succeeded"))

	m.Log("night 2: people review and edit, and each base gains a harmless commit")
	for _, p := range repos {
		p.wantGreen()
		p.person().Commit("main", harmless)
	}
	approved.kim.RequireApproval()
	approved.kim.Approve(1)
	conflicting.kim.Approve(1)
	opposed.kim.RequestChanges(1, "Not like this.")
	edited.words = []string{"Wait for the release.", "Ask Sam."}
	edited.kim.Edit(1, edited.DraftMark+"do not merge", edited.pull().Body+"\n\n"+strings.Join(edited.words, "\n"))
	committed.commits = []string{committed.kim.Commit("mm/say", testkit.Files{"debug.log": "mine\n"})}
	updated.kim.UpdateBranch(1)
	updated.commits = []string{updated.head()}
	n.note(edited, committed, updated)
	n.run(0, 0, outcomes{committed: "touched"})

	m.Log("night 3: bases break and conflict, and CI fails")
	for p, files := range map[*project]testkit.Files{
		broken: caller, hopeless: unfixable, conflicting: clash, edited: caller, committed: clash, updated: caller,
		retired: {"retired": "\n"}, growing: {"more.txt": "old\n"},
	} {
		p.kim.Commit("main", files)
	}
	failing.kim.SetStatus(failing.head(), "style", "failure", "the style is dull")
	m.mm(0, "retry", retried.row(first).Get("job").Str)
	n.note(retried)
	want := n.all("succeeded")
	maps.Copy(want, outcomes{approved: "", hopeless: "checks", retired: "if", retried: "", opposed: ""})
	n.run(1, 8, want)
	for _, p := range []*project{broken, conflicting, failing, committed, updated, growing} {
		p.wantGreen()
		m.want(p.told("Pushed") == 1, "%s has %d comments on its new commit", p.name, p.told("Pushed"))
	}
	for _, told := range []string{"b.use calls what is gone", "Resolve the merge conflicts in a.use", "the style is dull"} {
		m.want(m.model.runs(told) > 0, "the model was not told %q", told)
	}
	m.want(hopeless.held("checks fail"), "the one that cannot be repaired reads %+v", hopeless.pull())
	m.want(!retired.pull().Open && retired.told("no longer holds") == 1, "the one that is not needed is %+v", retired.pull())

	m.Log("night 4: nothing has changed, but that CI passes and a pull request was closed")
	failing.kim.SetStatus(failing.head(), "style", "success", "")
	broken.kim.Close(1)
	n.run(1, 0, outcomes{hopeless: "checks", committed: "touched", retired: "if", broken: "declined"})
	m.wantInbox(map[*project]string{hopeless: "failure", opposed: "review", approved: "ready", failing: "ready"})
	before := m.model.runs("frozen.use calls what is gone")
	hopeless.wantOutcome(m.mm(1, "batch", "retry", "say"), "checks")
	m.want(m.model.runs("frozen.use calls what is gone") == before+1, "a retry did not give one more repair")

	m.Log("night 5: from a fresh MM_HOME, which gives each pull request its repairs again")
	m.freshHome()
	broken.kim.Reopen(1)
	n.note(broken)
	retried.kim.Commit("main", caller)
	n.run(1, 2, outcomes{hopeless: "checks", committed: "touched", retired: "if", retried: "succeeded"})
	pull := edited.pull()
	m.want(pull.Title == edited.DraftMark+"do not merge" && readsGreen(pull), "the one that a person edited is %+v", pull)

	m.Log("the merge, just after one more base has broken")
	growing.kim.Commit("main", unfixable)
	m.mm(anyExit, "batch", "merge", "say")
	for _, p := range repos {
		pull, _ := p.audit()
		stays := slices.Contains([]*project{hopeless, edited, retired, growing, opposed}, p)
		m.want(pull.Merged != stays && len(p.Pulls()) == 1, "%s after the merge: %+v", p.name, p.Pulls())
		m.want((p.git("show", "main:api.txt") == "old") == stays, "%s: main is not as its pull request says", p.name)
	}
	m.want(committed.git("show", "main:debug.log") == "mine", "a person's file is lost")
}

// commandNights is a batch with a command, which needs no model.
func commandNights(m *team) {
	p := m.project("api")
	n := m.nights([]*project{p}, renaming)
	pushed := outcomes{p: "succeeded"}
	n.run(0, 0, pushed)
	p.person().Approve(1)
	p.kim.Commit("main", harmless)
	n.run(0, 0, nil)

	m.Log("the command has more to change, and its commit replaces one that was reviewed")
	p.kim.Commit("main", caller)
	n.run(0, 0, pushed)
	m.want(p.told("b.use") == 1, "no comment says what differs: %q", p.kim.Comments(1))

	m.Log("it is closed and reopened, and the queue hears of both")
	p.kim.Close(1)
	n.run(0, 0, outcomes{p: "declined"})
	p.kim.Reopen(1)
	n.note(p)
	n.run(0, 0, nil)
	m.wantInbox(map[*project]string{p: "ready"})

	m.Log("the command cannot mend what the base has gained, and then that is mended by hand")
	p.kim.Commit("main", unfixable)
	n.run(1, 0, outcomes{p: "checks"})
	m.want(p.held("checks fail"), "it reads %+v", p.pull())
	p.kim.Commit("main", testkit.Files{"frozen.use": "call old or new\n"})
	p.wantOutcome(m.mm(0, "batch", "apply", n.spec), "unchanged")
	p.wantGreen()

	m.Log("autoMerge gives CI an interval to start, and then merges at the end of the run")
	testkit.Write(m, m.home, testkit.Files{"worker.yaml": m.settings + "triggers: {interval: 1s}\n"})
	eager := m.project("eager", "pullRequest: {autoMerge: true}")
	m.mm(0, "batch", "apply", m.writeBatch([]*project{eager}, renaming))
	pull, _ := eager.audit()
	m.want(pull.Merged, "with autoMerge: %+v", pull)
}

// quietNight counts what a batch asks of the forge when nothing has changed.
func quietNight(m *team) {
	var repos []*project
	for i := range *quietPulls {
		repos = append(repos, m.project(fmt.Sprint(i)))
	}
	spec := m.writeBatch(repos, renaming)
	m.mm(0, "batch", "apply", spec)
	for _, night := range []string{"the first night after they were opened", "a quiet night"} {
		before, began := len(m.forge.Requests()), time.Now()
		report := m.mm(0, "batch", "apply", spec)
		requests := m.forge.Requests()[before:]
		m.Logf("%s: %d requests for %d open pull requests, in %.1f s", night, len(requests), len(repos), time.Since(began).Seconds())
		m.want(night != "a quiet night" || len(requests) <= 2*len(repos), "that is over two for each: %.2000s", strings.Join(requests, "\n"))
		for _, p := range repos {
			p.wantOutcome(report, "unchanged")
		}
	}
}

// slashesStayText has lines that a forge might take for commands go into a description, and through an edit of it.
// Its batch finds the project by listing the topmost owner.
func slashesStayText(m *team) {
	p := m.project("api")
	p.person().Commit("main", testkit.Files{"pull_request_template.md": "/ready\n/merge\n\nThen:\n/close\n"})
	org := strings.Join(strings.Split(p.URL, "/")[:4], "/")
	testkit.Write(m, m.dir, testkit.Files{"say.yaml": "name: say\n" + renaming + "\nrepos: {org: '" + org + "', pattern: 'slashes-*'}\n"})
	n := &nights{team: m, spec: "say.yaml", repos: []*project{p}, last: map[*project]sighting{}}
	p.words = []string{"/ready\n", "/merge\n", "/close"}
	n.run(0, 0, outcomes{p: "succeeded"})
	p.wantGreen()

	p.kim.Commit("main", unfixable)
	n.run(1, 0, outcomes{p: "checks"})
	m.want(p.held("checks fail"), "it reads %+v", p.pull())
}

// wantInbox takes the kind of entry that each project's pull request must have.
func (m *team) wantInbox(kinds map[*project]string) {
	m.Helper()
	inbox := m.mm(anyExit, "inbox")
	for p, kind := range kinds {
		entries := inbox.Get(fmt.Sprintf("#(url==%q)#", p.pull().URL)).Array()
		m.want(len(entries) == 1 && entries[0].Get("kind").Str == kind, "%s: the inbox has %v, want one of the kind %s", p.name, entries, kind)
	}
}
