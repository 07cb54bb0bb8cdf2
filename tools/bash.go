package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/text/lazy"
)

// Shell runs a bash script in the workspace, with no standard input, and writes
// both of its output streams to output. It returns when the script exits, even
// if a background child lives on; at the timeout it kills all that the script
// started. An error means that the script could not be run at all.
type Shell func(ctx context.Context, script string, timeout time.Duration, output io.Writer) (Exit, error)

// Exit is how a script ended.
type Exit struct {
	Code     int
	TimedOut bool
	// Limit is a sentence, if the script hit a bound such as memory.
	Limit string
}

const (
	defaultCommandTimeout = 2 * time.Minute
	maxTimeoutFactor      = 5
	// maxCommand stays under the kernel's limit for one argument.
	maxCommand = 120_000
)

var bashTool = definition{
	name:    "bash",
	aliases: []string{"runcommand", "shell", "sh", "exec", "execute", "executebash", "executecommand", "execcommand", "runshellcommand", "runshell", "runbash", "terminal", "run"},
	description: "Run a command in the workspace root. No stdin; cd and variables do not carry over. " +
		"Start a server with & and it serves later commands.",
	params: []param{
		{name: "command", aliases: []string{"cmd", "script", "code", "commands", "input"}, schema: stringSchema, required: true,
			set: into(asCommand, func(a *arguments) *string { return &a.command })},
		{name: "timeout", aliases: []string{"timeoutseconds", "timeoutsec", "timeouts"}, schema: described("integer", "seconds"),
			set: into(asSeconds, func(a *arguments) *int { return &a.timeout })},
		{name: "cwd", aliases: []string{"workdir", "dir", "directory", "workingdirectory", "workingdir"},
			set: into(asWord, func(a *arguments) *string { return &a.path })},
	},
	writes: true,
	prepare: func(s *Set, _ context.Context) (bool, error) {
		if s.env.Shell == nil {
			return false, errors.New("the bash tool needs Env.Shell")
		}
		return true, nil
	},
	run: (*Set).bash,
}

var loneCd = lazy.Regexp(`^\s*cd [^;&|\n]*$`)

func (s *Set) bash(ctx context.Context, args arguments) (string, error) {
	script := args.command
	switch {
	case script == "":
		return "", errors.New("command is empty")
	case strings.Contains(script, "\x00"):
		return "", errors.New("command holds a NUL byte; write it as an escape for printf")
	case len(script) > maxCommand:
		return "", fmt.Errorf("command is longer than %d bytes; write it to a file and run that", maxCommand)
	case args.path != "":
		script = "cd -- " + shellQuote(args.path) + " || exit\n" + script
	}
	if _, err := s.env.Unmask("", script); err != nil {
		return "", fmt.Errorf("the command was not run: %w", err)
	}
	longest := maxTimeoutFactor * s.env.CommandTimeout
	if s.env.MaxCommandTimeout > 0 {
		longest = min(longest, s.env.MaxCommandTimeout)
	}
	timeout := min(s.env.CommandTimeout, longest)
	if args.timeout > 0 {
		timeout = min(time.Duration(args.timeout)*time.Second, longest)
	}
	if err := approval.Run(ctx, script); err != nil {
		return "", err
	}
	var output capture
	exit, err := s.env.Shell(ctx, script, timeout, &output)
	if err != nil {
		return "", fmt.Errorf("the command could not be run: %w", err)
	}
	var lines []string
	if text := strings.TrimRight(output.text(s.env.Redact), "\r\n"); text != "" {
		lines = append(lines, text)
	}
	if exit.Limit != "" {
		lines = append(lines, "["+exit.Limit+"]")
	}
	switch {
	case exit.TimedOut:
		lines = append(lines, fmt.Sprintf("[timed out after %s and was killed; timeout can be up to %.0f seconds, and a server must be started with &]", timeout, longest.Seconds()))
	case exit.Code != 0:
		lines = append(lines, fmt.Sprintf("[exit code %d]", exit.Code))
	case len(lines) == 0 && loneCd().MatchString(args.command):
		return "[cd alone does nothing: each command starts in the workspace root, so write cd DIR && COMMAND]", nil
	case len(lines) == 0:
		return "[exit code 0, no output]", nil
	}
	return strings.Join(lines, "\n"), nil
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

const (
	// captureEnd is how much of each end of a command's output is held.
	captureEnd = 2 << 20
	// secretMargin is dropped on both sides of a gap, where half a secret would escape redaction.
	secretMargin = 16 << 10
)

// capture holds both ends of a stream of any length.
type capture struct {
	mu         sync.Mutex
	head, tail []byte
	dropped    int
}

func (c *capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := min(len(p), captureEnd-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[n:]...)
	if len(c.tail) > 2*captureEnd {
		extra := len(c.tail) - captureEnd
		c.dropped += extra
		c.tail = append(c.tail[:0], c.tail[extra:]...)
	}
	return len(p), nil
}

// noise is colour codes, cursor movements and NUL bytes.
var noise = lazy.Regexp("\x1b\\[[0-9;?]*[A-Za-z]|\x00")

func (c *capture) text(redact func(string) string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	clean := func(text string) string {
		if strings.ContainsAny(text, "\x1b\x00") {
			return noise().ReplaceAllString(text, "")
		}
		return text
	}
	if c.dropped == 0 {
		return clean(string(c.head) + string(c.tail))
	}
	head, tail := redact(clean(string(c.head))), redact(clean(string(c.tail)))
	return fmt.Sprintf("%s\n[… %d bytes were not kept; send so long an output to a file …]\n%s",
		head[:max(len(head)-secretMargin, 0)], c.dropped+2*secretMargin, tail[min(secretMargin, len(tail)):])
}
