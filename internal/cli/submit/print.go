package submit

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/cli"
	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/report"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// shown masks the secrets that were submitted with a job.
func shown(job queue.Job) queue.Job {
	job.Spec = setup.Shown(job.Spec)
	return job
}

// printID prints a detached job so that a script can keep it.
func (c *client) printID(job queue.Job) error { return c.print(shown(job), job.ID) }

func (c *client) printJSON(value any) error { return cli.PrintJSON(c.cmd.OutOrStdout(), value, "  ") }

// print prints a line, or with --json the value.
func (c *client) print(value any, line string) error {
	if c.json {
		return c.printJSON(value)
	}
	_, err := fmt.Fprintln(c.cmd.OutOrStdout(), line)
	return err
}

// printList prints a table, or with --json the items. If there are none, it says so.
func printList[T any](c *client, items []T, none, header string, cells func(T) []string) error {
	if c.json {
		return c.printJSON(items)
	}
	if len(items) == 0 {
		c.say("%s", none)
		return nil
	}
	return printTable(c.cmd.OutOrStdout(), header, phrase.Each(items, cells))
}

// printTable lines cells up, with a dash for an empty one.
func printTable(w io.Writer, header string, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	for _, cells := range rows {
		fmt.Fprintln(table, strings.Join(phrase.Each(cells, func(cell string) string { return cmp.Or(safetext.Line(cell, 300), "-") }), "\t"))
	}
	return table.Flush()
}

// printJob prints the model's words first and mm's own last, where the eye lands.
func (c *client) printJob(job queue.Job) error {
	screen := cli.NewScreen(c.cmd.OutOrStdout())
	if c.json {
		return c.printJSON(shown(job))
	}
	if answer := strings.TrimSpace(safetext.Terminal(job.Answer)); answer != "" {
		// Quoted, so that it cannot pass for the lines below it.
		fmt.Fprintf(screen, "> %s\n\n", strings.ReplaceAll(answer, "\n", "\n> "))
	}
	for _, row := range rowsOf(job) {
		fmt.Fprintf(screen, "%s %s\n", screen.Paint(cli.Faint, fmt.Sprintf("%-12s", row.label)), safetext.Line(row.text, 2000))
	}
	_, err := fmt.Fprintln(screen, screen.Paint(cli.StateColour(job.State), safetext.Line(outcome(job), 2000)))
	return err
}

type row struct{ label, text string }

func rowsOf(job queue.Job) (rows []row) {
	const most = 20
	add := func(label string, texts ...string) {
		for i, text := range texts {
			if i == most {
				rows = append(rows, row{"", fmt.Sprintf("and %d more; --json has them all", len(texts)-most)})
				break
			}
			rows, label = append(rows, row{label, text}), ""
		}
	}
	add("changed", phrase.Each(job.Files, func(f queue.FileChange) string {
		return fmt.Sprintf("%s (%s, +%d -%d)", f.Path, f.Status, f.Added, f.Deleted)
	})...)
	if evidence := job.Evidence; evidence != nil {
		add("checked", phrase.Each(evidence.Checks, checkLine)...)
		if evidence.Tests != nil {
			add("tests", testsLine(*evidence.Tests))
		}
		if c := evidence.Coverage; c != nil {
			add("coverage", fmt.Sprintf("the tests ran %d of %s", c.Covered, phrase.Count(c.Changed, "changed line")))
			add("not covered", c.Uncovered...)
		}
		if len(evidence.LintersNotRun) > 0 {
			add("not run", strings.Join(evidence.LintersNotRun, ", "))
		}
		add("note", evidence.Notes...)
	}
	add("finding", phrase.Each(report.OtherFindings(job), func(f queue.Finding) string {
		return fmt.Sprintf("%s %s: %s", f.Kind, f.Subject, f.Detail)
	})...)
	partRows(job, add)
	add("model", usageLines(job)...)
	switch delivery := job.Delivery; {
	case delivery != nil:
		add("branch", fmt.Sprintf("%s at %.12s", delivery.Branch, delivery.Commit))
		if delivery.URL != "" {
			add("pull request", delivery.URL)
		}
	case len(job.Files) > 0:
		add("patch", "not published; see it with: mm-submit diff "+job.ID)
	}
	if job.State == queue.Waiting {
		add("question", job.Question)
	}
	return rows
}

