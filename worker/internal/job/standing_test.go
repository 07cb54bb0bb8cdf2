package job

import (
	"testing"

	"example.com/mm/queue"
)

func TestWhenAJobRepeatsTheLast(t *testing.T) {
	last := &queue.Standing{Work: "work", Base: "base"}
	for name, c := range map[string]struct {
		last                *queue.Standing
		work, base, retryOf string
		want                bool
	}{
		"the same work on the same commit": {last, "work", "base", "", true},
		"other work":                       {last, "more", "base", "", false},
		"a newer commit":                   {last, "work", "tip", "", false},
		"a retry":                          {last, "work", "base", "first", false},
		"the first job":                    {&queue.Standing{}, "work", "base", "", false},
	} {
		record := queue.Job{Spec: queue.Spec{Standing: c.last}, Base: queue.Base{Commit: c.base}, RetryOf: c.retryOf}
		if got := repeats(record, c.work); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
