// Package submit is the program mm-submit.
package submit

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/queue"
)

const about = `Queues a coding job, shows its progress, and prints its result.

A worker clones the repository, runs a coding agent in a sandbox, checks the
result itself, and delivers it as a branch or a pull request. With no NATS URL
the queue is embedded and mm-submit does the work. Give it a model with
OPENAI_BASE_URL, and MM_MODEL and OPENAI_API_KEY where the server needs them.

Exit codes:
  0  succeeded                    3  waiting for an answer
  1  failed or cancelled          4  needs review
  2  usage error; nothing queued  5  queue unreachable, or wait interrupted`

var examples = `  # A new branch in the repository that you are in
  mm-submit "fix the failing test"

  # A pull request, with ` + forges.Kinds[0].Settings[0] + ` set or gh logged in
  mm-submit --repo acme/api --check "go vet ./..." "add a /healthz route"

  # A question, which changes nothing
  mm-submit --expect answer "how are retries configured?"

  # A command makes the change, and no model is needed
  mm-submit --run "go mod tidy" --title "Tidy go.mod"

  # A large change, with a conversation and a commit for each file
  mm-submit --each "git grep -l io/ioutil" 'replace io/ioutil in $MM_PART'

  # On a fleet, without waiting
  mm-submit --nats nats://queue:4222 --repo acme/api --detach - < request.md`

// program holds the flags that every subcommand takes.
type program struct {
	place   cli.Place
	sandbox string
	json    bool
	detach  bool
}

// Command returns mm-submit.
func Command() *cobra.Command {
	p, flags := new(program), new(jobFlags)
	root := &cobra.Command{
		Use:                   `mm-submit [--repo REPO] [flags] "request"`,
		Short:                 "Queue a coding job and follow it",
		Long:                  about,
		Example:               examples,
		Args:                  oneRequest,
		ValidArgsFunction:     cobra.NoFileCompletions,
		DisableFlagsInUseLine: true,
		RunE:                  p.runE(flags.submit),
	}
	root.SuggestionsMinimumDistance = 2
	flags.add(root)
	p.detachable("job", root)
	p.place.AddFlags(root)
	cli.AddSandboxFlag(root, &p.sandbox, "the sandbox `MODE` for jobs that this command runs itself")
	root.PersistentFlags().BoolVar(&p.json, "json", false, "print only JSON on standard output")
	root.AddCommand(p.status(), p.wait(), p.list(), p.logs(), p.diff(), p.transcript(), p.cancel(), p.retry(), p.answer())
	root.AddCommand(p.event(), p.workers(), p.profiles(), p.batch(), p.schedule(), p.inbox())
	return root
}

var commandLike = lazy.Regexp(`^[a-z]+$`)

// workerCommands are mm-worker's. With --repo, which the doctor takes too, one would pass for a request.
var workerCommands = []string{"agent", "doctor", "eval"}

// oneRequest keeps a mistyped subcommand, or a request that lost its quotes, from becoming a job.
func oneRequest(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		if cmd.Flags().Changed("run") {
			return nil
		}
		return errors.New(`say what to do, as in: mm-submit "fix the failing test"; see mm-submit --help`)
	}
	if slices.Contains(workerCommands, args[0]) && !cmd.Flags().Changed("run") {
		return fmt.Errorf("there is no command %q here; run mm-worker %[1]s", args[0])
	}
	if word := args[0]; len(word) > 2 && len(args) <= 2 && !cmd.Flags().Changed("repo") {
		if like := cmd.SuggestionsFor(word); len(like) > 0 {
			return fmt.Errorf("there is no command %q; did you mean %q? If it is your request, add --repo and put it in quotes", word, phrase.Nearest(word, like))
		}
	}
	if len(args) == 1 && commandLike().MatchString(args[0]) && !cmd.Flags().Changed("repo") && !cmd.Flags().Changed("run") {
		return fmt.Errorf("there is no command %q; see mm-submit --help. If it is your request, add --repo", args[0])
	}
	if len(args) > 1 {
		return fmt.Errorf("the request must be one argument, and there are %d; put it in quotes", len(args))
	}
	return nil
}

func (f *jobFlags) submit(c *client) (err error) {
	ctx := c.cmd.Context()
	if len(c.args) == 1 {
		if f.spec.Request, err = textArgument(c.cmd, "the request", c.args[0]); err != nil {
			return err
		}
	}
	f.Env, f.Embedded = c.env, c.embedded
	opts := queue.SubmitOptions{Key: f.key}
	if opts.Pack, err = f.Build(ctx, &f.spec); err != nil {
		return err
	}
	return c.connect(func(c *client) error {
		return c.start(queue.Job{Spec: f.spec}, func() (queue.Job, error) { return c.queue.Submit(ctx, f.spec, opts) })
	})
}

// textArgument returns an argument, or standard input if it is "-".
func textArgument(cmd *cobra.Command, what, arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	text, err := cli.ReadOrStop(cmd.Context(), func() (string, error) { return config.ReadText(what, cmd.InOrStdin(), queue.MaxRequest) })
	if cmd.Context().Err() != nil {
		return "", errors.New("interrupted; nothing was queued")
	}
	return text, err
}
