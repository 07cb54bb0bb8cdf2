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
	"example.com/mm/internal/store/pulls"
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
		if line := remarkOn(row); line != "" {
			say("", line)
		}
	}
	if report.Total > 0 {
		fmt.Fprintf(screen, "%s  %s; %d tokens\n", progressBar(report.Done, report.Total), report.Tally(), report.Tokens)
	}
	for _, note := range report.Notes {
		say(cli.Yellow, note)
	}
	line := fmt.Sprintf("batch %s, run %d: %s", report.Name, report.Run, report.Words())
	if report.Detail != "" {
		line += ": " + report.Detail
	}
	say(cli.Bold, line)
	for _, step := range nextSteps(report) {
		say("", step)
	}
	return nil
}

// remarkOn gives the cause of a row that needs a person, or waits.
func remarkOn(row batch.Row) string {
	switch {
	case row.State == queue.Waiting:
		return fmt.Sprintf(`%s asks: %s Reply with: mm-submit answer %s "…"`, row.Name, row.Detail, row.Job)
	case row.WaitsFor != nil:
		return row.Name + " waits for " + row.WaitsFor.Detail
	case row.Detail != "" && row.State == queue.Succeeded:
		return row.Name + " answers: " + row.Detail
	case row.Cause == "" || slices.Contains([]pulls.Stance{pulls.Ready, pulls.AwaitsCI, pulls.Stance(batch.Skipped)}, row.Stance):
		return ""
	}
	return row.Name + ": " + row.Cause
}

// printRows leaves out the columns on pull requests that no row has a value for, lest they read as unknown to the forge.
func printRows(w io.Writer, rows []batch.Row) error {
	header := "REPOSITORY\tJOB\tSTANDS\tVERDICT"
	cells := phrase.Each(rows, func(row batch.Row) []string {
		return []string{row.Name, row.ChangeJob, stanceCell(row), string(row.Verdict)}
	})
	pullOf := func(row batch.Row) *batch.Pull { return cmp.Or(row.Pull, &batch.Pull{}) }
	for _, columns := range []struct {
		header string
		cells  func(*batch.Pull) []string
	}{
		{"REVIEW", func(p *batch.Pull) []string { return []string{p.Review} }},
		{"PULL REQUEST", func(p *batch.Pull) []string { return []string{p.URL} }},
		{"IS\tCI", func(p *batch.Pull) []string { return []string{p.State, p.CI} }},
	} {
		if !slices.ContainsFunc(rows, func(row batch.Row) bool { return columns.cells(pullOf(row))[0] != "" }) {
			continue
		}
		header += "\t" + columns.header
		for i, row := range rows {
			cells[i] = append(cells[i], columns.cells(pullOf(row))...)
		}
	}
	err := printTable(w, header, cells)
	fmt.Fprintln(w)
	return err
}

// stanceCell adds what the run's own job came to, where that says more.
func stanceCell(row batch.Row) string {
	var remarks []string
	switch own := row.Stance == pulls.Stance(row.State); {
	case row.Skipped != "" && (own || row.Skipped != queue.SkipUnchanged):
		remarks = append(remarks, string(row.Skipped))
	case row.Reason != "" && own:
		remarks = append(remarks, string(row.Reason))
	case row.Publishable() && own:
		remarks = append(remarks, "held")
	case own && (row.NoChange || row.State == queue.Succeeded && row.Files == 0):
		remarks = append(remarks, "no change")
	case row.Skipped != "" && row.Pull == nil:
		remarks = append(remarks, string(row.Skipped))
	}
	if row.LeftParts() {
		remarks = append(remarks, fmt.Sprintf("%d of %s left out", row.Parts.LeftOut, phrase.Count(row.Parts.Total, "part")))
	}
	if remarks == nil {
		return string(row.Stance)
	}
	return fmt.Sprintf("%s (%s)", row.Stance, strings.Join(remarks, ", "))
}

func nextSteps(report batch.Report) (steps []string) {
	if report.Past {
		return nil
	} else if report.State == "running" {
		return []string{"Follow it with: mm-submit batch wait " + report.Name}
	}
	if report.Stances[pulls.Ready]+report.Stances[pulls.Stale] > 0 {
		steps = append(steps, fmt.Sprintf("Merge what is green on its base with: mm-submit batch merge %s [REPO...]", report.Name))
	}
	if report.Held > 0 {
		steps = append(steps, fmt.Sprintf("Publish the dry run's changes with: mm-submit batch publish %s [REPO...]", report.Name))
	}
	if slices.ContainsFunc(report.Repos, func(row batch.Row) bool { return row.LeftParts() }) {
		steps = append(steps, "See why parts were left out with: mm-submit status JOB",
			"Do those parts, and any jobs that failed or changed nothing, with: mm-submit batch retry "+report.Name)
	} else if slices.ContainsFunc(report.Repos, func(row batch.Row) bool { return row.NoChange }) {
		steps = append(steps, "Run the jobs that changed nothing, and any that failed, again with: mm-submit batch retry "+report.Name)
	} else if report.Stances[pulls.Stance(queue.Failed)] > 0 {
		steps = append(steps, "Run the failed jobs again with: mm-submit batch retry "+report.Name)
	}
	if report.Counts[batch.Pending] > 0 && report.DryRun {
		steps = append(steps, "To run the pending repositories, publish the changes that you want to keep, and apply the spec again.")
	} else if report.Counts[batch.Pending] > 0 {
		steps = append(steps, "To run the pending repositories, apply the spec again.")
	}
	return steps
}

// showDiffs prints the changes of some of the rows, or with --json puts them in the rows.
func (c *client) showDiffs(rows []batch.Row, wanted func(batch.Row) bool) error {
	screen := cli.NewScreen(c.cmd.OutOrStdout())
	for i, row := range rows {
		if row.ChangeFiles == 0 || !wanted(row) {
			continue
		}
		patch, err := c.queue.Patch(c.cmd.Context(), row.ChangeJob)
		switch {
		case errors.Is(err, queue.ErrNotFound):
			c.say("the change to %s is gone, because its job %s was deleted", row.Name, row.ChangeJob)
		case err != nil:
			return err
		case c.json:
			rows[i].Patch = string(patch)
		default:
			heading := fmt.Sprintf("# %s: %s, job %s", row.Name, row.Stance, row.ChangeJob)
			fmt.Fprintln(screen, screen.Paint(rowColour(row.Outcome), safetext.Line(heading, 300)))
			if err := printPatch(screen, patch); err != nil {
				return err
			}
			fmt.Fprintln(screen)
		}
	}
	return nil
}

func (c *client) listBatches() error {
	all, err := c.batches().Overviews(c.cmd.Context())
	if err != nil {
		return err
	}
	return printList(c, all, "there are no batches yet", "NAME\tRUN\tSTARTED\tDONE\tSTATE\tREPOSITORIES", func(o batch.Overview) []string {
		started := o.Started.Local().Format(time.DateTime)
		return []string{o.Name, fmt.Sprint(o.Run), started, fmt.Sprint(o.Done, "/", o.Total), o.Words(), o.Tally()}
	})
}
