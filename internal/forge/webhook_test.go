package forge_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/testing/testkit"
)

func TestEitherForgesSignatureOfAFormIsTaken(t *testing.T) {
	const payload = `{"action":"closed"}`
	form := url.Values{"payload": {payload}}.Encode()
	for signed, want := range map[string]bool{form: true, payload: true, "{}": false} {
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write([]byte(signed))
		header := http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
		if got, ok := (vars{}).config().Verify(header, []byte(form), "secret"); ok != want || ok && string(got) != payload {
			t.Errorf("with %s signed: got %q, %t", signed, got, ok)
		}
	}
}

func TestEventsOfEitherForge(t *testing.T) {
	const issue, pull = `"issue":{"number":1,"labels":[{"name":"mm"}]}`, `"pull_request":{"number":2}`
	labelled := forge.Issue{Ref: forge.Ref{Number: 1}, Labels: []string{"mm"}}
	two, second, commit := forge.Issue{Ref: forge.Ref{Number: 2}}, forge.Stir{Number: 2}, forge.Event{Stirs: forge.Stir{Commit: "c1"}}
	for fields, want := range map[string]forge.Event{
		`"action":"labeled","label":{"name":"mm"},` + issue: {Action: forge.Labelled, Issue: labelled, Label: "mm"},
		`"action":"label_updated",` + issue:                 {Action: forge.Labelled, Issue: labelled},
		`"action":"submitted","review":{},` + pull:          {Action: forge.Reviewed, Issue: two, Stirs: second},
		`"action":"reviewed","review":{},` + pull:           {Action: forge.Reviewed, Issue: two, Stirs: second},
		`"action":"closed",` + pull:                         {Action: forge.Closed, Issue: two, Stirs: second},
		`"action":"created","comment":{"id":3},` + pull: {
			Action: forge.Commented, Issue: forge.Issue{Ref: forge.Ref{Number: 2}}, Comment: forge.Comment{Kind: forge.CommentLine, ID: 3},
		},
		`"action":"synchronized",` + pull:                                    {Stirs: second},
		`"action":"edited",` + pull:                                          {Stirs: second},
		`"action":"edited","comment":{},` + pull:                             {},
		`"ref":"refs/heads/a/b","after":"c1","repository":{"clone_url":"u"}`: {Repo: "u", Stirs: forge.Stir{Branch: "a/b"}},
		`"ref":"refs/tags/v1","after":"c1"`:                                  {},
		`"sha":"c1","state":"failure"`:                                       commit,
		`"sha":"c1","state":"pending"`:                                       {},
		`"action":"completed","workflow_run":{"head_sha":"c1"}`:              commit,
		`"action":"opened",` + pull:                                          {},
		`"action":"edited",` + issue:                                         {},
		`"action":"created","label":7`:                                       {},
	} {
		if got, err := (vars{}).config().Event([]byte("{" + fields + "}")); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", fields, got, err, want)
		}
	}
}

func TestWhatGitHubsRecordedDeliveriesStir(t *testing.T) {
	data, err := os.ReadFile(os.Getenv("GITHUB_WEBHOOK_EXAMPLES"))
	if err != nil {
		testkit.Missing(t, "GITHUB_WEBHOOK_EXAMPLES does not name api.github.com/index.json of npm's @octokit/webhooks-examples")
	}
	stirred := map[string]bool{}
	for _, kind := range gjson.ParseBytes(data).Array() {
		name := kind.Get("name").Str
		for _, example := range kind.Get("examples").Array() {
			var want forge.Stir
			action := name + "." + example.Get("action").Str
			switch action {
			case "push.":
				if branch, ok := strings.CutPrefix(example.Get("ref").Str, "refs/heads/"); ok {
					want.Branch = branch
				}
			case "status.":
				if example.Get("state").Str != "pending" {
					want.Commit = example.Get("sha").Str
				}
			case "check_run.completed", "check_suite.completed", "workflow_run.completed":
				want.Commit = example.Get(name + ".head_sha").Str
			case "pull_request.synchronize", "pull_request.edited", "pull_request.closed", "pull_request.reopened",
				"pull_request.ready_for_review", "pull_request.converted_to_draft",
				"pull_request_review.submitted", "pull_request_review.dismissed", "pull_request_review.edited":
				want.Number = int(example.Get("pull_request.number").Int())
			}
			got, err := (vars{}).config().Event([]byte(example.Raw))
			if err != nil || got.Stirs != want || want != (forge.Stir{}) && got.Repo != example.Get("repository.clone_url").Str {
				t.Errorf("%s: got %+v, %v; want %+v", action, got, err, want)
			}
			if want != (forge.Stir{}) {
				stirred[name] = true
			}
		}
	}
	if len(stirred) != 7 {
		t.Errorf("some kind has no example: %v", stirred)
	}
}
