package serve

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/mm/gitops"
	"example.com/mm/internal/cli/eval"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/worker"
)

// historyFlags are the flags of mm-worker eval that make cases from a repository's bug fixes.
type historyFlags struct {
	repo, save string
	limit      int
}

func (h *historyFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&h.repo, "history", "", "make the cases from the bug fixes of `REPO`: a path, a URL or owner/name")
	cmd.Flags().IntVar(&h.limit, "limit", 10, "with --history, make at most `N` cases")
	cmd.Flags().StringVar(&h.save, "save", "", "with --history, write the cases into `FOLDER` for --cases, and run no job")
}

// check refuses flags that contradict each other, or would be ignored.
func (h *historyFlags) check(given func(flag string) bool) error {
	switch {
	case given("history") && h.repo == "":
		return errors.New("--history needs a repository: a path, a URL or owner/name")
	case given("history") && given("cases"):
		return errors.New("--history and --cases each say where the cases come from; give one")
	case !given("history") && (given("limit") || given("save")):
		return errors.New("--limit and --save are for cases from a history; add --history REPO")
	case given("save") && h.save == "":
		return errors.New("--save needs a folder")
	case h.limit < 1:
		return errors.New("--limit must be at least 1")
	}
	for _, flag := range []string{"runs", "model", "profile", "timeout", "json"} {
		if given("save") && given(flag) {
			return fmt.Errorf("--save runs no job, so --%s would do nothing; give it when you run the saved cases with --cases", flag)
		}
	}
	return nil
}

// cases completes a search with the repository and the limit, and runs it.
func (h *historyFlags) cases(cmd *cobra.Command, settings config.Worker, search eval.History) (_ []eval.Case, err error) {
	if search.Remote, err = gitops.ParseRemote(h.repo, settings.Env.RepoServer()); err != nil {
		return nil, err
	}
	known := forges.New(settings.Env, true)
	search.Mirrors = gitops.NewCache(gitops.Options{
		Dir: filepath.Join(settings.Env.Cache, "git"),
		Credential: func(ctx context.Context, remote gitops.Remote) (string, string, error) {
			return known.Credential(ctx, remote.URL)
		},
	})
	search.Limit = h.limit
	search.Progress = func(line string) { cmd.PrintErrln(line) }
	return search.Cases(cmd.Context())
}

func historyWorker(ctx context.Context, settings config.Worker) (*worker.Worker, error) {
	w, err := worker.New(ctx, worker.Options{Settings: settings, Local: true})
	if errors.Is(err, sandbox.ErrUnavailable) {
		return nil, eval.ErrNoSandbox
	}
	return w, err
}

// saveCases writes each case as soon as it is made, and prints its folder.
func (h *historyFlags) saveCases(cmd *cobra.Command, settings config.Worker, only []string) error {
	local, err := historyWorker(cmd.Context(), settings)
	if err != nil {
		return err
	}
	defer local.Close()
	_, err = h.cases(cmd, settings, eval.History{Sandbox: local.Sandbox(), Only: only, Found: func(c eval.Case) error {
		folder := safetext.Terminal(filepath.Join(h.save, c.Name))
		switch err := c.Save(h.save); {
		case errors.Is(err, fs.ErrExist):
			cmd.PrintErrln(folder, "exists, and is left as it is")
		case err != nil:
			return err
		default:
			fmt.Fprintln(cmd.OutOrStdout(), folder)
		}
		return nil
	}})
	return err
}
