package gate

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// cargoTally is an io.Writer that counts the tests which cargo says it ran.
type cargoTally struct {
	// ran goes by a test's own name, which outlasts a move to another module.
	ran  map[string]int
	line []byte
}

// docTests stands for all examples in doc comments, which cargo names by their file and line.
const docTests = "doc tests"

// maxCargoLine bounds what is held of a line.
const maxCargoLine = 1 << 10

var cargoLine = regexp.MustCompile(`^test (\S+)( - .*)? \.\.\. (.*)`)

func (c *cargoTally) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		c.line = append(c.line, part[:min(len(part), maxCargoLine-len(c.line))]...)
		if part[len(part)-1] == '\n' {
			c.count(string(c.line))
			c.line = c.line[:0]
		}
	}
	return len(p), nil
}

func (c *cargoTally) count(line string) {
	// What a test's child process prints can stand where the result should, so all but "ignored" counts.
	m := cargoLine.FindStringSubmatch(line)
	if m == nil || strings.Contains(m[3], "ignored") {
		return
	}
	name := m[1][strings.LastIndexByte(m[1], ':')+1:]
	if strings.Contains(m[2], "(line ") {
		name = docTests
	}
	if c.ran == nil {
		c.ran = map[string]int{}
	}
	c.ran[name]++
}

// cutsOutput matches a pipe that may drop some of cargo's lines.
var cutsOutput = regexp.MustCompile(`\|\s*(head|tail|grep)\b`)

// weighCargoRuns finds the Rust tests that no longer run though their text is intact,
// as when a module is no longer declared or a target needs a feature.
func (t *trial) weighCargoRuns() {
	for _, o := range t.now.Outcomes {
		// A failure can stop cargo before the other targets.
		if !o.Passed || cutsOutput.MatchString(o.Script) {
			continue
		}
		was := t.was.outcome(o.ID).Cargo
		for _, name := range slices.Sorted(maps.Keys(was)) {
			if o.Cargo[name] < was[name] {
				t.find(testNotRun, name, fmt.Sprintf("`%s` reports %d of this name as run, and %d on the base commit.", o.Command, o.Cargo[name], was[name]))
			}
		}
	}
}
