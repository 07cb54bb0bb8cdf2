package report

import (
	"strings"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Why says in a line of plain text why a job needs a person; "" if it does not.
func Why(job queue.Job) string {
	var why string
	switch {
	case job.State == queue.Waiting:
		return safetext.Line(job.Question, 500)
	case job.State == queue.Failed && job.Reason != queue.ReasonChecks:
		return safetext.Line(job.Detail, 500)
	case job.State == queue.Failed:
		why = job.Detail
	case job.State != queue.NeedsReview:
		return ""
	case verdict.Has(job.Findings, verdict.NoChange):
		return "The model changed nothing."
	default:
		why = Doubt(job)
	}
	if cause := Cause(job.Findings); cause != "" {
		return strings.TrimSuffix(safetext.Line(why, 300), ".") + ". " + cause
	}
	return safetext.Line(why, 500)
}
