package gitlabtest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"example.com/mm/internal/forge/forgetest"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// hook is a webhook. It is told only of what a Person does.
type hook struct {
	url, secret string
	signs       bool
}

// Hook adds a webhook. A project's first has the secret as its secret token, and any other as its signing token.
func (r *Repo) Hook(url, secret string) {
	defer r.server.lock()()
	r.hooks = append(r.hooks, hook{url, secret, len(r.hooks) > 0})
}

// event is a delivery, under its name in X-Gitlab-Event.
type event struct {
	name   gitlab.EventType
	fields object
}

// hookTime is how webhooks have long written a time.
const hookTime = "2006-01-02 15:04:05 MST"

func labelsOf(names []string) []object {
	return phrase.Each(names, func(name string) object { return object{"title": name} })
}

// event tells of an action on a thread, which had some labels before it.
func (t *thread) event(action string, had []string) event {
	e := event{gitlab.EventTypeIssue, object{"object_kind": "issue", "labels": labelsOf(t.labels), "object_attributes": object{
		"iid": t.number, "action": action, "title": t.title, "description": t.body, "updated_at": t.updated.Format(hookTime),
	}}}
	if t.pull != nil {
		e.name, e.fields["object_kind"] = gitlab.EventTypeMergeRequest, "merge_request"
	}
	if !slices.Equal(had, t.labels) {
		e.fields["changes"] = object{"labels": object{"previous": labelsOf(had), "current": labelsOf(t.labels)}}
	}
	return e
}

func (t *thread) noteEvent(n *gitlab.Note) event {
	field, kind := "issue", "Issue"
	if t.pull != nil {
		field, kind = "merge_request", "MergeRequest"
	}
	on := object{"iid": t.number, "updated_at": t.updated.Format(hookTime)}
	return event{gitlab.EventTypeNote, object{"object_kind": "note", field: on, "object_attributes": object{
		"id": n.ID, "action": "create", "note": n.Body, "type": n.Type, "internal": n.Internal, "noteable_type": kind,
		"created_at": n.CreatedAt.Format(hookTime),
	}}}
}

// do acts with the server locked, and then delivers the event, if there is one. The client must be able to read that.
func (p Person) do(act func() event) {
	p.t.Helper()
	unlock := p.repo.server.lock()
	e, hooks := act(), slices.Clone(p.repo.hooks)
	if unlock(); e.name == "" {
		return
	}
	e.fields["project"] = object{"git_http_url": p.repo.URL}
	payload, err := json.Marshal(e.fields)
	testkit.Must(p.t, err)
	_, err = gitlab.ParseWebhook(e.name, payload)
	testkit.Must(p.t, err)
	for _, h := range hooks {
		header := http.Header{"X-Gitlab-Token": {h.secret}}
		if h.signs {
			header = Sign(p.t, h.secret, payload)
		}
		header.Set("X-Gitlab-Event", string(e.name))
		forgetest.Deliver(p.t, h.url, header, payload)
	}
}

// Sign returns the headers of a delivery from a webhook with a signing token, which is whsec_ and a key in base64.
func Sign(t testing.TB, token string, payload []byte) http.Header {
	t.Helper()
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(token, "whsec_"))
	testkit.Must(t, err)
	id, stamp, mac := rand.Text(), fmt.Sprint(time.Now().Unix()), hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, stamp, payload)
	signature := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {stamp}, "Webhook-Signature": {signature}}
}