// usageLines gives the total, and then each model's share if there were several.
func usageLines(job queue.Job) (lines []string) {
	words := func(u queue.Usage) string {
		return fmt.Sprintf("%s, %d tokens in, %d out", phrase.Count(u.Requests, "request"), u.InputTokens, u.OutputTokens)
	}
	if job.Usage.Requests > 0 {
		lines = append(lines, words(job.Usage))
	}
	if len(job.UsageByModel) > 1 {
		lines = append(lines, phrase.Each(job.UsageByModel, func(m queue.ModelUsage) string { return m.Model + ": " + words(m.Usage) })...)
	}
	return lines
}

func checkLine(check verdict.Check) string {
	result := "failed"
	switch {
	case check.Passed:
		result = "passed"
	case check.FailsOnBase:
		result = "failed, and fails without the change too"
	}
	return fmt.Sprintf("%s (%s, %s)", check.Command, result, cli.Seconds(check.Seconds))
}

func testsLine(tests verdict.Tests) string {
	line := fmt.Sprintf("%d run", tests.Run)
	for _, count := range []struct {
		n    int
		what string
	}{{len(tests.Failing), "failing"}, {tests.Skipped, "skipped"}, {len(tests.Fixed), "fixed"}, {len(tests.Added), "added"}, {len(tests.Changed), "changed"}} {
		if count.n > 0 {
			line += fmt.Sprintf(", %d %s", count.n, count.what)
		}
	}
	switch fails := tests.AddedFailOnBase; {
	case fails == nil:
	case *fails:
		line += "; the added tests fail without the change"
	default:
		line += "; the added tests pass without the change too"
	}
	return line
}

// outcome is the job's state in one line.
func outcome(job queue.Job) string {
	line := fmt.Sprintf("job %s: %s", job.ID, job.State)
	switch {
	case job.State == queue.Failed:
		return fmt.Sprintf("%s (%s): %s", line, job.Reason, job.Detail)
	case job.State == queue.Waiting:
		return fmt.Sprintf(`%s; reply with: mm-submit answer %s "…"`, line, job.ID)
	case job.Skipped != "":
		return line + ", skipped: " + job.Detail
	case job.State == queue.Cancelled && job.Detail != "":
		return line + ": " + job.Detail
	case job.WaitsFor != nil:
		return line + ", waits for " + job.WaitsFor.Detail
	case !job.State.Ended() || job.Verdict == "":
		return line
	case verdict.Has(job.Findings, verdict.PartLeftOut):
		return fmt.Sprintf("%s, verdict %s, %s left out", line, job.Verdict, phrase.Count(report.CountParts(job.Parts).LeftOut, "part"))
	case verdict.Has(job.Findings, verdict.NoChange) && job.Spec.Part == nil:
		return line + ": the model changed nothing; if the request was a question, submit it with --expect answer"
	case len(job.Files) == 0:
		return fmt.Sprintf("%s, verdict %s, nothing changed", line, job.Verdict)
	}
	return fmt.Sprintf("%s, verdict %s", line, job.Verdict)
}

func resultOf(job queue.Job) string {
	if job.Reason == "" && job.WaitsFor != nil {
		return "waits: " + string(job.WaitsFor.Kind)
	}
	return cmp.Or(string(job.Reason), string(job.Verdict))
}

func headline(job queue.Job) string {
	spec := setup.Shown(job.Spec)
	return safetext.Line(cmp.Or(job.Title, spec.Title, spec.Request, spec.Run), 60)
}

func jobCells(job queue.Job) []string {
	created := job.Created.Local().Format(time.DateTime)
	return []string{job.ID, created, string(job.State), resultOf(job), safetext.Line(job.Spec.Repo, 60), headline(job)}
}

// printPatch colours a patch for a terminal, and otherwise keeps its bytes.
func printPatch(screen cli.Screen, patch []byte) error {
	if screen.Width == 0 {
		_, err := screen.Write(patch)
		return err
	}
	colours := map[byte]cli.Colour{'+': cli.Green, '-': cli.Red, '@': cli.Faint, 'd': cli.Bold}
	for line := range strings.Lines(safetext.Terminal(string(patch))) {
		fmt.Fprintln(screen, screen.Paint(colours[line[0]], strings.TrimSuffix(line, "\n")))
	}
	return nil
}
