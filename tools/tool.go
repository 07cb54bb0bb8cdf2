// Package tools gives a coding agent its hands: files, a shell, language
// servers and a few ways to talk.
package tools

import (
	"context"
	"encoding/json"
)

// Tool is one action that a model can ask for.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, as sent to the model.
	Schema json.RawMessage
	// Writes is true when a call may change the workspace.
	Writes bool
	// Run carries out one call. Its error is written for the model and says
	// what to change; only a *Question is more than that.
	Run func(ctx context.Context, args json.RawMessage) (string, error)
}

// Question is the error by which a tool stops the agent until a person answers.
type Question struct {
	Text string
}

func (q *Question) Error() string { return "question for the user: " + q.Text }
