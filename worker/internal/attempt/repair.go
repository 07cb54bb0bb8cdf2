package attempt

import (
	"context"
	"strings"

	"example.com/mm/internal/store/joblog"
)

// Repair is what a model is to do to a pull request, in place of the job's request.
type Repair struct {
	// Order is one line, and Details are what the model needs to know besides.
	Order, Details string
	// Checks is set if the gate's own failures show all that is wrong.
	Checks bool
}

// The starts of the step that holds a Repair.
const repairMark, mendMark = "to repair the pull request: ", "to mend the pull request: "

// BeginRepair logs a repair.
func (j *Journal) BeginRepair(ctx context.Context, r Repair) error {
	mark := repairMark
	if r.Checks {
		mark = mendMark
	}
	return j.Write(ctx, joblog.Entry{Kind: joblog.KindStep, Text: strings.TrimSpace(mark + r.Order + "\n" + r.Details)})
}

// Repair returns the one that was begun; it is empty if none was.
func (l Log) Repair() (r Repair) {
	for _, entry := range l {
		for _, mark := range []string{repairMark, mendMark} {
			if text, ok := strings.CutPrefix(entry.Text, mark); ok && entry.Kind == joblog.KindStep {
				r.Order, r.Details, _ = strings.Cut(text, "\n")
				r.Checks = mark == mendMark
				return r
			}
		}
	}
	return r
}
