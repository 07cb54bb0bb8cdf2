package forge

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// Webhook reads one forge's deliveries. All forges share one route and one secret.
type Webhook interface {
	// Signed reports whether the header has this forge's kind of signature or token, right or wrong.
	Signed(header http.Header) bool
	// Verify returns the JSON of a delivery, if it was sent with the secret.
	Verify(header http.Header, body []byte, secret string) (payload []byte, ok bool)
	// Event has no Action, though it may stir, if the payload is another forge's, or is nothing to mm.
	Event(payload []byte) Event
}

// Decode reports whether a payload could be read into a forge's own type. It passes over
// a value of another type, since events that are none of ours use some of the same names.
func Decode[T any](payload []byte, into *T) bool {
	err := json.Unmarshal(payload, into)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// Action is what an Event tells of.
type Action int

// The actions that mm heeds.
const (
	// Labelled means that an issue's labels may have changed.
	Labelled Action = iota + 1
	Commented
	Reviewed
	Closed
)

// Event is what a delivery says happened to an issue or a pull request.
type Event struct {
	Action Action
	// Repo is the address to clone.
	Repo string
	// Issue has the Ref. For Labelled, it has the Title, Body, Labels and Updated too.
	Issue Issue
	// Label is the one that was added, if the delivery says.
	Label string
	// Comment has the Kind, ID, Body and Time of a comment. A review has only a Time, if that.
	Comment Comment
	// Stirs is set, with or without an Action, if the Look of a pull request may have changed.
	Stirs Stir
	// Touchy is set if the forge turns a webhook off once it has refused a few deliveries.
	Touchy bool
}

// Stir says which pull requests to look at again: the one with a Number, those from or onto a Branch, or those whose head is a Commit.
type Stir struct {
	Number         int
	Branch, Commit string
}

// Signed reports whether a delivery has the signature of any forge, right or wrong.
func (c Config) Signed(header http.Header) bool {
	return slices.ContainsFunc(c.kinds, func(kind Kind) bool { return kind.Webhook.Signed(header) })
}

// Verify returns the JSON of a delivery, if any forge sent it with the secret.
func (c Config) Verify(header http.Header, body []byte, secret string) (payload []byte, ok bool) {
	for _, kind := range c.kinds {
		if payload, ok := kind.Webhook.Verify(header, body, secret); ok {
			return payload, true
		}
	}
	return nil, false
}

// Event reads a payload as the first forge that finds an Action in it, or else as the first that it stirs and that finds its repository.
// It fails only if the payload is not JSON.
func (c Config) Event(payload []byte) (stirring Event, err error) {
	if err := json.Unmarshal(payload, new(json.RawMessage)); err != nil {
		return Event{}, err
	}
	for _, kind := range c.kinds {
		event := kind.Webhook.Event(payload)
		if event.Action != 0 {
			return event, nil
		}
		if stirring.Repo == "" && event.Stirs != (Stir{}) {
			stirring = event
		}
	}
	return stirring, nil
}
