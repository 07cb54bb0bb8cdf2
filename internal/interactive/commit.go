package interactive

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/tools"
)

const howToCommit = "If you are asked to commit, use git add with the files' names, and then git commit. Branches and stashes are left to the user."

var callsGit = lazy.Regexp(`\bgit\s`)

// shell runs the agent's commands, and puts any commit that one has made on the user's branch.
func (s *Session) shell(ctx context.Context, script string, timeout time.Duration, output io.Writer) (tools.Exit, error) {
	if !s.checkout || !callsGit().MatchString(script) {
		return setup.Shell(s.box)(ctx, script, timeout, output)
	}
	if s.outbox == nil {
		s.outbox = gitops.NewOutbox(ctx, s.Root, s.box, s.box.Dir())
	}
	script, env := s.outbox.Wrap(script)
	exit, err := setup.Shell(s.box, env...)(ctx, script, timeout, output)
	if err != nil {
		return exit, err
	}
	// The user's git is about to run, outside the sandbox.
	s.warn(s.guard.Undo()...)
	if err := s.outbox.Deliver(ctx); err != nil {
		fmt.Fprintf(output, "\nThe commit was not kept, and what you staged is unstaged: %v\n", err)
		s.warn("the agent's commit was not kept: " + s.secrets.Redact(err.Error()))
		exit.Code = cmp.Or(exit.Code, 1)
	}
	return exit, nil
}

// endTurn takes back what a turn has left for git to run, and stages what it has staged.
func (s *Session) endTurn(ctx context.Context) {
	s.warn(s.guard.Undo()...)
	if s.outbox == nil {
		return
	}
	if err := s.outbox.Close(ctx); err != nil {
		s.warn("what the agent staged was not kept: " + s.secrets.Redact(err.Error()))
	}
	s.outbox = nil
}
