package journey_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/go-rod/rod/lib/proto"
	"github.com/tidwall/gjson"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/testing/scripted"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

// TestDashboard uses the dashboard of the built mm-worker in a real Chromium.
func TestDashboard(t *testing.T) {
	t.Parallel()
	browser := chromium(t)
	for name, story := range map[string]func(*dashboard){
		"live": followedLive, "question": questionAnswered, "markup": markupStaysText, "token": tokenNeeded, "link": linkOnATerminal,
		"steering": cancelledAndRetried, "batch": batchAndSchedule, "large": largeInParts, "guided": guidedRepair,
		"waits": waitsExplained, "parts": partsFollowed, "many-parts": manyParts, "going-on": triedAndContinued, "times": timeDivided,
		"kept": placeAndDraftKept, "causes": causesInSight, "nights": twoNights, "batch-questions": questionsAreNotDone,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(newDashboard(t, browser))
		})
	}
}

func greetings(t testing.TB) string {
	return testkit.Repo(t, testkit.Files{"greeting.txt": "Hello\nwrold\n", ".mm.yaml": "validate: {checks: [grep -q world greeting.txt]}\n"})
}

var (
	readGreeting = scripted.Step{Think: "First I must look.", Call: scripted.Use("bash", `{"command": "cat greeting.txt"}`).Call}
	fixGreeting  = scripted.Use("edit_file", `{"path": "greeting.txt", "edits": [{"old": "wrold", "new": "world"}]}`)
)

func guidedRepair(d *dashboard) {
	d.model.Add(scripted.Say("```\nHello\nword\n```"), scripted.Say("Two letters are swapped.\n\n```\nHello\nworld\n```"))
	repo := testkit.Repo(d.t, testkit.Files{"greeting.txt": "Hello\nwrold\n", ".mm.yaml": "validate: {require: ['! grep -nHv -e Hello -e world greeting.txt']}\n"})
	d.start().signIn().press("a", "New job")
	d.write("[name=repo]", repo)
	d.write("[name=request]", "make the check pass")
	d.press("button", "Submit")
	d.see(".job-head", "Succeeded")
	d.press("summary", "asks for greeting.txt")
	d.see("#transcript .code", "greeting.txt:2:wrold")
	d.see("#transcript .line", "still failing")
	d.see("#transcript .said", "Two letters are swapped")
	d.see("#times", "Model")
}

func followedLive(d *dashboard) {
	d.model.Add(readGreeting, fixGreeting, scripted.Say("The typo is fixed."))
	d.hold.Lock()
	d.start().signIn().see("#all", "No jobs yet")
	d.press("a", "New job")

	// A refusal is mm-submit's, and loses nothing that was typed.
	d.write("[name=repo]", greetings(d.t))
	d.write("[name=request]", "fix the typo")
	d.write("[name=branch]", "a..b")
	d.press("button", "Submit")
	d.see("[role=alert]", "cannot be a branch's name")
	d.fitsAPhone()
	d.write("[name=branch]", "main")
	d.press("button", "Submit")

	// The model has replied once, and the job cannot go on.
	d.see(".job-head", "Running")
	d.see(".call summary small", "s")
	d.expectCount("#transcript details[open]", 0)
	d.press(".call summary", "cat greeting.txt")
	d.see(".call .code", "Hello\nwrold")
	d.press("summary", "Reasoning")
	d.see(".reasoning .prose", "First I must look.")
	d.expectCount(".call", 1)

	d.hold.Unlock()
	d.see(".job-head", "Succeeded")
	d.see(".call summary", "edit_file")
	d.see(".call .code", "Hello\nwrold") // the fold has stayed open
	d.see("#verdict", "The checks pass")
	d.see("#verdict .checks", "grep -q world greeting.txt")
	for _, use := range []string{"Preparing", "Model", "Checks", "Publishing"} {
		d.see("#times", use)
	}
	d.fitsAPhone()
	d.press("button", "Changes (1)")
	d.see(".diff h3", "greeting.txt")
	d.see(`.row.deleted[data-old="2"]`, "wrold")
	d.see(`.row.added[data-new="2"]`, "world")
	d.expect(`new Set([".row.context", ".row.added", ".row.deleted"].map((row) => getComputedStyle(document.querySelector(row)).backgroundColor)).size`, "3")
	d.fitsAPhone()

	job := gjson.Parse(d.submit("list", "--json")).Get("0")
	d.see("aside", job.Get("delivery.branch").Str)
	downloaded := d.tab.Browser().Timeout(patience).WaitDownload(d.home)
	d.press("button", "Download")
	patch, err := os.ReadFile(filepath.Join(d.home, downloaded().GUID))
	if err != nil || string(patch) != d.submit("diff", job.Get("id").Str)+"\n" {
		d.t.Errorf("the download is %q: %v", patch, err)
	}
	d.press("nav a", "Jobs")
	d.see(".tile.succeeded", "1")
	d.see(".chart", "1 job ended")
	d.see(".workers", "0 of 1 busy")
	d.followsTheTheme()
	d.fitsAPhone()
	d.expect(`performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(origin + "/")).length`, "0")
	if strings.Contains(d.log.String(), d.token()) {
		d.t.Errorf("the token that the worker made is in its log:\n%s", d.log)
	}
}

