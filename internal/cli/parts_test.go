package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mm/internal/cli"
	"example.com/mm/queue"
)

func TestTenThousandPartsTakeTwentyLines(t *testing.T) {
	var out strings.Builder
	progress, job := cli.NewProgress(cli.NewScreen(&out)), queue.Job{Parts: make([]queue.Part, queue.MaxParts)}
	for i := range job.Parts {
		job.Parts[i] = queue.Part{Name: "\x1b[2J\u202e" + strings.Repeat("a\n", 500), Job: fmt.Sprint(i), State: queue.Succeeded}
		if i%100 == 0 {
			job.Parts[i].State = queue.Failed
		}
		if i%250 == 249 {
			progress.SeeParts(job)
		}
	}
	text := out.String()
	if strings.Count(text, "\n") != 20 || strings.ContainsAny(text, "\x1b\u202e") || !strings.Contains(text, "(job 900): It failed.") ||
		!strings.HasSuffix(text, "9900 of 10000 parts done, 100 left out\n") {
		t.Errorf("got:\n%s", text)
	}
}
