package journey_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// shown returns the job whose page is open.
func (d *dashboard) shown() gjson.Result {
	d.t.Helper()
	id, _, _ := strings.Cut(strings.TrimPrefix(d.value("location.hash"), "#/jobs/"), "?")
	return gjson.Parse(d.submit("status", "--json", id))
}

func partsFollowed(d *dashboard) {
	mend := scripted.Use("bash", `{"command": "sed -i s/wrold/world/ $MM_PART"}`)
	spoil := scripted.Use("bash", `{"command": "echo wrold >> $MM_PART"}`)
	d.model.Add(mend, scripted.Say("Mend the word"), spoil, scripted.Say("Add a word"))
	d.hold.Lock()
	d.start().signIn().press("a", "New job")
	files := testkit.Files{"a.txt": "wrold\n", "b.txt": "wrold\n", ".mm.yaml": "validate: {checks: ['true']}\n"}
	d.write("[name=repo]", testkit.Repo(d.t, files))
	d.write("[name=request]", "fix the typo in $MM_PART")
	d.press("summary", "More options")
	d.write("[name=config]", "{strategy: agent, validate: {repairs: 0}}")
	d.write("[name=eachCheck]", "! grep -q wrold $MM_PART")
	d.write("[name=tries]", "two")
	d.press("button", "Submit")
	d.see("[role=alert]", "a whole number")
	d.write("[name=tries]", "1")
	d.press("button", "Submit")
	d.see("[role=alert]", "no command that prints the parts")
	d.write("[name=each]", "ls *.txt")
	d.press("button", "Submit")

	// One part is held at the model, and the other has yet to start.
	d.see(".job-head", "Running parts")
	d.see("#parts", "0 of 2 parts ended")
	d.see("#parts .legend", "Running 1")
	d.see("#times", "Parts")
	d.press("nav a", "Jobs")
	d.see("#all li:has(.badge.running):has([role=progressbar])", "0 of 2 parts ended")
	d.see("h2", "Running in parts")
	d.expectCount("#all li", 1)
	d.fitsAPhone()
	d.press("#all a", "fix the typo")
	d.see("#parts li", "Queued")

	d.hold.Unlock()
	d.see(".job-head", "Needs review")
	d.see("#parts", "1 of 2 parts left out")
	d.see("#parts li:has(.badge.succeeded)", "Green")
	d.see("aside", "4 requests")
	d.fitsAPhone()
	whole := d.shown()
	d.press("#parts a:has(.badge.failed)", "Left out. It was red")
	d.see("h1", whole.Get(`parts.#(state=="failed").name`).Str)
	d.expectCount(".job-head button, #again", 0)
	d.press(".job-head a", whole.Get("id").Str)

	d.model.Add(mend, scripted.Say("Mend the word"))
	d.press("button", "Retry what is left")
	d.see(".job-head", "Succeeded")
	d.see("#parts .legend", "Succeeded 2")
	d.see("aside", whole.Get("delivery.branch").Str)
}

func manyParts(d *dashboard) {
	ctx := d.t.Context()
	d.start().signIn()
	q, err := queue.Open(ctx, d.place)
	testkit.Must(d.t, err)
	defer q.Close()
	spec := queue.Spec{Repo: "https://git.example.com/acme/api.git", Request: "Drop ioutil", Each: "git ls-files", Pool: "idle"}
	job, err := q.Submit(ctx, spec, queue.SubmitOptions{})
	testkit.Must(d.t, err)
	claim, err := q.Claim(ctx, job.ID, time.Minute)
	testkit.Must(d.t, err)
	parts := make([]queue.Part, queue.MaxParts)
	for i := range parts {
		parts[i] = queue.Part{Name: fmt.Sprintf("pkg/file%d.go", i), Job: job.ID, State: queue.Succeeded, Verdict: queue.VerdictGreen}
	}
	const markup = "<img src=x onerror=alert(1)>"
	parts[5000].State, parts[5000].Name, parts[5000].LeftOut = queue.NeedsReview, markup+"\u202e", markup
	parts[9999] = queue.Part{Name: "last.go"}
	testkit.Must(d.t, claim.Divide(ctx, job, parts, nil, nil))
	testkit.Must(d.t, claim.AwaitParts(ctx))

	d.open("#/jobs/" + job.ID)
	d.see("#parts", "9,999 of 10,000 parts ended")
	d.see("#parts li:first-child", markup+"U+202E\nLeft out. "+markup)
	d.expectCount("#parts .jobs li", 25)
	d.expectCount("main img", 0)
	d.expect(`performance.getEntriesByType("resource").filter((r) => r.name.includes("/api/") && r.decodedBodySize > 10000).length`, "0")
	d.fitsAPhone()
	d.press("#parts button", "Next")
	d.see("#parts footer", "26 to 50 of 10,000")
	d.choose("#parts select", "Left out")
	d.see("#parts li:only-child", markup)
	d.choose("#parts select", "Any state")

	// The way back from a part keeps the search.
	d.write("#parts input", "LAST")
	d.press("#parts li:only-child a", "last.go")
	d.see(".job-head", "a part of job "+job.ID)
	d.value("history.back()")
	d.see("#parts li:only-child", "last.go")
	_, err = q.Cancel(ctx, job.ID)
	testkit.Must(d.t, err)
	d.see("#parts li:only-child", "Cancelled")
}

