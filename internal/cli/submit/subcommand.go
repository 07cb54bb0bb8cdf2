package submit

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"example.com/mm/internal/text/phrase"
)

// command returns a subcommand that runs with the queue open.
func (p *program) command(use, short string, args cobra.PositionalArgs, run func(*client) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: args, ValidArgsFunction: cobra.NoFileCompletions, RunE: p.connected(run)}
}

func (p *program) connected(run func(*client) error) func(*cobra.Command, []string) error {
	return p.runE(func(c *client) error { return c.connect(run) })
}

// completing has a subcommand offer what offer finds, in its order, as the first argument.
func (p *program) completing(cmd *cobra.Command, offer func(c *client, prefix string) []cobra.Completion) *cobra.Command {
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) (found []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			// With the queue out of reach there is simply nothing to offer.
			_ = p.connected(func(c *client) error {
				found = offer(c, prefix)
				return nil
			})(cmd, args)
		}
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
	return cmd
}

// detachable gives a command --detach, for the job or the run that it stores.
func (p *program) detachable(what string, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&p.detach, "detach", false, "return once the "+what+" is safely stored")
	return cmd
}

// group is a command that only holds others, and refuses a mistyped one.
func group(use, short, long, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Long: long, Example: example, Args: cobra.ArbitraryArgs}
	cmd.AddCommand(commands...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		names := phrase.Each(commands, (*cobra.Command).Name)
		if len(args) == 0 {
			return fmt.Errorf("say which of %s; see %s --help", strings.Join(names, ", "), cmd.CommandPath())
		}
		return fmt.Errorf("there is no command %q; did you mean %q? See %s --help", args[0], phrase.Nearest(args[0], names), cmd.CommandPath())
	}
	return cmd
}

// asUsed takes the arguments that a command's Use line shows: one, and more if it ends in a list.
func asUsed(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || len(args) > 1 && !strings.HasSuffix(cmd.Use, "...]") {
		return fmt.Errorf("usage: %s %s", cmd.Parent().CommandPath(), cmd.Use)
	}
	return nil
}
