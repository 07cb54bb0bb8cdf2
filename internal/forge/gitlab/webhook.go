package gitlab

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/text/phrase"
)

// webhook implements forge.Webhook.
type webhook struct{}

const tokenHeader, signatureHeader = "X-Gitlab-Token", "Webhook-Signature"

func (webhook) Signed(header http.Header) bool {
	return header.Get(tokenHeader) != "" || header.Get(signatureHeader) != ""
}

// Verify takes the secret as a webhook's secret token or as its signing token. It does not look at
// the delivery's age: to hear of an event again makes no second job, and a clock that is wrong would have the webhook turned off.
func (webhook) Verify(header http.Header, body []byte, secret string) ([]byte, bool) {
	sent, own := sha256.Sum256([]byte(header.Get(tokenHeader))), sha256.Sum256([]byte(secret))
	if secret != "" && hmac.Equal(sent[:], own[:]) {
		return body, true
	}
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) == 0 {
		return nil, false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header.Get("Webhook-Id") + "." + header.Get("Webhook-Timestamp") + "."))
	mac.Write(body)
	want := []byte("v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return body, slices.ContainsFunc(strings.Fields(header.Get(signatureHeader)), func(s string) bool { return hmac.Equal([]byte(s), want) })
}

// delivery is what mm reads of a payload. The client's own types fail on the whole of one for a field that mm has no use for.
type delivery struct {
	Kind    string `json:"object_kind"`
	Ref     string
	Project struct {
		URL string `json:"git_http_url"`
	}
	Object struct {
		ID                       int64
		IID                      int
		Action, Status, SHA      string
		Title, Description, Note string
		Type                     gitlab.NoteTypeValue
		System, Internal         bool
		On                       string `json:"noteable_type"`
		Created                  stamp  `json:"created_at"`
		Updated                  stamp  `json:"updated_at"`
	} `json:"object_attributes"`
	Labels  []label
	Changes struct {
		Labels struct{ Previous, Current []label }
	}
	Issue struct{ IID int }
	Pull  struct{ IID int } `json:"merge_request"`
}

type label struct{ Title string }

func titles(labels []label) []string {
	return phrase.Each(labels, func(l label) string { return l.Title })
}

// stamp is a time in any of the forms that webhooks have had.
type stamp string

// time is zero for any other.
func (s stamp) time() time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 MST"} {
		if t, err := time.Parse(layout, string(s)); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}

// Event goes by the payload alone, since a pipeline's file has no headers.
func (webhook) Event(payload []byte) (e forge.Event) {
	var d delivery
	if !forge.Decode(payload, &d) {
		return e
	}
	switch d.Kind {
	case "issue":
		e = d.onIssue()
	case "note":
		e = d.onNote()
	case "merge_request":
		if d.Object.Action != "open" {
			e.Stirs.Number = d.Object.IID
		}
		if d.Object.Action == "close" || d.Object.Action == "merge" {
			e.Action, e.Issue.Ref = forge.Closed, forge.Ref{Number: d.Object.IID, Apart: true}
		}
	case "push":
		if branch, ok := strings.CutPrefix(d.Ref, "refs/heads/"); ok {
			e.Stirs.Branch = branch
		}
	case "pipeline":
		if ciOf(d.Object.Status) != forge.CIPending {
			e.Stirs = forge.Stir{Number: d.Pull.IID, Commit: d.Object.SHA}
		}
	}
	if e.Action != 0 || e.Stirs != (forge.Stir{}) {
		e.Repo, e.Touchy = d.Project.URL, true
	}
	return e
}

func (d delivery) onIssue() forge.Event {
	o, added := d.Object, forge.Without(titles(d.Changes.Labels.Current), titles(d.Changes.Labels.Previous))
	e := forge.Event{Action: forge.Labelled, Issue: forge.Issue{
		Ref: forge.Ref{Number: o.IID}, Title: o.Title, Body: o.Description, Labels: titles(d.Labels), Updated: o.Updated.time(),
	}}
	switch {
	case o.Action == "close":
		return forge.Event{Action: forge.Closed, Issue: forge.Issue{Ref: e.Issue.Ref}}
	case o.Action == "open":
	case len(added) == 0:
		return forge.Event{}
	case len(added) == 1:
		e.Label = added[0]
	}
	return e
}

func (d delivery) onNote() forge.Event {
	o := d.Object
	on, known := map[string]forge.Ref{"Issue": {Number: d.Issue.IID}, "MergeRequest": {Number: d.Pull.IID, Apart: true}}[o.On]
	if !known || o.System || o.Internal || o.Action == "update" {
		return forge.Event{}
	}
	return forge.Event{
		Action: forge.Commented, Issue: forge.Issue{Ref: on},
		Comment: forge.Comment{Kind: kindOf(o.Type), ID: o.ID, Body: restore(o.Note), Time: o.Created.time()},
	}
}