// timeDivided gives the page's clock logs whose entries are a second apart.
func timeDivided(d *dashboard) {
	const (
		prepare, work, validate = `{kind: "stage", text: "prepare"},`, `{kind: "stage", text: "work"},`, `{kind: "stage", text: "validate"},`
		step, reply             = `{kind: "step"},`, `{kind: "agent", agent: {kind: "reply"}},`
		again, back             = `{kind: "step", try: {number: 1}},`, `{kind: "step", try: {number: 0, last: true}},`
		inherited               = `{inherited: true, agent: {kind: "reply"}}, {inherited: true, agent: {kind: "question"}},`
	)
	d.start().signIn()
	for _, c := range []struct{ spec, log, want string }{
		{`{}`, prepare + work + reply + again + step + work + validate + back, "queued 1,prepare 3,model 2,tools 1,validate 2,total 9"},
		{`{}`, prepare + again + inherited + step + work + reply, "queued 1,prepare 5,model 2,total 8"},
		{`{each: "ls"}`, prepare + work + step + prepare + validate, "queued 1,prepare 2,parts 2,validate 1,total 6"},
	} {
		d.expect(fmt.Sprintf(`import("./assets/times.js").then(({Clock}) => {
			const log = [%s], at = (second) => new Date(1000 * second).toISOString();
			const job = {spec: %s, created: at(0), ended: at(log.length + 1)}, clock = new Clock(job);
			log.forEach((entry, i) => clock.add({...entry, time: at(i + 1)}));
			return [...clock.draw(job)[1].children].map((e) => e.className + " " + parseInt(e.lastChild.textContent));
		})`, c.log, c.spec), c.want)
	}
}

func triedAndContinued(d *dashboard) {
	const password = "made-up-login"
	note := scripted.Use("bash", `{"command": "echo noted > notes.txt"}`)
	d.model.Add(readGreeting, readGreeting, note, readGreeting)
	server := strings.TrimPrefix(d.env[len(d.env)-1], "OPENAI_BASE_URL=")
	testkit.Write(d.t, d.home, testkit.Files{"mm/worker.yaml": fmt.Sprintf(
		"defaultModel: small\nmodels: {small: {url: %[1]q, model: scripted}, large: {url: %[1]q, model: scripted}}\n", server)})
	d.start().signIn().press("a", "New job")
	d.write("[name=repo]", greetings(d.t))
	d.write("[name=request]", "fix the typo")
	d.press("summary", "More options")
	d.write("[name=config]", "{strategy: agent, maxTurns: 2, escalateTo: large, env: {APP_PASSWORD: "+password+"}}")
	d.press("button", "Submit")
	d.see(".notice", "Failed: budget")
	d.press("button", "Transcript") // a job that has ended before its page opens shows its changes first
	d.see(".try", "the model large starts afresh")
	d.expect(`[...document.querySelectorAll(".by-model")].map((e) => e.firstChild.data + ": " + e.lastChild.innerText)`,
		"small: 2 requests,large: 2 requests")
	d.fitsAPhone()
	first := d.shown().Get("id").Str

	// Only the last try is inherited, and what that used is not counted again.
	d.model.Add(fixGreeting, scripted.Say("Fix the typo"))
	d.hold.Lock()
	d.press("button.primary", "Continue")
	d.see(".line", "goes on from job "+first)
	d.expectCount(".call.inherited", 2)
	d.expect(`/requests/.test(document.querySelector("aside").innerText)`, "false")
	d.hold.Unlock()
	d.see(".job-head", "Succeeded")
	d.see("aside", "2 requests")
	d.see("button", "Changes (2)")
	second := d.shown()

	// The first job's page leads to the same job again, and to no other.
	d.press("aside a", first)
	d.see(".job-head", first)
	d.press("button", "Retry")
	d.see("[role=alert]", "as job "+second.Get("id").Str)
	d.press("button.primary", "Continue")
	d.see(".job-head", second.Get("id").Str)

	d.model.Add(scripted.Use("bash", `{"command": "printf %s $APP_PASSWORD | wc -c > notes.txt"}`), scripted.Say("Count the letters"))
	d.press("summary", "Continue, or retry with changes")
	d.write("[name=text]", "Note the length.")
	d.write("[name=model]", "large")
	d.write("[name=config]", "env: {APP_PASSWORD: '[redacted]'}")
	d.press("button", "Start the new job")
	d.see("#again [role=alert]", "in place of a secret")
	d.fitsAPhone()
	d.write("[name=config]", " ")
	d.press("button", "Start the new job")
	d.see("#request", "Note the length.")
	d.see(".job-head", "Succeeded")
	d.see(".by-model", "large")
	d.press("button", "Changes")
	d.see(".row.added", fmt.Sprint(len(password)))

	// To start a success again asks first, and makes no second branch.
	third := d.shown().Get("id").Str
	d.model.Add(fixGreeting, scripted.Say("Fix the typo again"))
	d.value("window.confirm = (text) => (window.asked = text)")
	d.press(".job-head button", "Retry")
	d.see("aside", third)
	d.see(".job-head", "Succeeded")
	d.expect(fmt.Sprintf("asked.includes(%q)", second.Get("delivery.branch").Str), "true")
	if branches := testkit.Git(d.t, second.Get("spec.repo").Str, "branch", "--list", "mm/*"); strings.Count(branches, "mm/") != 1 {
		d.t.Errorf("the branches are:\n%s", branches)
	}
}