func questionAnswered(d *dashboard) {
	d.model.Add(readGreeting, scripted.Use("ask_user", `{"question": "Which word is meant?"}`), fixGreeting, scripted.Say("Done."))
	d.start().signIn()
	d.submit("--detach", "--repo", greetings(d.t), "fix the typo")
	d.see("#inbox li", "Which word is meant?")
	d.press("#inbox a", "Answer")
	d.see(".asking", "Which word is meant?")
	d.write("[name=answer]", "It is world.")

	// The worker stops though the page is following a log, and the page goes on with the next one.
	if d.stop(); !d.worker.ProcessState.Success() {
		d.t.Fatalf("the worker ended with %v:\n%s", d.worker.ProcessState, d.log)
	}
	d.see("#trouble", "does not answer")
	d.start().see("body:has(#trouble:empty)", "Which word is meant?")
	d.value(`(send => window.fetch = (path, options) => (window.sent = options.body ?? window.sent, send(path, options)))(fetch)`)
	d.press("button", "Answer")
	d.see(".job-head", "Succeeded")
	d.expect("JSON.parse(sent).question_number", "1")
	d.see("#times", "Waiting for an answer")
	d.expect(`[...document.querySelectorAll(".call strong")].map((e) => e.innerText)`, "bash,ask_user,edit_file")
	d.expectCount(".asking", 0)
	if news := d.model.Requests()[2].Text(); !strings.Contains(news, "It is world.") {
		d.t.Errorf("the model was told %q", news)
	}
}

func markupStaysText(d *dashboard) {
	markup := func(where string) string { return `<img src=x onerror=alert(1) id=` + where + `>` }
	use := func(tool string, args map[string]string) scripted.Step {
		data, err := json.Marshal(args)
		testkit.Must(d.t, err)
		return scripted.Use(tool, string(data))
	}
	name := markup("name") + "\u202etxt.sh"
	d.model.Add(
		use("bash", map[string]string{"command": "cat page.html"}),
		use("write_file", map[string]string{"path": name, "content": markup("line") + "\nif admin \u202e{\u200d\x1b[8m\rhidden\n"}),
		scripted.Say(markup("answer")+" [a link](javascript:alert(1))\n```\n"+markup("fenced")+"\n```\nafter"))
	d.start().signIn()
	d.submit("--repo", testkit.Repo(d.t, testkit.Files{"page.html": markup("output"), ".mm.yaml": "validate: {checks: []}"}), "--title", markup("title"), markup("request"))
	d.press(".jobs a", markup("title"))
	d.see("h1", markup("title"))
	d.see("#request", markup("request"))
	d.see(".prose", markup("answer"))
	d.expect(`document.querySelector(".prose code").textContent`, "```\n"+markup("fenced")+"\n```")
	d.see(".diff h3", markup("name")+"U+202Etxt.sh")
	d.see(".row.added", markup("line"))
	d.see(".row.added", "if admin U+202E{U+200D U+001B[8mCRhidden")
	d.press(".files summary", "1 file changed")
	d.see(".files li", markup("name")+"U+202E")
	d.fitsAPhone()
	d.press("button", "Transcript")
	d.press(".call summary", "cat page.html")
	d.see(".call .code", markup("output"))
	d.expectCount("main img, main a", 0)
	d.expect(`/[\u202e\x1b]/.test(document.body.textContent)`, "false")
	d.expect(`Promise.try(() => document.body.innerHTML = "<b>").catch((e) => e.name)`, "TypeError")

	// A forge names a pull request's address.
	for address, links := range map[string]int{"javascript:alert(1)": 0, "https://git.example.com/acme/api/pulls/7": 1} {
		job := d.stored(func(job *queue.Job, _ *queue.Claim) { job.Delivery = &queue.Delivery{Branch: address, URL: address} })
		d.open("#/jobs/" + job)
		d.see("aside", address)
		d.expectCount("main a", links)
	}
}

