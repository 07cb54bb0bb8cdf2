package journey_test

import (
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

func placeAndDraftKept(d *dashboard) {
	d.start().signIn().press("a", "New job")
	d.write("[name=request]", "half a thought")
	d.press("summary", "More options")
	d.write("[name=title]", "a title")
	d.press("nav a", "Batches")
	d.see("main", "No batches yet")
	d.press("a", "New job")
	d.see("[name=title]", "")
	typed := `[...document.querySelectorAll("[name=request], [name=title]")].map((e) => e.value)`
	d.expect(typed, "half a thought,a title")
	d.press("button", "Clear")
	d.tab.MustReload()
	d.see("h1", "New job")
	d.expect(typed, ",")

	// No worker takes these, so the rows stay as they are.
	spec := "name: idle\npool: idle\nconcurrency: 30\nrun: 'true'\nrepos:\n"
	for i := range 30 {
		spec += fmt.Sprintf("- https://git.example.com/%s/r%d.git\n", []string{"acme", "acme", "other"}[i%3], i)
	}
	testkit.Write(d.t, d.home, testkit.Files{"idle.yaml": spec})
	d.submit("batch", "apply", "--detach", filepath.Join(d.home, "idle.yaml"))
	d.open("#/batches/idle")
	d.see("#repos a", "other/r29")
	d.write("#repos input", "acme")
	d.choose("#repos select", "Queued")
	d.expectCount("#repos tbody tr", 20)
	testkit.Must(d.t, d.see("#repos a", "acme/r28").Focus())
	place := d.value("scrollY")
	if place == "0" {
		d.t.Fatal("the last row is in sight from the top, so no place can be lost")
	}
	d.press("#repos a", "acme/r28")
	d.see(".job-head", "acme/r28")
	d.value("history.back()")
	d.see("#repos a:focus", "acme/r28")
	d.expect(`[scrollY, ...[...document.querySelectorAll("#repos :is(input, select)")].map((e) => e.value)].slice(0, 3)`, place+",acme,queued")
	d.expectCount("#repos tbody tr", 20)
}

func causesInSight(d *dashboard) {
	const complaint = "main.c:3: error: expected a semicolon"
	repo := testkit.Repo(d.t, testkit.Files{
		"build.sh": "if test -f main.c; then echo '" + complaint + "'; exit 1; fi\n", ".mm.yaml": "validate: {checks: [sh build.sh]}\n",
	})
	d.start().signIn()
	red := gjson.Get(d.submit("--detach", "--json", "--repo", repo, "--run", "touch main.c"), "id").Str
	d.press("#inbox a[href$='"+red+"']", "")
	d.see("#verdict .printed", complaint)
	d.fitsAPhone()
	d.press("nav a", "Jobs")
	d.press("#inbox button", "Retry")
	d.see("aside a", red)
	d.see(".job-head", "Failed")

	// What the model is told after a verdict is that verdict's, and what it is told in the next try is not.
	d.expect(`import("./assets/verdict.js").then(({Printed}) => {
		const printed = new Printed(), gate = {verdict: "red", evidence: {tree: "t"}}, told = (text) => ({agent: {kind: "user", text}});
		[{gate}, told("the error"), {gate}, {try: {number: 1}}, told("the request")].forEach((entry, i) => printed.add(entry, i));
		return printed.of(gate).agent.text;
	})`, "the error")

	d.stored(func(job *queue.Job, _ *queue.Claim) {
		job.State, job.Verdict = queue.NeedsReview, queue.VerdictSuspect
		job.Findings = []queue.Finding{{Kind: "test_skipped", Subject: "TestMedian", Detail: "It ran before, and is now skipped."}}
	})
	d.press("nav a", "Jobs")
	d.see("#all li", "TestMedian: It ran before, and is now skipped.")
}
