package submit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/source/trigger"
	"example.com/mm/queue"
)

const aboutEvent = `Handles one event from a forge, with no server.

FILE holds the event's JSON, which the forge gives to a CI workflow. A label on
an issue, or /mm on one of mm's pull requests, starts a job if it is from someone
with write access. The job runs here, and a comment on the forge follows it.
The exit code is the last job's, or 0 if there was none.`

func (p *program) event() *cobra.Command {
	return &cobra.Command{
		Use: "event FILE", Short: "Run the job that a label or a /mm comment asks for", Long: aboutEvent,
		Example: `  mm-submit event "$GITHUB_EVENT_PATH"`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name the event's file, as in: " + strings.TrimSpace(cmd.Example))
			}
			return nil
		},
		RunE: p.runE(func(c *client) error {
			payload, err := config.ReadUpTo(c.args[0], trigger.MaxPayload)
			if err != nil {
				return fmt.Errorf("reading the event: %w", err)
			}
			if !c.embedded {
				return errors.New("event is for the embedded queue, and a NATS URL is set; a fleet takes events at /webhook of mm-worker")
			}
			return c.connect(func(c *client) error { return c.handleEvent([]byte(payload)) })
		}),
	}
}

func (c *client) handleEvent(payload []byte) error {
	settings, err := config.LoadWorker(c.env, "")
	if err != nil {
		return err
	}
	log := zerolog.New(zerolog.ConsoleWriter{
		Out: c.cmd.ErrOrStderr(), NoColor: true, PartsOrder: []string{zerolog.MessageFieldName}, FieldsExclude: []string{"repo", "number"},
	})
	service := trigger.New(settings, c.queue, forges.New(c.env, true), func(string) error { return nil }, log)
	var outcome error
	worked, err := service.HandleAlone(c.cmd.Context(), payload, func(job queue.Job) error {
		outcome = c.follow(job)
		if exit, ended := errors.AsType[cli.Exit](outcome); ended && exit != cli.ExitUnreachable {
			return nil
		}
		return outcome
	})
	if err != nil {
		return err
	}
	if !worked {
		c.say("this event starts no job")
	}
	return outcome
}
