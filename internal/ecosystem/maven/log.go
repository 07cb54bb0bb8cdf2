package maven

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/ecosystem/testrun/standin"
	"example.com/mm/internal/text/lazy"
)

// log reads from Maven's output the failures that are in no report of Surefire's.
type log struct {
	root string
	// errors are the compiler's, by file, and last is the file of the one whose lines are arriving.
	errors map[string]string
	last   string
	goals  []failedGoal
	// died says that a JVM with tests ended early, and crashed has the classes that Surefire blames.
	died    bool
	crashed []string
	blaming bool
	// complaints are all its lines of errors.
	complaints testrun.Excerpt
}

// failedGoal is a step of a module's build that failed. It has no name if the module's dependencies are missing.
type failedGoal struct{ name, module string }

func newLog(root string) *log { return &log{root: root, errors: map[string]string{}} }

var (
	colour       = lazy.Regexp("\x1b\\[[0-9;]*m")
	compileError = lazy.Regexp(`^(/.+\.java):\[(\d+)(?:,(\d+))?\] (?:error: )?(.*)`)
	goalFailed   = lazy.Regexp(`^Failed to execute goal (?:\S*:(\S+) \(.*?\) )?on project ([^\s:]+)`)
	forkDied     = lazy.Regexp(`The forked VM terminated without|There was an error in the forked process|There was a timeout`)
	className    = lazy.Regexp(`^[\pL\pN_.$]+$`)
)

// read takes a line, and returns it for people: a compiler's error gets its place as javac writes it.
func (l *log) read(line string) string {
	line = colour().ReplaceAllString(line, "")
	if l.last != "" && strings.HasPrefix(line, " ") {
		l.errors[l.last] += line
		return line
	}
	l.last = ""
	text, isError := strings.CutPrefix(strings.TrimSpace(line), "[ERROR] ")
	if !isError {
		return line
	}
	_, _ = l.complaints.Write([]byte(line))
	if l.blaming = l.blaming && className().MatchString(text); l.blaming {
		l.crashed = append(l.crashed, text)
	}
	l.blaming = l.blaming || text == "Crashed tests:"
	l.died = l.died || forkDied().MatchString(text)
	if m := goalFailed().FindStringSubmatch(text); m != nil {
		l.goals = append(l.goals, failedGoal{m[1], m[2]})
	}
	m := compileError().FindStringSubmatch(text)
	if m == nil {
		return line
	}
	file, _ := standin.Below(l.root, m[1])
	// Maven repeats the errors in its summary.
	if placed := fmt.Sprintf("%s:%s:%s: error: %s\n", file, m[2], cmp.Or(m[3], "1"), m[4]); !strings.Contains(l.errors[file], placed) {
		l.errors[file], l.last = l.errors[file]+placed, file
		return placed
	}
	return line
}
