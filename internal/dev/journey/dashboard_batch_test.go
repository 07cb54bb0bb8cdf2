package journey_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-rod/rod/lib/proto"
	"github.com/tidwall/gjson"

	"example.com/mm/internal/forge/giteatest"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the dashboard's pages")

func (d *dashboard) shoot(name string) {
	if *screenshots != "" {
		picture, err := d.tab.Screenshot(name != "inbox", &proto.PageCaptureScreenshot{}) // the list of jobs is long
		testkit.Must(d.t, err)
		testkit.Must(d.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}

// tallyOf writes counts as "failed 1, ready 2".
func tallyOf(names gjson.Result) string {
	counts := map[string]int{}
	for _, name := range names.Array() {
		counts[name.Str]++
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return strings.Join(parts, ", ")
}

// expectTally adds up the stances that the elements show: one for a badge, and its number for an item of a legend.
func (d *dashboard) expectTally(selector, want string) {
	d.t.Helper()
	d.expect(`Object.entries(Object.groupBy([...document.querySelectorAll("`+selector+` [data-stance]")], (e) => e.dataset.stance))
		.map(([name, all]) => name + " " + all.reduce((n, e) => n + Number(/\d*$/.exec(e.innerText)[0] || 1), 0)).sort().join(", ")`, want)
}

// countsAgree fails unless the command line and every page have these counts, for the batch spell and for the inbox.
// It returns the batch's status, and leaves its page open.
func (d *dashboard) countsAgree(stances, inbox string) gjson.Result {
	d.t.Helper()
	status := gjson.Parse(d.submit("batch", "status", "--json", "spell"))
	entries, jobs := gjson.Parse(d.submit("inbox", "--json")), gjson.Parse(d.submit("list", "--json", "--limit", "100"))
	if got, kinds := tallyOf(status.Get("repos.#.stance")), tallyOf(entries.Get("#.kind")); got != stances || kinds != inbox {
		d.t.Fatalf("mm-submit has %q and %q, want %q and %q:\n%s\n%s", got, kinds, stances, inbox, status, entries)
	}
	done := fmt.Sprint(status.Get("done"), " of ", status.Get("total"))

	d.press("nav a", "Jobs")
	d.see("#inbox .total", entries.Get("#").Raw)
	d.expectTally("#inbox header", inbox)
	d.expectTally("#inbox .entries", inbox)
	for _, e := range entries.Array() {
		row := fmt.Sprintf("#inbox [data-id='%s']", e.Get("id"))
		d.see(row, e.Get("cause").Str)
		d.expect(`document.querySelector("`+row+` a[target]")?.href ?? ""`, e.Get("url").Str)
	}
	byState := map[string]int{}
	for _, job := range jobs.Array() {
		if job.Get("skipped").Str != "" {
			byState["skipped"]++
		} else {
			byState[job.Get("state").Str]++
		}
	}
	for _, state := range []string{"waiting", "needs_review", "succeeded", "skipped", "failed"} {
		d.see(".tile."+state, "")
		d.expect(`document.querySelector(".tile.`+state+` strong").innerText`, fmt.Sprint(byState[state]))
	}

	d.press("nav a", "Batches")
	d.see("#batches", done+" done")
	d.expectTally("#batches", stances)
	d.press("#batches a", "spell")
	d.see("#summary", done+" repositories done")
	d.expectTally("#summary", stances)
	d.expectTally("#repos", stances)
	for _, r := range status.Get("repos").Array() {
		row := fmt.Sprintf("#repos tr:has([title='%s'])", r.Get("repo"))
		d.see(row+" [data-stance="+r.Get("stance").Str+"]", "")
		d.see(row, r.Get("cause").Str)
		d.see(row+" strong a[href='#/jobs/"+r.Get("change_job").Str+"']", r.Get("name").Str)
		d.expect(`document.querySelector("`+row+` a[target]")?.href ?? ""`, r.Get("pull.url").Str)
	}
	return status
}

// spelling is a batch's repositories on a real Gitea.
type spelling struct {
	*dashboard
	repos map[string]*giteatest.Repo
	spec  string
}

func twoNights(d *dashboard) {
	gitea := giteatest.Start(d.t)
	s := spelling{d, map[string]*giteatest.Repo{}, filepath.Join(d.home, "spell.yaml")}
	const typo, checked = "Hello\nwrold\n", "validate: {checks: [grep -q Hello greeting.txt]}\n"
	plain := testkit.Files{"greeting.txt": typo, ".mm.yaml": checked}
	spec := "name: spell\ntitle: Mend a typo\nif: git grep -q wrold\nrun: sed -i s/wrold/world/ *.txt\nrepos:\n"
	files := map[string]testkit.Files{
		"api": plain, "cli": plain, "web": plain,
		"ops":    {"greeting.txt": typo, "motd.txt": "Mind the wrold\n", ".mm.yaml": checked},
		"site":   {"index.txt": typo}, // it has no checks
		"legacy": {"greeting.txt": typo, ".mm.yaml": "validate: {checks: ['! grep -Hn world greeting.txt']}\n"},
		"docs":   {"README": "Hello\n"},
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.repos[name] = gitea.PublicRepo(d.t, name, files[name])
		spec += "- " + s.repos[name].URL + "\n"
	}
	// With no polling, the jobs are only those that the test asks for.
	testkit.Write(d.t, d.home, testkit.Files{"spell.yaml": spec, "mm/worker.yaml": "concurrency: 2\ntriggers: {upkeep: false}\n"})
	d.env = append(d.env, gitea.Env()...)
	d.start().signIn().see("#inbox", "Nothing needs you")
	d.value("window.confirm = () => true")
	made := s.firstNight()
	s.secondNight(made)
	s.morning()
}

// row returns the selector of a repository's row.
func (s spelling) row(name string) string {
	return fmt.Sprintf("#repos tr:has([title='%s'])", s.repos[name].URL)
}

// ended waits until the open page shows that a pass is over.
func (s spelling) ended(words string) {
	s.t.Helper()
	s.see(".meta:has(.badge.finished)", words)
}

// firstNight returns the job that published the change to site.
func (s spelling) firstNight() string {
	s.submit("batch", "apply", "--dry-run", "--detach", s.spec)
	s.open("#/batches/spell")
	s.ended("a dry run")
	s.countsAgree("failed 1, held 4, needs_review 1, skipped 1", "failure 1, review 1")
	s.see("#groups li:first-child", "pat/api, pat/cli, pat/legacy, pat/web")
	s.press("#groups li:nth-child(1) summary", "Show the diff")
	s.see("#groups .row.added", "world")
	s.shoot("dry-run")
	s.fitsAPhone()

	s.value(`(b => (b.click(), b.click()))(document.querySelector("#groups li:first-child .actions button"))`)
	s.ended("published and 2 held")
	s.expectCount(".error:not(:empty)", 0)
	s.press(".job-head button", "Publish 2")
	s.ended("5 published and 0 held")
	status := s.countsAgree("failed 1, needs_review 1, ready 4, skipped 1", "failure 1, ready 4, review 1")
	for _, name := range []string{"api", "cli", "web", "ops", "site"} {
		pulls := s.repos[name].Pulls(s.t)
		if len(pulls) != 1 {
			s.t.Fatalf("%s has %d pull requests", name, len(pulls))
		}
		s.see(s.row(name)+" td:has(a[href='"+pulls[0].HTMLURL+"'])", "#1 open")
	}
	s.shoot("first-night")
	return status.Get(`repos.#(name=="pat/site").job`).Str
}

func (s spelling) secondNight(made string) {
	s.repos["api"].Person(s.t, "kim").Approve(1)
	s.repos["web"].Person(s.t, "kim").RequestChanges(1, "Not yet.")
	s.repos["ops"].Person(s.t, "pat").Commit("main", testkit.Files{"README": "Notes\n"})
	cli := s.repos["cli"].Person(s.t, "pat")
	cli.Commit("mm/spell", testkit.Files{"greeting.txt": "Hello\nworld!\n"})
	cli.Commit("main", testkit.Files{"greeting.txt": "Hello\nwide wrold\n"})

	// This button is of a page that has not heard of the second night.
	s.value(`window.old = [...document.querySelectorAll(".job-head button")].find((b) => b.innerText === "Merge 4")`)
	s.submit("batch", "apply", "--detach", s.spec)
	s.ended("run 2")
	s.value("old.click()")
	s.see("[role=alert]", "has gone on since you read it")

	s.countsAgree("changes_requested 1, conflict 1, failed 1, needs_review 1, ready 2, skipped 1", "conflict 1, failure 1, ready 2, review 2")
	s.see(s.row("api"), "open, approved")
	s.see(s.row("web"), "open, changes requested")
	s.see(s.row("cli"), "open, conflicts")
	s.see(s.row("site"), "Unchecked")
	s.shoot("second-night")
	s.fitsAPhone()
	s.press(s.row("site")+" a[href$='"+made+"']", "pat/site")
	s.see("#pull", "Needs review")
	s.see(".row.added", "world")
	s.shoot("job")
	s.value("history.back()")
	s.press(s.row("legacy")+" a", "pat/legacy")
	s.see("#verdict .printed", "greeting.txt:2:world")
	s.see(".row.added", "world")
	s.shoot("red-job")
	s.value("history.back()")

	s.press("#runs a", "Run 1")
	s.see(".notice", "An earlier run")
	earlier := tallyOf(gjson.Get(s.submit("batch", "status", "--json", "--run", "1", "spell"), "repos.#.stance"))
	for _, place := range []string{"#summary", "#repos", "#runs"} {
		s.expectTally(place, earlier)
	}
	s.expectCount(".actions button, #repos button", 0)
	s.press("nav a", "Batches")
	s.see("#batches", "run 2")
	s.shoot("batches")
}

func (s spelling) morning() {
	entry := func(name string) string {
		return fmt.Sprintf("#inbox li:has(a[href^='%s/'])", strings.TrimSuffix(s.repos[name].URL, ".git"))
	}
	s.press("nav a", "Jobs")
	s.see(entry("cli"), "It conflicts with main")
	s.see(".chart", "ended")
	s.shoot("inbox")
	s.fitsAPhone()
	s.press(entry("api")+" button", "Merge")
	s.see("#inbox .notice", "Merged 1 of 1")
	s.see("#inbox .total", "5")
	s.press(entry("site")+" button", "Dismiss")
	s.see("#inbox .total", "4")

	// The base has moved since the night, so it is checked again first.
	s.repos["ops"].Person(s.t, "pat").Commit("main", testkit.Files{"README": "More notes\n"})
	s.repos["legacy"].Person(s.t, "pat").Commit("main", testkit.Files{".mm.yaml": "validate: {checks: [grep -q world greeting.txt]}\n"})
	s.open("#/batches/spell")
	s.press(".job-head button", "Merge 1")
	s.see(".notice", "Merged 1 of 1")
	s.see(s.row("ops")+" .badge", "Merged")
	s.press(".job-head button", "Retry")
	s.see(s.row("legacy")+" a[target]", "#1")
	s.see("main:has(.meta .finished) "+s.row("legacy"), "Succeeded")
	s.countsAgree("changes_requested 1, conflict 1, merged 2, needs_review 1, ready 1, skipped 1", "conflict 1, ready 1, review 1")

	// What had to be done anew is not merged unread.
	s.repos["legacy"].Person(s.t, "pat").Commit("main", testkit.Files{"greeting.txt": "Hello\nwide wrold\n"})
	s.press(".job-head button", "Merge 1")
	s.see(".notice", "mm pushed a new commit")
	for name, repo := range s.repos {
		for _, pull := range repo.Pulls(s.t) {
			if pull.HasMerged != (name == "api" || name == "ops") {
				s.t.Errorf("on Gitea, %s has merged=%v", pull.HTMLURL, pull.HasMerged)
			}
		}
	}
}

func questionsAreNotDone(d *dashboard) {
	ask := scripted.Use("ask_user", `{"question": "Which <b>word</b> is meant?"}`)
	d.model.Add(ask, ask)
	testkit.Write(d.t, d.home, testkit.Files{"spell.yaml": fmt.Sprintf(
		"name: spell\nrepos: [%q, %q]\nrequest: fix the typo\nconfig: {strategy: agent}\n", greetings(d.t), greetings(d.t))})
	d.start().signIn()
	d.submit("batch", "apply", "--detach", filepath.Join(d.home, "spell.yaml"))
	d.open("#/batches/spell")
	d.see(".meta", "Waiting for 2 answers")
	d.countsAgree("waiting 2", "question 2")
	d.press("nav a", "Batches")
	d.see("#batches td", "Waiting for 2 answers\n0 of 2 done")
}
