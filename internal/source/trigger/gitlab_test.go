package trigger

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/gitlabtest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/queue"
)

var signingToken = "whsec_" + base64.StdEncoding.EncodeToString([]byte(secret))

// lab is a bench whose project is on the GitLab test server. It has the merge request !1, which one job of this queue opened.
type lab struct {
	*bench
	server  *gitlabtest.Server
	project *gitlabtest.Repo
	remote  *forge.Repo
	kim     gitlabtest.Person
}

func newLab(t *testing.T) *lab {
	l := &lab{server: gitlabtest.Start(t)}
	l.bench = benchFor(t, "acme/api", map[string]string{"GITLAB_URL": l.server.URL, "GITLAB_TOKEN": l.server.Token, secretName: signingToken})
	l.project = l.server.Repo(t, "acme/platform/api", nil)
	l.kim = l.project.Person(t, "kim", gitlab.DeveloperPermissions)
	l.kim.Commit("mm/median", testkit.Files{"median": "\n"})
	job, err := l.queue.Submit(t.Context(), queue.Spec{Repo: l.project.URL, Request: "Add a median"}, queue.SubmitOptions{})
	testkit.Must(t, err)
	l.work(job.ID, succeed)
	l.remote, err = l.repo(t.Context(), l.project.URL)
	testkit.Must(t, err)
	_, err = l.remote.EnsurePull(t.Context(), forge.Pull{Base: "main", Head: "mm/median", Body: pullBody(job)})
	testkit.Must(t, err)
	return l
}

func (l *lab) send(header http.Header, payload []byte) int {
	request, reply := httptest.NewRequest(http.MethodPost, "/webhook", bytes.NewReader(payload)), httptest.NewRecorder()
	request.Header = header
	l.ServeHTTP(reply, request)
	return reply.Code
}

func (l *lab) pollNow() {
	l.t.Helper()
	testkit.Must(l.t, l.poll(l.t.Context(), l.remote))
	l.react()
}

func TestAnIssueAndAMergeRequestWithOneNumber(t *testing.T) {
	l := newLab(t)
	l.pollNow()
	l.kim.Label(l.kim.OpenIssue("Add a mode", ""), "mm")
	l.kim.Note(1, gitlab.Note{Body: "The password is in the safe.", Internal: true})
	l.kim.Note(1, gitlab.Note{Body: "/mm round it", Type: gitlab.DiffNote, Position: &gitlab.NotePosition{NewPath: "median", NewLine: 3}})
	l.pollNow()
	l.jobs(3)
	has(t, strings.Join(l.kim.OnIssues().Comments(1), "|"), `^<!-- mm:1 asks=label-[^|]*Queued[^|]*$`)
	has(t, l.kim.Comments(1)[2], `asks=line-.*Queued.*/-/merge_requests/1#note_`)

	t.Log("to close the issue cancels only its own job")
	l.kim.OnIssues().Close(1)
	l.pollNow()
	has(t, l.kim.OnIssues().Comments(1)[0], "Cancelled")
	page, err := l.queue.List(t.Context(), queue.Filter{States: []queue.State{queue.Queued}})
	if testkit.Must(t, err); len(page.Jobs) != 1 {
		t.Fatalf("these are queued: %+v", page.Jobs)
	}
	has(t, page.Jobs[0].Spec.Request, `^round it.*median, line 3`)
	lacks(t, page.Jobs[0].Spec.Background, "password")
}

func TestAPollFindsANoteThatDidNotMoveTheTime(t *testing.T) {
	l := newLab(t)
	l.project.Configure(func(p *gitlab.Project) { p.IssuesAccessLevel = gitlab.DisabledAccessControl })
	l.project.Backdate(10 * slack)
	l.pollNow()
	l.pollNow()
	l.kim.Say(1, "/mm round it")
	l.pollNow()
	has(t, l.jobs(2).Spec.Request, "^round it")
}

func TestLabelsOnGitLabThatStartNoJob(t *testing.T) {
	l := newLab(t)
	l.project.Person(t, "rae", gitlab.ReporterPermissions).Label(l.kim.OpenIssue("By a reporter", ""), "mm")
	hidden := l.kim.OpenIssue("A hole", "")
	l.kim.Hide(hidden)
	l.kim.Label(hidden, "mm")
	l.pollNow()
	l.jobs(1)
	has(t, strings.Join(append(l.kim.OnIssues().Comments(1), l.kim.OnIssues().Comments(hidden)...), "|"), `^[^|]*confidential[^|]*$`)
}

func TestAReporterWhoEditsAWritersIssueIsAStranger(t *testing.T) {
	l := newLab(t)
	rae := l.project.Person(t, "rae", gitlab.ReporterPermissions).OnIssues()
	edited := func(by gitlabtest.Person) (comment string) {
		issue := l.kim.OpenIssue("Fix it", "As it was read.")
		l.kim.Label(issue, "mm")
		l.project.Backdate(10 * slack)
		by.Edit(issue, "Fix it", "And more.")
		l.pollNow()
		return l.kim.OnIssues().Comments(issue)[0]
	}
	has(t, edited(rae), "No job was started.*changed after it was labelled")
	has(t, edited(l.kim.OnIssues()), "Queued")

	t.Log("what the page does not show of an edit before the label is left out")
	issue := l.kim.OpenIssue("Tidy it", "")
	rae.Edit(issue, "Tidy it", "Shown. <!-- Hidden. -->")
	l.kim.Label(issue, "mm")
	l.pollNow()
	has(t, l.jobs(3).Spec.Request, `^Tidy it\s+Shown\.\s*$`)
}

