package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/mm/internal/config"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/worker"
)

// AddSandboxFlag gives a program and its subcommands --sandbox.
func AddSandboxFlag(root *cobra.Command, mode *string, usage string) {
	root.PersistentFlags().StringVar(mode, "sandbox", "", usage+": auto, bubblewrap, landlock or none (default auto)")
	cobra.CheckErr(root.RegisterFlagCompletionFunc("sandbox", cobra.FixedCompletions(sandbox.Modes, cobra.ShellCompDirectiveNoFileComp)))
}

// LocalWorker returns the worker by which a command runs jobs itself. Where no
// sandbox works, it goes on without one only if a person at a terminal says so.
func LocalWorker(cmd *cobra.Command, settings config.Worker) (*worker.Worker, error) {
	w, err := worker.New(cmd.Context(), worker.Options{Settings: settings, Local: true})
	if !errors.Is(err, sandbox.ErrUnavailable) || settings.Sandbox.Mode != sandbox.ModeAuto || !atTerminal(cmd) {
		return w, err
	}
	cmd.PrintErrf("%s\n\nWithout a sandbox, the model's and the repository's commands can read, change and send all that you can.\n", safetext.Line(err.Error(), 2000))
	if !confirm(cmd, "Run without a sandbox this time?") {
		return nil, fmt.Errorf("%w, so nothing was run; mm-worker doctor says how to get one", sandbox.ErrUnavailable)
	}
	settings.Sandbox.Mode = sandbox.ModeNone
	return worker.New(cmd.Context(), worker.Options{Settings: settings, Local: true})
}

func atTerminal(cmd *cobra.Command) bool {
	in, ok := cmd.InOrStdin().(*os.File)
	return ok && term.IsTerminal(int(in.Fd())) && NewScreen(cmd.ErrOrStderr()).Width > 0
}

// confirm takes anything but a yes for a no.
func confirm(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question, " [y/N] ")
	line, _ := ReadOrStop(cmd.Context(), func() (string, error) { return bufio.NewReader(cmd.InOrStdin()).ReadString('\n') })
	word := strings.ToLower(strings.TrimSpace(line))
	return word == "y" || word == "yes"
}

// ReadOrStop returns what read gives, or the cause of ctx's end. A read from a terminal cannot be cancelled, so it is then left behind.
func ReadOrStop(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