func tokenNeeded(d *dashboard) {
	const token = "a-token-that-the-owner-chose"
	d.env = append(d.env, "MM_HTTP_TOKEN="+token)
	d.model.Add(scripted.Use("bash", `{"command": "env | rev; cat notes.txt"}`), scripted.Say("Nothing to tell."))
	d.start()
	job := d.submit("--detach", "--repo", testkit.Repo(d.t, testkit.Files{"notes.txt": token}), "--expect", "answer", "a private request")
	d.submit("wait", job)
	if told := d.model.Requests()[1].News(); strings.Contains(told, token) || strings.Contains(told, "NEKOT") || !strings.Contains(told, "[redacted]") {
		d.t.Errorf("the model was told:\n%s", told)
	}

	statuses := `Promise.all(["healthz", "readyz", "metrics", "./", "api/jobs", "api/jobs/` + job + `/log"].map((path) => fetch(path).then((r) => r.status)))`
	d.open("#/jobs/" + job)
	d.see("h1", "Sign in")
	d.fitsAPhone()
	d.expect(statuses, "200,200,200,401,401,401")
	d.write("[name=token]", "not-the-token-of-this-worker")
	d.press("button", "Sign in")
	d.see("[role=alert]", "not this worker's token")
	d.expect(`document.body.textContent.includes("private") || localStorage.length`, "0")
	d.write("[name=token]", " "+token+" ")
	d.press("button", "Sign in")
	d.see("#request", "a private request")
	// Being signed in adds nothing to a request that the page did not make itself.
	d.expect(statuses, "200,200,200,401,401,401")

	// The same worker under another name, which is what DNS rebinding makes of it.
	testkit.Must(d.t, d.tab.Navigate(strings.Replace(d.url, "127.0.0.1", "localhost", 1)))
	d.see("h1", "Sign in")

	other := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(out, `<!doctype html><iframe src="%s" onload="document.body.append('loaded')"></iframe>`, d.url)
	}))
	defer other.Close()
	testkit.Must(d.t, d.tab.Navigate(other.URL))
	d.see("body", "loaded")
	frames, err := proto.PageGetFrameTree{}.Call(d.tab)
	testkit.Must(d.t, err)
	if framed := frames.FrameTree.ChildFrames; len(framed) != 1 || framed[0].Frame.UnreachableURL == "" {
		d.t.Error("another site's frame was not refused")
	}
	d.expect(fmt.Sprintf(`fetch("%s/api/jobs/%s/retry", {method: "POST", mode: "no-cors"}).catch(() => {}).then(() => "sent")`, d.url, job), "sent")

	d.open("#token=" + token)
	d.see("#all", "a private request")
	d.expectCount("#all li", 1)
	d.expect(`location.hash + performance.getEntriesByType("resource").filter((r) => r.name.includes("`+token+`"))`, "#/")
	d.press("button", "Sign out")
	d.see("h1", "Sign in")
	d.expect("localStorage.length", "0")
	if strings.Contains(d.log.String(), token) {
		d.t.Errorf("the token is in the log:\n%s", d.log)
	}
}

