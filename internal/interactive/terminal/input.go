package terminal

import (
	"context"
	"fmt"
	"os"

	"github.com/reeflective/readline"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/text/safetext"
)

// input is a line editor with a history of its own.
type input struct{ shell *readline.Shell }

func newShell() *readline.Shell {
	shell := readline.NewShell()
	for option, on := range map[string]bool{
		"enable-bracketed-paste": true,
		// These three let letters beyond ASCII through.
		"convert-meta": false, "input-meta": true, "output-meta": true,
		// The prompt starts its line, and a terminal that does not answer the probe would hang it.
		"cursor-position-probe": false,
		"multiline-column":      false,
	} {
		_ = shell.Config.Set(option, on) // it only fills a map
	}
	shell.PasteTransformer = safetext.Terminal
	return shell
}

// read returns a line, or several if they were pasted. Ctrl-C is readline.ErrInterrupt, and Ctrl-D io.EOF.
// The editor cannot be called off, so ctx may end only when the program is to.
func (in *input) read(ctx context.Context, prompt string) (string, error) {
	if in.shell == nil {
		in.shell = newShell()
	}
	in.shell.Prompt.Primary(func() string { return prompt })
	state, err := term.GetState(stdin())
	if err != nil {
		return "", err
	}
	// The editor draws on os.Stdout, which may be a pipe that is only for the answer.
	stdout := os.Stdout
	os.Stdout = os.Stderr
	defer func() { os.Stdout = stdout }()
	line, err := cli.ReadOrStop(ctx, in.shell.Readline)
	if ctx.Err() != nil {
		fmt.Fprint(os.Stderr, "\x1b[?2004l\r\n")
		_ = term.Restore(stdin(), state) // the terminal may be gone
	}
	return line, err
}

// dropTyped throws away all that has been typed and not read, a line that is not ended included.
func dropTyped() {
	state, err := term.MakeRaw(stdin())
	if err != nil {
		return
	}
	defer term.Restore(stdin(), state) //nolint:errcheck // the next read fails if the terminal is gone
	for buffer := make([]byte, 1024); ; {
		var ready unix.FdSet
		ready.Set(stdin())
		if n, err := unix.Select(stdin()+1, &ready, nil, nil, &unix.Timeval{}); n == 0 && err == nil {
			return
		} else if err == unix.EINTR {
			continue
		}
		if n, err := unix.Read(stdin(), buffer); n <= 0 || err != nil {
			return
		}
	}
}

func stdin() int { return int(os.Stdin.Fd()) }
