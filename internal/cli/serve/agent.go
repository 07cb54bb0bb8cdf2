package serve

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/interactive"
	"example.com/mm/internal/interactive/editor"
	"example.com/mm/internal/interactive/terminal"
	"example.com/mm/internal/interactive/window"
	"example.com/mm/queue"
	"example.com/mm/worker"
)

const aboutAgent = `Runs a job's agent, with the same tools, profiles and sandbox, on the files of
the current folder. There is no queue and no check. It commits only if you ask.

Each change or command is shown first, unless AGENT_YOLO is true, or the profile
or job config that you name says yolo: true.

With -p, the answer alone goes to standard output. The exit code is 0 for an
answer, 1 if the agent gave up, 2 for a wrong call or config, 3 for a question
that nobody answered, and 5 if it was interrupted.`

const agentExamples = `  mm-worker agent
  mm-worker agent --tui
  mm-worker agent --profile qwen3.8 -p "fix the failing test"
  mm-worker agent --resume 7k3m`

// agentFlags are the flags of mm-worker agent.
type agentFlags struct {
	choices                 interactive.Choices
	prompt, resume, jobFile string
	acp, tui                bool
}

// conversation is a front at which a person writes the messages.
type conversation interface {
	interactive.Front
	Greet(*interactive.Session)
	Recap(job *interactive.Job, changes string)
	Converse(context.Context, *interactive.Session) error
}

func (p *program) agent() *cobra.Command {
	f := new(agentFlags)
	cmd := &cobra.Command{
		Use: "agent", Short: "Work with the agent in the current folder", Long: aboutAgent, Example: agentExamples,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New(`agent takes no arguments; give a request as -p "request"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := p.choose(cmd, f); err != nil {
				return err
			}
			if f.acp {
				return f.serveEditor(cmd)
			}
			return f.serveTerminal(cmd)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.prompt, "prompt", "p", "", "run this one `REQUEST`; - reads it from standard input")
	flags.StringVar(&f.resume, "resume", "", "go on with the conversation and the changes of a queued `JOB`")
	flags.BoolVar(&f.tui, "tui", false, "hold the conversation in one full-screen window")
	flags.BoolVar(&f.acp, "acp", false, "speak the Agent Client Protocol on standard input and output")
	flags.StringVar(&f.choices.Profile, "profile", "", "the `NAME` of a built-in profile")
	flags.StringVar(&f.choices.Model, "model", "", "the `NAME` of the model")
	flags.StringVar(&f.jobFile, "job-config", "", "a job config `FILE`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("profile", cobra.FixedCompletions(config.ProfileNames(), cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// choose reads what the flags name.
func (p *program) choose(cmd *cobra.Command, f *agentFlags) (err error) {
	c, resumes := &f.choices, cmd.Flags().Changed("resume")
	c.Once = cmd.Flags().Changed("prompt")
	if f.acp && (c.Once || resumes) {
		return errors.New("--acp goes with neither -p nor --resume: the editor gives the requests")
	}
	if f.tui && (c.Once || f.acp) {
		return errors.New("--tui goes with neither -p nor --acp: you write the requests in its window")
	}
	if f.tui && (!terminal.Present() || os.Getenv("TERM") == "dumb") {
		return errors.New(`--tui needs a terminal that can show a window; without one, give a request with -p "request"`)
	}
	if c.Settings, err = p.settings(); err != nil {
		return err
	}
	c.Config.Name = f.jobFile
	if f.jobFile != "" {
		if c.Config.Text, err = config.ReadFile(f.jobFile); err != nil {
			return err
		}
	}
	if _, err := config.Resolve(c.Profile, c.Config); err != nil || !resumes {
		return err
	}
	if strings.TrimSpace(f.resume) == "" {
		return errors.New("--resume needs a job's id, or its start; mm-submit list shows them")
	}
	q, err := p.place.Open(cmd.Context(), c.Settings.Env)
	if err != nil {
		return err
	}
	defer q.Close()
	c.Job, err = interactive.Fetch(cmd.Context(), q, strings.TrimSpace(f.resume))
	return err
}

func (f *agentFlags) serveEditor(cmd *cobra.Command) error {
	w, err := worker.New(cmd.Context(), worker.Options{Settings: f.choices.Settings, Local: true})
	if err != nil {
		return err
	}
	defer w.Close()
	// An editor that closes its end of the output must not end the program before its sessions are closed.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	editor.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.Root().Version, func(ctx context.Context, dir string, front interactive.Front) (*interactive.Session, error) {
		d, err := interactive.At(ctx, dir, f.choices)
		if err != nil {
			return nil, err
		}
		return d.Open(ctx, w.Sandbox(), front)
	})
	return nil
}

func (f *agentFlags) serveTerminal(cmd *cobra.Command) error {
	ctx := cmd.Context()
	d, err := interactive.At(ctx, ".", f.choices)
	if err != nil {
		return err
	}
	if err := f.check(cmd, d); err != nil {
		return err
	}
	w, err := cli.LocalWorker(cmd, f.choices.Settings)
	if err != nil {
		return err
	}
	defer w.Close()
	plain := terminal.New(f.choices.Once)
	var front conversation = plain
	if f.tui {
		front = window.New(plain)
	}
	session, err := d.Open(ctx, w.Sandbox(), front)
	if err != nil {
		return err
	}
	defer session.Close()
	front.Greet(session)
	if job := f.choices.Job; job != nil {
		changes, err := session.Resume(ctx)
		if err != nil {
			return err
		}
		front.Recap(job, changes)
	}
	if ctx.Err() != nil {
		return cli.ExitUnreachable
	}
	// From here on an interrupt ends only a turn, and a closed pipe nothing. Other signals end the program in good order.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if f.choices.Once {
		return plain.Once(ctx, session, f.prompt)
	}
	return front.Converse(ctx, session)
}

// check refuses a run that could not get far, and reads the request.
func (f *agentFlags) check(cmd *cobra.Command, d *interactive.Desk) (err error) {
	switch present := terminal.Present(); {
	case !present && !d.Yolo:
		return errors.New("there is no terminal at which to approve changes and commands; " +
			"run this in one, or set AGENT_YOLO=true to let the agent act without asking")
	case !present && !f.choices.Once:
		return errors.New(`a conversation needs a terminal; give one request with -p "request", or on standard input with -p -`)
	case !f.choices.Once:
		return nil
	case f.prompt == "-":
		f.prompt, err = config.ReadText("the request", cmd.InOrStdin(), queue.MaxRequest)
	}
	if f.prompt = strings.TrimSpace(strings.ReplaceAll(f.prompt, "\r\n", "\n")); err == nil && f.prompt == "" {
		return errors.New("the request is empty; say what the agent is to do")
	}
	return err
}
