package serve

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/cli/doctor"
)

const aboutDoctor = `Tries all that a worker depends on, and says how to fix what fails: the
settings, the queue, git, the disk, the sandbox, language servers, each forge's
credentials, and a tool call to each model, which spends a few hundred tokens.

Run it as the worker's user, with the worker's flags and environment.
It exits with 1 if anything is broken, and otherwise with 0.`

const doctorExamples = `  mm-worker doctor

  # Also try fetching, pushing and opening pull requests, changing nothing
  mm-worker doctor --repo https://github.com/acme/stats`

func (p *program) doctor() *cobra.Command {
	var opts doctor.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check what a worker needs, and say how to fix it", Long: aboutDoctor, Example: doctorExamples, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if opts.Timeout < 0 {
				return errors.New("--timeout cannot be negative; give a time such as 90s")
			}
			opts.Env, opts.OpenQueue, opts.Config, opts.Sandbox = p.place.Env, p.place.Open, p.config, p.sandbox
			opts.NATS = cmd.Flag("nats").Value.String()
			return examine(cmd, opts, asJSON)
		},
	}
	cmd.Flags().StringVar(&opts.Repo, "repo", "", "also try the worker's rights on `REPO`")
	cmd.Flags().StringVar(&opts.Monitor, "nats-monitor", "", "ask NATS at this monitoring `URL` whether it syncs each write")
	cmd.Flags().DurationVar(&opts.Timeout, "timeout", 0, "the time for each check (default 30s, and 3m for a model or a fetch)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

func examine(cmd *cobra.Command, opts doctor.Options, asJSON bool) error {
	var report struct {
		OK     bool             `json:"ok"`
		Checks []doctor.Finding `json:"checks"`
	}
	screen, counts := cli.NewScreen(cmd.OutOrStdout()), map[doctor.Status]int{}
	// A model can take minutes, in which a terminal should not look dead.
	var busy, erase string
	if screen.Width > 0 && !asJSON {
		const text = "trying the rest…"
		busy, erase = screen.Paint(cli.Faint, text), "\r"+strings.Repeat(" ", len(text))+"\r"
	}
	doctor.Run(cmd.Context(), opts, func(f doctor.Finding) {
		report.Checks = append(report.Checks, f)
		if counts[f.Status]++; !asJSON {
			fmt.Fprint(screen, erase)
			printFinding(screen, f)
			fmt.Fprint(screen, busy)
		}
	})
	fmt.Fprint(screen, erase)
	if cmd.Context().Err() != nil {
		return errors.New("interrupted before all was tried")
	}
	report.OK = counts[doctor.Broken] == 0
	if asJSON {
		if err := cli.PrintJSON(screen, report, "  "); err != nil {
			return err
		}
	} else {
		printCounts(screen, counts)
	}
	if !report.OK {
		return cli.ExitFailed
	}
	return nil
}

var statusColours = map[doctor.Status]cli.Colour{doctor.OK: cli.Green, doctor.Note: cli.Yellow, doctor.Broken: cli.Red, doctor.Skipped: cli.Faint}

const statusWidth, checkWidth = 8, 18

func printFinding(screen cli.Screen, f doctor.Finding) {
	indent := strings.Repeat(" ", statusWidth+checkWidth+1)
	head := fmt.Sprintf("%-*s ", checkWidth, f.Check)
	if screen.Width > 0 && utf8.RuneCountInString(f.Check) > checkWidth {
		head = f.Check + "\n" + indent
	}
	fold := func(text string) string { return strings.Join(wrap(text, screen.Width-len(indent)), "\n"+indent) }
	fmt.Fprintln(screen, screen.Paint(statusColours[f.Status], fmt.Sprintf("%-*s", statusWidth, f.Status))+head+fold(f.Detail))
	// What was skipped waits for a fix that has been named already.
	if f.Status == doctor.Note || f.Status == doctor.Broken {
		fmt.Fprintln(screen, indent+screen.Paint(cli.Bold, fold("→ "+f.Mend)))
	}
}

// wrap breaks text between words. It leaves whole a command to be copied, and
// all text if the width is too small to be worth it, as when there is no terminal.
func wrap(text string, width int) (lines []string) {
	if width < 30 {
		return []string{text}
	}
	prose, command, hasCommand := strings.Cut(text, ": sudo ")
	line := ""
	for word := range strings.FieldsSeq(prose) {
		if line != "" && utf8.RuneCountInString(line+" "+word) >= width {
			lines, line = append(lines, line), ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	if hasCommand {
		return append(lines, line+":", "sudo "+command)
	}
	return append(lines, line)
}

func printCounts(screen cli.Screen, counts map[doctor.Status]int) {
	var parts []string
	for _, status := range []doctor.Status{doctor.Broken, doctor.Skipped, doctor.Note, doctor.OK} {
		if n := counts[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", cmp.Or(map[doctor.Status]string{doctor.Note: "to note"}[status], string(status))))
		}
	}
	verdict := screen.Paint(cli.Green, "Nothing is broken")
	if counts[doctor.Broken] > 0 {
		verdict = screen.Paint(cli.Red, "The worker is not ready")
	}
	fmt.Fprintf(screen, "\n%s: %s.\n", verdict, strings.Join(parts, ", "))
}
