package submit

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
)

func (p *program) profiles() *cobra.Command {
	return &cobra.Command{
		Use: "profiles [NAME]", Short: "List the built-in profiles, or print one as a job config",
		Args: cobra.MaximumNArgs(1), ValidArgs: config.ProfileNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch out := cmd.OutOrStdout(); {
			case p.json && len(args) == 1:
				return errors.New("a profile is printed as YAML; leave out --json")
			case p.json:
				return cli.PrintJSON(out, config.ProfileNames(), "  ")
			case len(args) == 1:
				return config.PrintProfile(out, args[0])
			default:
				for _, name := range config.ProfileNames() {
					fmt.Fprintf(out, "%-16s %s\n", name, config.ProfileSummary(name))
				}
				return nil
			}
		},
	}
}
