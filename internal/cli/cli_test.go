package cli_test

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/cli/serve"
	"example.com/mm/internal/cli/submit"
)

func TestASlipOnTheCommandLineIsAWrongCall(t *testing.T) {
	t.Setenv("MM_HOME", t.TempDir())
	t.Setenv("NATS_URL", "")
	type slip struct {
		program func() *cobra.Command
		args    []string
		want    string
	}
	slips := []slip{
		{submit.Command, []string{"-v", "fix it"}, "unknown shorthand flag"},
		{serve.Command, []string{"docter"}, `did you mean "doctor"`},
		{serve.Command, []string{"fix it"}, "use mm-submit"},
	}
	for _, command := range serve.Command().Commands() {
		slips = append(slips, slip{submit.Command, []string{command.Name(), "--repo", t.TempDir()}, "run mm-worker " + command.Name()})
	}
	for _, slip := range slips {
		var out strings.Builder
		root := slip.program()
		root.SetArgs(slip.args)
		root.SetOut(&out)
		root.SetErr(&out)
		if code := cli.Main(root); code != int(cli.ExitUsage) || !strings.Contains(out.String(), slip.want) {
			t.Errorf("%s %q exited %d with %q; want 2 and %q", root.Name(), slip.args, code, &out, slip.want)
		}
	}
}