func linkOnATerminal(d *dashboard) {
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	worker := exec.CommandContext(ctx, filepath.Join(bin, "mm-worker"), "--allow-repo", "*", "--http", ":0")
	worker.Env = d.env
	terminal, err := pty.Start(worker)
	testkit.Must(d.t, err)
	defer terminal.Close()
	defer func() {
		cancel()
		_ = worker.Wait() // it was killed
	}()
	for lines := bufio.NewScanner(terminal); lines.Scan(); {
		if link, ok := strings.CutPrefix(strings.TrimSpace(lines.Text()), "Dashboard: http://127.0.0.1:"); ok {
			testkit.Must(d.t, d.tab.Navigate("http://127.0.0.1:"+link))
			d.see("#all", "No jobs yet")
			return
		}
	}
	d.t.Error("the worker printed no link to loopback")
}

func cancelledAndRetried(d *dashboard) {
	d.start().signIn()
	job := d.submit("--detach", "--pool", "idle", "--repo", "https://git.example.com/acme/api.git", "a job that nobody takes")
	d.open("#/jobs/" + job[:6])
	d.see(".live", "In the queue")
	d.value("window.confirm = () => true")
	d.press("button", "Cancel")
	d.see(".job-head", "Cancelled")
	d.press("button", "Retry")
	d.see(".job-head", "Queued")
	d.see("aside a", job)

	// A job that is cancelled during its checks has a patch, but no list of files.
	d.open("#/jobs/" + d.stored(func(_ *queue.Job, claim *queue.Claim) {
		testkit.Must(d.t, claim.SetPatch(d.t.Context(), []byte("diff --git a/a b/a\n@@ -0,0 +1 @@\n+half done\n")))
	}))
	d.see(".job-head", "a stored job")
	d.press("button", "Changes")
	d.see(".row.added", "half done")

	d.open("#/?state=cancelled")
	d.see("#all", "a job that nobody takes")
	d.expectCount("#all li", 1)
	d.write("#all input", "acme/web")
	d.see("#all", "No job matches")
	d.choose("#all select", "Queued")
	d.press(".tile[aria-current]", "Queued")
	d.see("#all", "a stored job")
	d.open("#/jobs/zzzzzzzzzzzz")
	d.see("main", "no job has the id")
	d.open("#/nowhere")
	d.see("main", "no such page")

	// A page's trouble goes with it.
	d.press("nav a", "Workers")
	d.see("td", "Ready")
	d.stop()
	d.press("nav a", "Batches")
	d.see("#trouble", "does not answer")
	d.press("a", "New job")
	d.see("h1", "New job")
	d.expectCount("#trouble:empty", 1)
}

func waitsExplained(d *dashboard) {
	d.start().signIn()
	job := d.submit("--detach", "--pool", "gpus", "--repo", greetings(d.t), "--run", "true")
	const why = "Waits for a worker in the pool gpus: the running workers serve only default"
	d.see("#all li", why)
	d.fitsAPhone()
	d.open("#/jobs/" + job)
	d.see(".notice", why)
	d.fitsAPhone()

	// The page follows the workers, though nothing happens to the job.
	q, err := queue.Open(d.t.Context(), d.place)
	testkit.Must(d.t, err)
	defer q.Close()
	leave, err := q.Attend(d.t.Context(), time.Minute, func() queue.Worker {
		return queue.Worker{Pools: []string{"gpus"}, Models: []string{"big"}, Ready: true, Down: map[queue.Need]string{queue.NeedModel("big"): "it is loading"}}
	}, nil)
	testkit.Must(d.t, err)
	defer leave()
	d.see(".notice", "Waits for a free worker")
	d.press("nav a", "Workers")
	d.see("td", "model big is down: it is loading")
}

func batchAndSchedule(d *dashboard) {
	d.start().signIn()
	d.press("nav a", "Batches")
	d.see("main", "No batches yet")
	testkit.Write(d.t, d.home, testkit.Files{"spell.yaml": fmt.Sprintf(
		"name: spell\nrepos: [%q, %q]\nif: test -f greeting.txt\nrun: echo world > greeting.txt\n", greetings(d.t), testkit.Repo(d.t, testkit.Files{"README": ""}))})
	spec := filepath.Join(d.home, "spell.yaml")
	d.submit("batch", "apply", "--detach", spec)
	d.press("td a", "spell")
	d.see("main", "2 of 2 repositories done")
	d.expectCount(`[role=progressbar][aria-valuenow="2"] :is(.succeeded, .skipped)`, 2)
	d.see("td", "Skipped")
	d.fitsAPhone()
	d.press("#repos tr:has(.succeeded) a", "")
	d.see(".row.deleted", "wrold")
	d.press("nav a", "Batches")
	d.see("td", "2 of 2")
	d.press("nav a", "Jobs")
	d.see("#all .badge", "Skipped")

	d.press("nav a", "Schedules")
	d.see("main", "No schedules yet")
	next := gjson.Get(d.submit("schedule", "add", "--json", spec, "--cron", "0 3 29 2 *"), "next").Str
	d.press("nav a", "Workers")
	d.see("td", "Ready")
	d.fitsAPhone()
	d.press("nav a", "Schedules")
	d.see(`time[datetime="`+next+`"]`, "in ")
	d.fitsAPhone()
}

