package submit

import (
	"github.com/spf13/cobra"

	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/source/jobspec"
	"example.com/mm/queue"
)

// jobFlags are the flags that describe a new job.
type jobFlags struct {
	spec queue.Spec
	jobspec.Options
	key string
}

func (f *jobFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.spec.Repo, "repo", ".", "the `REPO`: a URL, a local path, or owner/name on "+forges.Kinds[0].Name)
	flags.StringVar(&f.spec.Branch, "branch", "", "the `BRANCH` to start from (default the repository's HEAD)")
	flags.StringVar(&f.spec.Head, "head", "", "the `BRANCH` to publish on (default mm/<slug>-<job id>)")
	flags.StringVar((*string)(&f.spec.Deliver), "deliver", "", "the `KIND` of delivery: pr, branch, push or none (default pr on a configured forge, else branch)")
	flags.StringVar(&f.ConfigFile, "config", "", "a job config `FILE`")
	flags.StringVar(&f.spec.Profile, "profile", "", "the `NAME` of a built-in profile")
	flags.StringVar(&f.spec.Model, "model", "", "the `NAME` of a model that the worker offers")
	flags.StringVar(&f.spec.Pool, "pool", "", "the `NAME` of the pool of workers that may take the job (default \"default\")")
	flags.StringVar((*string)(&f.spec.Priority), "priority", "", "the `LEVEL`: normal, or low to wait for all normal jobs (default normal)")
	flags.StringVar(&f.spec.Title, "title", "", "`TEXT` for the commit's subject and the pull request's title")
	flags.StringArrayVar(&f.spec.Checks, "check", nil, "a `CMD` that must pass; repeatable")
	flags.StringVar((*string)(&f.spec.Expect), "expect", "", "the `RESULT`: change (no change is a failure) or answer (for a question: nothing is published)")
	flags.StringVar(&f.spec.Run, "run", "", "a `CMD` that makes the change; with a request, the model repairs failing checks")
	flags.StringVar(&f.spec.Each, "each", "", "a `CMD` that prints the parts of a large change, a file or a folder on each line")
	flags.StringVar(&f.spec.EachCheck, "each-check", "", "a `CMD` that must pass for a part to count; $MM_PART is the part")
	flags.IntVar(&f.spec.Tries, "tries", 0, "up to `N` fresh starts, until one is green (default the config's, or 1)")
	flags.BoolVar(&f.Uncommitted, "uncommitted", false, "start from the checkout's uncommitted changes too")
	flags.StringVar(&f.key, "key", "", "the same submit with this `KEY` returns the first one's job")
	for name, values := range map[string][]string{
		"deliver":  {"pr", "branch", "push", "none"},
		"expect":   {"change", "answer"},
		"priority": {"normal", "low"},
		"profile":  config.ProfileNames(),
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}
}
