package work

import (
	"errors"

	"example.com/mm/internal/text/phrase"
	"example.com/mm/worker/internal/attempt"
)

// errConflict stops all work until a person has answered the log's open conflict.
var errConflict = errors.New("the model says that the request and a test conflict")

// maxConflict is how much of the model's words a person is asked, in bytes.
const maxConflict = 8 << 10

// ruledRequest returns the request, which each ruling goes on with, and the note that says so.
// A model that is led has no conversation in which it could be given the answer.
func ruledRequest(job attempt.Clone) (request, note string) {
	request = job.Spec.Request
	if r := job.Log().Repair(); r.Order != "" {
		request, note = r.Order, phrase.Paragraphs(r.Details, "The files hold your earlier work, which must stay done. It was for this request:\n"+request)
	}
	ruled := ""
	for _, c := range job.Whole().Conflicts() {
		request = phrase.Paragraphs(request, c.Ruling)
		ruled = "The request ends with a person's answer to what you said earlier:\n" + phrase.Clip(c.Said, maxConflict/8)
	}
	return request, phrase.Paragraphs(ruled, note)
}
