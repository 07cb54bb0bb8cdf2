package gitea

import (
	"net/http"

	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/github"
)

// webhook implements forge.Webhook. Gitea imitates GitHub's, but for what is here.
type webhook struct{ github.Webhook }

// Verify checks the signature of the JSON, even if that is in a form.
func (w webhook) Verify(header http.Header, body []byte, secret string) ([]byte, bool) {
	payload := github.Payload(body)
	_, ok := w.Webhook.Verify(header, payload, secret)
	return payload, ok
}

// Event has no Label, since Gitea does not say which one changed, and a review has no Time.
func (webhook) Event(payload []byte) forge.Event {
	// Nothing but "opened" tells of the labels that an issue is opened with.
	return github.ReadEvent(payload, map[string]forge.Action{
		"label_updated": forge.Labelled, "opened": forge.Labelled, "created": forge.Commented, "reviewed": forge.Reviewed, "closed": forge.Closed,
	})
}
