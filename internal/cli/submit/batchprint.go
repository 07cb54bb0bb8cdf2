package submit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

func progressBar(done, total int) string {
	const width = 30
	filled := width * done / max(total, 1)
	return fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("#", filled), strings.Repeat("-", width-filled), done, total)
}

func rowColour(o batch.Outcome) cli.Colour {
	if o.State == batch.Skipped || o.State == batch.Pending {
		return cli.Faint
	}
	return cli.StateColour(o.State)
}

// printReport prints the table first, and the sum and the next steps last, where the eye lands.
func (c *client) printReport(report batch.Report) error {
	screen := cli.NewScreen(c.cmd.OutOrStdout())
	if c.json {
		return c.printJSON(report)
	}
	if len(report.Repos) > 0 {
		if err := printRows(screen, report.Repos); err != nil {
			return err
		}
	}
	say := func(colour cli.Colour, text string) {
		fmt.Fprintln(screen, screen.Paint(colour, safetext.Line(text, 2000)))
	}
	for _, row := range report.Repos {
		switch {
		case row.State == queue.Waiting:
			say("", fmt.Sprintf(`%s asks: %s Reply with: mm-submit answer %s "…"`, row.Name, row.Detail, row.Job))
		case row.WaitsFor != nil:
			say("", row.Name+" waits for "+row.WaitsFor.Detail)
		case row.Detail != "" && row.State == queue.Failed:
			say("", row.Name+": "+row.Detail)
		case row.Detail != "" && row.State == queue.Succeeded:
			say("", row.Name+" answers: "+row.Detail)
		}
	}
	if counts := report.Counts; report.Total > 0 {
		done := report.Total - counts[batch.Pending] - counts[queue.Queued] - counts[queue.Running] - counts[queue.Waiting]
		fmt.Fprintf(screen, "%s  %s\n", progressBar(done, report.Total), sumOf(report))
	}
	for _, note := range report.Notes {
		say(cli.Yellow, note)
	}
	line := fmt.Sprintf("batch %s, run %d: %s", report.Name, report.Run, report.State)
	if report.State == "stopped" && report.Stop != batch.StopForge {
		line += " by " + string(report.Stop)
	}
	if report.Detail != "" {
		line += ": " + report.Detail
	}
	say(cli.Bold, line)
	for _, step := range nextSteps(report) {
		say("", step)
	}
	return nil
}

func printRows(w io.Writer, rows []batch.Row) error {
	header := "REPOSITORY\tJOB\tSTATE\tVERDICT"
	// What was not asked of a forge is left out, lest it read as unknown to the forge.
	hasPulls := slices.ContainsFunc(rows, func(row batch.Row) bool { return row.Pull != nil })
	asked := slices.ContainsFunc(rows, func(row batch.Row) bool { return row.Pull != nil && row.Pull.State != "" })
	if hasPulls {
		header += "\tPULL REQUEST"
	}
	if asked {
		header += "\tIS\tCI"
	}
	err := printTable(w, header, phrase.Each(rows, func(row batch.Row) []string {
		cells, pull := []string{row.Name, row.Job, stateCell(row.Outcome), string(row.Verdict)}, cmp.Or(row.Pull, &batch.Pull{})
		if hasPulls {
			cells = append(cells, pull.URL)
		}
		if asked {
			cells = append(cells, pull.State, pull.CI)
		}
		return cells
	}))
	fmt.Fprintln(w)
	return err
}

func stateCell(o batch.Outcome) string {
	var remarks []string
	if why := cmp.Or(string(o.Skipped), string(o.Reason)); why != "" {
		remarks = append(remarks, why)
	} else if o.Publishable() {
		remarks = append(remarks, "held")
	} else if o.NoChange || o.State == queue.Succeeded && o.Files == 0 {
		remarks = append(remarks, "no change")
	}
	if o.LeftParts() {
		remarks = append(remarks, fmt.Sprintf("%d of %s left out", o.Parts.LeftOut, phrase.Count(o.Parts.Total, "part")))
	}
	if remarks == nil {
		return string(o.State)
	}
	return fmt.Sprintf("%s (%s)", o.State, strings.Join(remarks, ", "))
}

