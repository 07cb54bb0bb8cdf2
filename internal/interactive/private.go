package interactive

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/text/safetext"
)

// ignoredFiles is git's list of the files that it ignores, as it was at one time.
type ignoredFiles struct {
	has    func(name string) bool
	listed time.Time
}

// private returns a test for whether a file may be the user's alone. A job would not have it, so the model sees it only if the user agrees.
func (s *Session) private(ctx context.Context) func(name string) bool {
	if !s.checkout {
		return safetext.HoldsVariables
	}
	if s.ignored == nil {
		listed := time.Now()
		has, err := gitops.Ignored(ctx, s.Root)
		if err != nil {
			return func(string) bool { return true }
		}
		s.ignored = &ignoredFiles{has, listed}
	}
	ignored := s.ignored.has
	return func(name string) bool { return ignored(name) || safetext.HoldsVariables(name) }
}

// mayShow reports whether the model may read a file without asking. Listing the ignored files walks the
// whole checkout, so the list is kept until the next turn, command or change, or until a newer file is read.
func (s *Session) mayShow(ctx context.Context, name string) bool {
	const coarsestClock = 2 * time.Second // of any file system
	info, err := os.Lstat(filepath.Join(s.Root, name))
	if s.ignored != nil && (err != nil || s.ignored.listed.Sub(info.ModTime()) < coarsestClock) {
		s.ignored = nil
	}
	return s.Yolo || !s.private(ctx)(name)
}

// learnSecrets has the secrets in files of variables masked, by whatever way they reach the model.
func (s *Session) learnSecrets(names []string) {
	for _, name := range names {
		text, _ := setup.ReadText(os.DirFS(s.Root), name, maxGitFile) // what cannot be read gives nothing away
		s.secrets.AddVariables(text)
	}
}
