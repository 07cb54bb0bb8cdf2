package validate

import (
	"testing"

	"example.com/mm/queue"
)

func TestWhenChangingNothingLeavesARequestUnmet(t *testing.T) {
	const order = "add Mean"
	for name, c := range map[string]struct {
		spec            queue.Spec
		explained, want bool
	}{
		"an order":                     {queue.Spec{Request: order}, false, true},
		"wording that shows nothing":   {queue.Spec{Request: "Explique ce projet."}, false, true},
		"which was sorted as question": {queue.Spec{Request: "Explique ce projet."}, true, false},
		"a question":                   {queue.Spec{Request: "what does Median do?"}, false, false},
		"an answer is expected":        {queue.Spec{Request: order, Expect: queue.ExpectAnswer}, false, false},
		"a command":                    {queue.Spec{Request: order, Run: "go fix ./..."}, false, false},
		"a check":                      {queue.Spec{Request: order, Checks: []string{"grep Mean stats.go"}}, false, false},
		"a check in the job's config":  {queue.Spec{Request: order, Config: "validate: {require: [grep Mean stats.go]}"}, false, false},
		"only the usual checks":        {queue.Spec{Request: order, Config: "validate: {checks: [make]}"}, false, true},
		"a follow-up's old check":      {queue.Spec{Request: order, Checks: []string{"make"}, Rules: "main"}, false, true},
	} {
		if got := owesChange(c.spec, c.explained); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
