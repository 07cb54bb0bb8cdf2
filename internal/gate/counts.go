package gate

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"example.com/mm/internal/ecosystem/known"
)

// lineCounter is an io.Writer that counts the tests which a runner says it ran.
type lineCounter struct {
	ran  map[string]int
	line []byte
}

// maxTestLine bounds what is held of a line.
const maxTestLine = 1 << 10

func (c *lineCounter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		c.line = append(c.line, part[:min(len(part), maxTestLine-len(c.line))]...)
		if part[len(part)-1] == '\n' {
			if name := known.Ran(string(c.line)); name != "" {
				c.ran[name]++
			}
			c.line = c.line[:0]
		}
	}
	return len(p), nil
}

// cutsOutput matches a pipe that may drop some of a runner's lines.
var cutsOutput = regexp.MustCompile(`\|\s*(head|tail|grep)\b`)

// weighCounts finds the counted tests that no longer run though their text is intact,
// as when the code no longer declares their module.
func (t *trial) weighCounts() {
	for _, o := range t.now.Outcomes {
		// A failure can stop the runner before the other tests.
		if !o.Passed || cutsOutput.MatchString(o.Script) {
			continue
		}
		was := t.was.outcome(o.ID).Counts
		for _, name := range slices.Sorted(maps.Keys(was)) {
			if o.Counts[name] < was[name] {
				t.find(testNotRun, name, fmt.Sprintf("`%s` runs fewer tests of this name: %d, against %d on the base commit.",
					o.Command, o.Counts[name], was[name]))
			}
		}
	}
}
