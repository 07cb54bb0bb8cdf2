package job

import (
	"testing"

	"example.com/mm/internal/config"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
)

func TestWhatFollowsATry(t *testing.T) {
	const red, suspect, noWorse = verdict.Red, verdict.Suspect, verdict.NoWorse
	type tried = []verdict.Verdict
	for name, c := range map[string]struct {
		config config.Job
		tried  tried
		// want is nil if the last try stands.
		want *joblog.Try
	}{
		"one try only":                     {config.Job{Tries: 1}, tried{red}, nil},
		"another is left":                  {config.Job{Tries: 2, EscalateTo: "large"}, tried{red}, &joblog.Try{Number: 1}},
		"the larger model comes last":      {config.Job{Tries: 2, EscalateTo: "large"}, tried{red, red}, &joblog.Try{Number: 2, Model: "large"}},
		"and has one try":                  {config.Job{Tries: 1, EscalateTo: "large"}, tried{red, red}, nil},
		"the tokens are spent":             {config.Job{Tries: 3, EscalateTo: "large", MaxTokens: 100}, tried{red}, nil},
		"an earlier one is better":         {config.Job{Tries: 3}, tried{red, noWorse, red}, &joblog.Try{Number: 1, Last: true}},
		"an honest failure beats cheating": {config.Job{Tries: 2}, tried{noWorse, suspect}, &joblog.Try{Last: true}},
		"so does a red one":                {config.Job{Tries: 2}, tried{red, suspect}, &joblog.Try{Last: true}},
		"even if it comes last":            {config.Job{Tries: 2}, tried{suspect, red}, nil},
		"the last wins a tie":              {config.Job{Tries: 2}, tried{noWorse, noWorse}, nil},
	} {
		var ends []joblog.TryEnd
		for i, v := range c.tried {
			ends = append(ends, joblog.TryEnd{Number: i, Fit: &joblog.Gate{Verdict: v}})
		}
		next, words := nextTry(c.config, ends, queue.Usage{InputTokens: 100})
		if next.Ended = nil; (words == "") != (c.want == nil) || c.want != nil && next != *c.want {
			t.Errorf("%s: got %+v, %q; want %+v", name, next, words, c.want)
		}
	}
}
