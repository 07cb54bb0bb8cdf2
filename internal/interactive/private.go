package interactive

import (
	"context"
	"os"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/safetext"
)

// private returns a test for whether a file may be the user's alone. A job would not have it, so the model sees it only if the user agrees.
func (s *Session) private(ctx context.Context) func(name string) bool {
	if !s.checkout {
		return safetext.HoldsVariables
	}
	ignored, err := gitops.Ignored(ctx, s.Root)
	return func(name string) bool { return err != nil || ignored(name) || safetext.HoldsVariables(name) }
}

// learnSecrets has the secrets in files of variables masked, by whatever way they reach the model.
func (s *Session) learnSecrets(names []string) {
	for _, name := range names {
		text, _ := setup.ReadText(os.DirFS(s.Root), name, maxGitFile) // what cannot be read gives nothing away
		s.secrets.AddVariables(text)
	}
}
