package validate

import (
	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/config"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/queue"
)

var noChange = queue.Finding{
	Kind: verdict.NoChange, Subject: "the request",
	Detail: "The model changed nothing, the request reads as one for a change, and no check of yours shows that it is met already.",
}

// owesChange reports whether a job that changes nothing leaves its request unmet. What the model said
// of its work has no part in that. Explained is set if guided work, before it began, found only an answer due.
func owesChange(spec queue.Spec, explained bool) bool {
	if spec.Expect != "" || spec.Run != "" {
		return false // Refusal sees to the one, and a command may well have nothing to do
	}
	return !explained && !brief.IntentOf(spec.Request).Question() && !hasOwnCheck(spec)
}

// hasOwnCheck reports whether a command that must pass came with the request. Those of the
// repository say nothing of it, nor do those that a follow-up, which has Rules, inherits.
func hasOwnCheck(spec queue.Spec) bool {
	if spec.Part != nil { // the config's are for the whole
		return len(spec.Checks) > 0
	}
	own, _ := config.Resolve(spec.Profile, config.Layer{Text: spec.Config}) // prepare has reported any mistake
	return spec.Rules == "" && len(spec.Checks)+len(own.Validate.Require) > 0
}