// exampleWebhooks returns those of the official client, by name, as if they were of the lab's project.
func exampleWebhooks(t *testing.T, project string) map[string][]byte {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "gitlab.com/gitlab-org/api/client-go/v3").Output()
	testkit.Must(t, err)
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "webhooks", "*.json")) // the pattern is sound
	if len(files) < 32 {
		t.Fatalf("%s has only %d examples", dir, len(files))
	}
	examples := map[string][]byte{}
	for _, file := range files {
		payload, err := os.ReadFile(file)
		testkit.Must(t, err)
		if address := gjson.GetBytes(payload, "project.git_http_url").Str; address != "" {
			payload = bytes.ReplaceAll(payload, []byte(address), []byte(project))
		}
		examples[strings.TrimSuffix(filepath.Base(file), ".json")] = payload
	}
	return examples
}

func TestGitLabsExampleDeliveries(t *testing.T) {
	l := newLab(t)
	l.Service.settings.Label = "API" // that of the example
	examples := exampleWebhooks(t, l.project.URL)
	for name, payload := range maps.Clone(examples) {
		if note := gjson.GetBytes(payload, "object_attributes.note"); note.Exists() {
			examples[name+" with /mm"] = bytes.ReplaceAll(payload, []byte(note.Raw), []byte(`"/mm use more emoji"`))
		}
	}
	for range 23 {
		l.kim.OpenIssue("New API: create/update/delete file", "")
	}
	l.kim.Label(23, "API")
	l.kim.OnIssues().Note(17, gitlab.Note{ID: 1241, Body: "/mm use more emoji"})
	l.kim.Note(1, gitlab.Note{ID: 1244, Body: "/mm use more emoji"})

	// The threads that are noted, and what is stirred. All other examples come to nothing.
	threads := map[string]string{"issue": "23", "note_issue with /mm": "17", "note_merge_request with /mm": "p1"}
	stirs := map[string]forge.Stir{
		"push": {Branch: "master"}, "pipeline": {Number: 1, Commit: "bcbb5ec396a2c0f828686f14fac9b80b780504f2"},
		"service_merge_request": {Number: 2},
	}
	var noted [][]byte
	for name, payload := range examples {
		if e, err := l.forges.Event(payload); err != nil || e.Stirs != stirs[name] || e.Stirs != (forge.Stir{}) && e.Repo != l.project.URL {
			t.Errorf("%s: got %+v, %v", name, e, err)
		}
		if keys := l.sendEachWay(payload); keys != strings.Repeat(threads[name], 2) {
			t.Errorf("%s: it noted %q", name, keys)
		} else if keys != "" {
			noted = append(noted, payload)
		}
	}
	for _, payload := range append(noted, noted...) {
		l.send(gitlabtest.Sign(t, signingToken, payload), payload)
		l.react()
	}
	l.jobs(3)
	has(t, l.kim.OnIssues().Comments(23)[0], "Queued")
	has(t, l.kim.OnIssues().Comments(17)[1], "No job was started")
	has(t, l.kim.Comments(1)[1], "asks=comment-1244 .*Queued")
}

// sendEachWay returns the keys of the threads that a delivery notes, with a secret token and with a signature.
// With a wrong one of either, or from a project that is not allowed, it must note none.
func (l *lab) sendEachWay(payload []byte) (keys string) {
	t, elsewhere := l.t, bytes.ReplaceAll(payload, []byte("/acme/"), []byte("/other/"))
	for name, c := range map[string]struct{ got, most int }{
		"a secret token": {l.send(http.Header{"X-Gitlab-Token": {signingToken}}, payload), http.StatusAccepted},
		"a signature":    {l.send(gitlabtest.Sign(t, signingToken, payload), payload), http.StatusAccepted},
		"not allowed":    {l.send(gitlabtest.Sign(t, signingToken, elsewhere), elsewhere), http.StatusOK},
	} {
		if c.got > c.most {
			t.Errorf("%s: got %d for %.100s", name, c.got, payload)
		}
	}
	for _, header := range []http.Header{
		{"X-Gitlab-Token": {secret}}, gitlabtest.Sign(t, "whsec_d3Jvbmc=", payload), gitlabtest.Sign(t, signingToken, []byte("{}")),
	} {
		if status := l.send(header, payload); status != http.StatusUnauthorized {
			t.Errorf("%v got %d", header, status)
		}
	}
	for _, n := range l.allNotes() {
		keys += n.Key()
	}
	testkit.Must(t, l.store.Delete(t.Context(), noteKeys+">"))
	return keys
}