// stored returns the id of a job that succeeded in a pool with no worker, with whatever work gave it.
func (d *dashboard) stored(work func(*queue.Job, *queue.Claim)) string {
	ctx := d.t.Context()
	q, err := queue.Open(ctx, d.place)
	testkit.Must(d.t, err)
	defer q.Close()
	job, err := q.Submit(ctx, queue.Spec{Repo: "https://git.example.com/acme/api.git", Request: "a stored job", Pool: "idle"}, queue.SubmitOptions{})
	testkit.Must(d.t, err)
	claim, err := q.Claim(ctx, job.ID, time.Minute)
	testkit.Must(d.t, err)
	job = claim.Job()
	job.State = queue.Succeeded
	work(&job, claim)
	testkit.Must(d.t, claim.Finish(ctx, job))
	return job.ID
}

// large stores a job of so many calls, each with a result of so many bytes, that added so many files of 1,000 lines.
func (d *dashboard) large(calls, size, files int) string {
	return d.stored(func(job *queue.Job, claim *queue.Claim) {
		for i := range calls {
			id, output := fmt.Sprint("call", i), strings.Repeat("one line of output, with 40 bytes in it\n", size/40)
			for _, event := range []agentloop.Event{
				{Kind: agentloop.KindReply, Calls: []agentloop.Call{{ID: id, Name: "bash", Args: fmt.Appendf(nil, `{"command": "step %d."}`, i)}}},
				{Kind: agentloop.KindResult, CallID: id, Text: output + "the end of " + id},
			} {
				data, err := json.Marshal(joblog.Entry{Format: joblog.Format, Time: time.Now(), Kind: joblog.KindAgent, Agent: &event})
				testkit.Must(d.t, err)
				testkit.Must(d.t, claim.Append(d.t.Context(), data))
			}
		}
		var patch []byte
		for i := range files {
			name := fmt.Sprintf("file%d.txt", i)
			job.Files = append(job.Files, queue.FileChange{Path: name, Status: "added", Added: 1000})
			patch = fmt.Appendf(patch, "diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,1000 @@\n", name)
			for line := range 1000 {
				patch = fmt.Appendf(patch, "+this is the line %04d of %-13s\n", line+1, name)
			}
		}
		testkit.Must(d.t, claim.SetPatch(d.t.Context(), patch))
	})
}

func largeInParts(d *dashboard) {
	d.start().signIn()
	d.open("#/jobs/" + d.large(250, 10_000, 3))
	d.see(".diff h3", "file0.txt")
	d.expectCount(".diff h3, .row", 1000)
	d.press("button", "Show more of the diff")
	d.see(".diff h3", "file1.txt")
	d.see(`.row[data-new="1000"]`, "line 1000 of file0.txt")
	d.press(".files summary", "3 files changed")
	d.press(".files button", "file2.txt")
	d.see(".diff h3", "file2.txt")
	d.expectCount(".diff h3", 1)

	d.press("button", "Transcript")
	d.see(".paging", "50 steps below")
	d.expectCount(".call", 200)
	d.press("button", "Go to the end")
	d.press(".call summary", "step 249.")
	d.see(".call .code", "the end of call249")
	d.expectCount(".call", 200)
	d.press("button", "Show earlier")
	d.expect(`[...document.querySelectorAll(".call .gist")].every((e, i) => e.textContent === "step " + i + ".") && document.querySelectorAll(".call").length`, "250")
}
