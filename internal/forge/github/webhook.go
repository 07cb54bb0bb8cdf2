package github

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/forge"
)

// Webhook implements forge.Webhook. It is exported for the forges that imitate GitHub's.
type Webhook struct{}

// signature is nil unless the header has one of the right form.
func signature(header http.Header) []byte {
	sum, err := hex.DecodeString(strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="))
	if err != nil || len(sum) != sha256.Size {
		return nil
	}
	return sum
}

// Signed does not count the older signature, made with SHA-1.
func (Webhook) Signed(header http.Header) bool { return signature(header) != nil }

// Verify checks the signature of the whole body, even if that is a form.
func (Webhook) Verify(header http.Header, body []byte, secret string) ([]byte, bool) {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return Payload(body), hmac.Equal(mac.Sum(nil), signature(header))
}

// Payload returns the JSON of a delivery in either encoding. It goes by the body, since no header is signed.
func Payload(body []byte) []byte {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return body
	}
	form, _ := url.ParseQuery(string(body)) // with no payload in it, it is refused as JSON
	return []byte(form.Get("payload"))
}

// delivery is what mm reads of a payload.
type delivery struct {
	Action     string
	Repository struct {
		CloneURL string `json:"clone_url"`
	}
	Issue *struct {
		Number      int
		Title, Body string
		Labels      []struct{ Name string }
		Updated     time.Time `json:"updated_at"`
		Pull        *struct{} `json:"pull_request"`
	}
	Pull            *struct{ Number int } `json:"pull_request"`
	Label           struct{ Name string }
	Comment, Review *struct {
		ID        int64
		Body      string
		Created   time.Time `json:"created_at"`
		Submitted time.Time `json:"submitted_at"`
	}
	// Ref and After are a push's, and SHA and State a status's.
	Ref, After, SHA, State string
	CheckRun               run `json:"check_run"`
	CheckSuite             run `json:"check_suite"`
	WorkflowRun            run `json:"workflow_run"`
}

type run struct {
	HeadSHA string `json:"head_sha"`
}

// stirring are the actions on a pull request that can change its Look. Gitea says synchronized and reviewed.
var stirring = []string{
	"synchronize", "synchronized", "edited", "closed", "reopened", "ready_for_review", "converted_to_draft",
	"submitted", "dismissed", "reviewed",
}

func (d delivery) stirs() forge.Stir {
	branch, isBranch := strings.CutPrefix(d.Ref, "refs/heads/")
	switch {
	case isBranch && d.After != "":
		return forge.Stir{Branch: branch}
	case d.SHA != "" && d.State != "" && d.State != "pending":
		return forge.Stir{Commit: d.SHA}
	case d.Action == "completed":
		return forge.Stir{Commit: cmp.Or(d.CheckRun.HeadSHA, d.CheckSuite.HeadSHA, d.WorkflowRun.HeadSHA)}
	case d.Pull != nil && d.Comment == nil && slices.Contains(stirring, d.Action):
		return forge.Stir{Number: d.Pull.Number}
	}
	return forge.Stir{}
}

// Event goes by the payload alone, since a workflow's file has no headers.
func (Webhook) Event(payload []byte) forge.Event {
	return ReadEvent(payload, map[string]forge.Action{
		"labeled": forge.Labelled, "opened": forge.Labelled, "created": forge.Commented, "submitted": forge.Reviewed, "closed": forge.Closed,
	})
}

// ReadEvent reads a payload of GitHub's form, given what its words for actions mean.
func ReadEvent(payload []byte, actions map[string]forge.Action) forge.Event {
	var d delivery
	if !forge.Decode(payload, &d) {
		return forge.Event{}
	}
	e, kind := forge.Event{Action: actions[d.Action], Repo: d.Repository.CloneURL, Stirs: d.stirs()}, forge.CommentPlain
	if d.Issue != nil {
		e.Issue.Number = d.Issue.Number
	} else if d.Pull != nil {
		e.Issue.Number, kind = d.Pull.Number, forge.CommentLine
	}
	switch {
	case e.Action == forge.Reviewed && d.Review != nil && d.Pull != nil:
		e.Issue.Number, e.Comment.Time = d.Pull.Number, d.Review.Submitted
	case e.Action == forge.Commented && d.Comment != nil:
		e.Comment = forge.Comment{Kind: kind, ID: d.Comment.ID, Body: d.Comment.Body, Time: d.Comment.Created}
	case e.Action == forge.Labelled && d.Issue != nil && d.Issue.Pull == nil:
		e.Issue.Title, e.Issue.Body, e.Issue.Updated = d.Issue.Title, d.Issue.Body, d.Issue.Updated
		for _, label := range d.Issue.Labels {
			e.Issue.Labels = append(e.Issue.Labels, label.Name)
		}
		if d.Action == "labeled" {
			e.Label = d.Label.Name
		}
	case e.Action == forge.Closed:
	case e.Stirs != forge.Stir{}:
		return forge.Event{Repo: e.Repo, Stirs: e.Stirs}
	default:
		return forge.Event{}
	}
	return e
}
