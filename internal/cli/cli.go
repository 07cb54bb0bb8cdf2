// Package cli holds what mm's two programs share: exit codes, the way to the
// queue, and following a job, or running it, from a terminal.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Exit is an error that is only an exit code: what there was to say has been said.
type Exit int

// The exit codes other than 0.
const (
	ExitFailed      Exit = 1
	ExitUsage       Exit = 2
	ExitWaiting     Exit = 3
	ExitNeedsReview Exit = 4
	ExitUnreachable Exit = 5
)

func (e Exit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// ErrStranded ends a wait for a job that no worker will take for now.
var ErrStranded = errors.New("no worker can take the job")

// ExitOf returns the exit that stands for a job's state; nil for succeeded.
func ExitOf(job queue.Job) error {
	switch job.State {
	case queue.Succeeded:
		return nil
	case queue.NeedsReview:
		return ExitNeedsReview
	case queue.Waiting:
		return ExitWaiting
	case queue.Failed, queue.Cancelled:
		return ExitFailed
	default:
		return ExitUnreachable
	}
}

// version is set by the Makefile.
var version string

// Main runs a program and returns its exit code. The first interrupt ends the
// command's context, and a second one the process.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root.Version = version
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		root.Version = info.Main.Version
	}
	// Left to itself cobra takes -v too, and a submit that was meant to be verbose would exit 0 with no job.
	root.Flags().Bool("version", false, "print the version")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	err := root.ExecuteContext(ctx)
	code := ExitUsage
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil, errors.Is(err, queue.ErrUnreachable), errors.Is(err, ErrStranded):
		code = ExitUnreachable
	}
	Say(root, "%s", err)
	return int(code)
}

// Say prints one line for the user on standard error, under the program's name.
func Say(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", cmd.Root().Name(), safetext.Line(fmt.Sprintf(format, args...), 2000))
}

// PrintJSON writes a value as JSON that is safe on a terminal too.
func PrintJSON[T any](w io.Writer, value T, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder escapes the controls below a space, but not those after the tilde.
	_, err := io.WriteString(w, highControls().ReplaceAllStringFunc(text.String(), func(control string) string {
		return fmt.Sprintf(`\u%04x`, []rune(control)[0])
	}))
	return err
}

var highControls = lazy.Regexp(`[\x{7f}-\x{9f}]`)