func sumOf(report batch.Report) string {
	var parts []string
	for _, state := range []queue.State{
		queue.Succeeded, batch.Skipped, queue.NeedsReview, queue.Failed, queue.Cancelled, queue.Waiting, queue.Running, queue.Queued, batch.Pending,
	} {
		if n := report.Counts[state]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", state))
		}
	}
	return fmt.Sprintf("%s; %d tokens", strings.Join(parts, ", "), report.Tokens)
}

func nextSteps(report batch.Report) (steps []string) {
	if report.State == "running" {
		return []string{"Follow it with: mm-submit batch wait " + report.Name}
	}
	if slices.ContainsFunc(report.Repos, func(row batch.Row) bool { return row.Publishable() }) {
		steps = append(steps, fmt.Sprintf("Publish the dry run's changes with: mm-submit batch publish %s [REPO...]", report.Name))
	}
	if slices.ContainsFunc(report.Repos, func(row batch.Row) bool { return row.LeftParts() }) {
		steps = append(steps, "See why parts were left out with: mm-submit status JOB",
			"Do those parts, and any jobs that failed or changed nothing, with: mm-submit batch retry "+report.Name)
	} else if slices.ContainsFunc(report.Repos, func(row batch.Row) bool { return row.NoChange }) {
		steps = append(steps, "Run the jobs that changed nothing, and any that failed, again with: mm-submit batch retry "+report.Name)
	} else if report.Counts[queue.Failed] > 0 {
		steps = append(steps, "Run the failed jobs again with: mm-submit batch retry "+report.Name)
	}
	if report.Counts[batch.Pending] > 0 && report.DryRun {
		steps = append(steps, "To run the pending repositories, publish the changes that you want to keep, and apply the spec again.")
	} else if report.Counts[batch.Pending] > 0 {
		steps = append(steps, "To run the pending repositories, apply the spec again.")
	}
	return steps
}

// showDiffs prints the rows' changes, or with --json puts them in the rows.
func (c *client) showDiffs(rows []batch.Row) error {
	screen := cli.NewScreen(c.cmd.OutOrStdout())
	for i, row := range rows {
		if row.Files == 0 {
			continue
		}
		patch, err := c.queue.Patch(c.cmd.Context(), row.Job)
		switch {
		case errors.Is(err, queue.ErrNotFound):
			c.say("the change to %s is gone, because its job %s was deleted", row.Name, row.Job)
		case err != nil:
			return err
		case c.json:
			rows[i].Patch = string(patch)
		default:
			fmt.Fprintln(screen, screen.Paint(rowColour(row.Outcome), safetext.Line(fmt.Sprintf("# %s: %s, job %s", row.Name, row.State, row.Job), 300)))
			if err := printPatch(screen, patch); err != nil {
				return err
			}
			fmt.Fprintln(screen)
		}
	}
	return nil
}

func (c *client) listBatches() error {
	runs, err := c.batches().List(c.cmd.Context())
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(phrase.Each(runs, batch.Run.Summary))
	}
	return printList(c, runs, "there are no batches yet", "NAME\tRUN\tSTARTED\tREPOSITORIES\tSTATE", func(run batch.Run) []string {
		s := run.Summary()
		if done, total := run.Pass.Progress(); run.Going() {
			s.State += fmt.Sprintf(" (%d/%d)", done, total)
		} else if s.State == "stopped" {
			s.State += " (" + string(s.Stop) + ")"
		}
		if s.DryRun && run.Pass.Kind != batch.KindPublish {
			s.State += ", a dry run"
		}
		return []string{s.Name, fmt.Sprint(s.Run), s.Started.Local().Format(time.DateTime), fmt.Sprint(s.Total), s.State}
	})
}
