package submit

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/inbox"
	"example.com/mm/internal/text/safetext"
)

const inboxAbout = `Lists all that needs a person, each with its cause and its next step: questions,
conflicts, red CI, reviews, pull requests that are ready to merge, and failures.

An entry stays until it is answered, retried, merged, closed, superseded by a
later run, or dismissed.`

func (p *program) inbox() *cobra.Command {
	var (
		offline bool
		limit   int
	)
	cmd := p.command("inbox", "List all that needs a person, with its cause and next step", cobra.NoArgs, func(c *client) error {
		if limit < 0 {
			return fmt.Errorf("--limit cannot be %d; give a number of entries, or 0 for all", limit)
		}
		in := inbox.Inbox{Queue: c.queue}
		if !offline {
			forges, err := c.forgesToRead()
			if err != nil {
				return err
			}
			in.Forges = &forges
		}
		page, err := in.List(c.cmd.Context(), limit)
		if err != nil {
			return err
		}
		return c.printInbox(page)
	})
	cmd.Long = inboxAbout
	addOffline(cmd, &offline)
	cmd.Flags().IntVar(&limit, "limit", 200, "list at most `N` entries; 0 for all")
	cmd.AddCommand(p.dismiss())
	return cmd
}

func (c *client) printInbox(page inbox.Page) error {
	for _, note := range page.Notes {
		c.say("%s", note)
	}
	if len(page.Entries) < page.Total {
		defer c.say("these are %d of %d entries; for all, add --limit 0", len(page.Entries), page.Total)
	}
	if c.json {
		return c.printJSON(page.Entries)
	} else if page.Total == 0 {
		c.say("nothing needs you")
		return nil
	}
	screen := cli.NewScreen(c.cmd.OutOrStdout())
	colours := map[inbox.Kind]cli.Colour{inbox.Conflict: cli.Red, inbox.RedCI: cli.Red, inbox.Failure: cli.Red, inbox.Ready: cli.Green}
	for _, e := range page.Entries {
		subject := "batch " + e.Batch
		if e.Repo != "" {
			subject = batch.ShortName(e.Repo) + ": " + e.Title
		}
		kind := screen.Paint(cmp.Or(colours[e.Kind], cli.Yellow), fmt.Sprintf("%-8s", e.Kind))
		fmt.Fprintf(screen, "%s  %s  %s\n", kind, e.ID, screen.Paint(cli.Bold, safetext.Line(subject, 200)))
		for _, line := range [][2]string{{"cause", e.Cause}, {"at", e.URL}, {"next", e.Next}} {
			if line[1] != "" {
				fmt.Fprintf(screen, "%s %s\n", screen.Paint(cli.Faint, fmt.Sprintf("  %-7s", line[0])), safetext.Line(line[1], 1000))
			}
		}
		fmt.Fprintln(screen)
	}
	_, err := fmt.Fprintf(screen, "%s. Put one aside with: mm-submit inbox dismiss ID\n", inbox.Tally(page.Counts))
	return err
}

func (p *program) dismiss() *cobra.Command {
	var (
		all   bool
		older time.Duration
	)
	takes := func(cmd *cobra.Command, args []string) error {
		if many := all || cmd.Flags().Changed("older-than"); many == (len(args) > 0) || older < 0 {
			return errors.New("give the ids that mm-submit inbox shows, or --all, or --older-than with a time such as 168h")
		}
		return nil
	}
	cmd := p.command("dismiss [ID...]", "Take entries out of the inbox, and change nothing else", takes, func(c *client) (err error) {
		var result struct {
			Dismissed int `json:"dismissed"`
		}
		if in := (inbox.Inbox{Queue: c.queue}); len(c.args) > 0 {
			result.Dismissed, err = in.Dismiss(c.cmd.Context(), c.args...)
		} else {
			result.Dismissed, err = in.DismissAll(c.cmd.Context(), time.Now().Add(-older))
		}
		if err != nil {
			return err
		}
		return c.print(result, fmt.Sprint("dismissed ", result.Dismissed))
	})
	cmd.Flags().BoolVar(&all, "all", false, "dismiss every entry")
	cmd.Flags().DurationVar(&older, "older-than", 0, "dismiss the entries that have been there for longer than this `TIME`, such as 168h")
	return p.completing(cmd, func(c *client, prefix string) (ids []cobra.Completion) {
		page, _ := inbox.Inbox{Queue: c.queue}.List(c.cmd.Context(), 200) // a completion cannot show an error
		for _, e := range page.Entries {
			if strings.HasPrefix(e.ID, prefix) {
				ids = append(ids, cobra.CompletionWithDesc(e.ID, string(e.Kind)+": "+e.Title))
			}
		}
		return ids
	})
}
