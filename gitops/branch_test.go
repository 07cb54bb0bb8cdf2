package gitops

import (
	"io/fs"
	"regexp"
	"slices"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestCombineMarksWhatConflicts(t *testing.T) {
	t.Parallel()
	repo := open(t, testkit.Repo(t, files{"a.txt": "1\n2\n3\n", "b.bin": "\x00"}))
	base := repo.Base().Tree
	ours := edited(t, repo, files{"a.txt": "one\n2\n3\n", "new.txt": "new\n"})
	deleted, err := repo.Graft(base, EmptyTree, []string{"a.txt"})
	must(t, err)
	for name, theirs := range map[string]string{"the same line": edited(t, repo, files{"a.txt": "uno\n2\n3\n"}), "a deleted file": deleted} {
		tree, conflicts, err := repo.Combine(t.Context(), theirs, base, ours)
		must(t, err)
		merged, err := repo.FS(tree)
		must(t, err)
		text, _ := fs.ReadFile(merged, "a.txt")
		marks := regexp.MustCompile("(?m)"+Markers).FindAll(text, -1)
		if len(marks) != 2 || !slices.Equal(conflicts, []string{"a.txt"}) || !slices.Contains(namesIn(t, repo, tree), "new.txt") {
			t.Errorf("%s: got conflicts in %q:\n%s", name, conflicts, text)
		}
	}
	_, _, err = repo.Combine(t.Context(), edited(t, repo, files{"b.bin": "\x00a"}), base, edited(t, repo, files{"b.bin": "\x00b"}))
	failsWith(t, err, ErrConflict, "b.bin")
}

func TestOurCommitsAreToldFromThoseOfOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		git                             [][]string
		shared, theirs, byHand, dropped bool
	}{
		"as we left it":       {},
		"updated":             {git: [][]string{{"merge", "--no-edit", "main"}}, shared: true},
		"updated, with more":  {git: [][]string{{"merge", "--no-commit", "main"}, {"rm", "-q", "a.txt"}, {"commit", "-m", "Merge"}}, shared: true, theirs: true, byHand: true},
		"added to":            {git: [][]string{{"commit", "--allow-empty", "-m", "Mine"}}, shared: true, theirs: true, byHand: true},
		"by a bot":            {git: [][]string{{"commit", "--allow-empty", "-m", "Format", "--author", "fix[bot] <b@x>"}}, shared: true, theirs: true},
		"by another worker":   {git: [][]string{{"commit", "--allow-empty", "-m", "Mend\n\nMm-Work: asked-made"}}, shared: true, theirs: true},
		"amended":             {git: [][]string{{"commit", "--amend", "--no-edit"}}, shared: true, theirs: true},
		"its base was purged": {git: [][]string{{"branch", "-f", "main", "main~2"}}, dropped: true},
	} {
		t.Run(name, func(t *testing.T) {
			origin, cache := testkit.Repo(t, files{"a.txt": "a"}), newCache(t, Options{})
			first := commitFiles(t, origin, "More", files{"b.txt": "b"})
			before := openIn(t, cache, origin, Base{})
			plan := planFor(Snapshot{Tree: edited(t, before, files{"ours.txt": "ours"})})
			plan.Work = "asked-made"
			commit, err := before.Commit(t.Context(), plan)
			must(t, err)
			runGit(t, before.dir, "push", origin, commit+":refs/heads/mm/x")
			commitFiles(t, origin, "Later", files{"c.txt": "c"})
			runGit(t, origin, "checkout", "-q", "mm/x")
			for _, args := range c.git {
				runGit(t, origin, args...)
			}

			repo, tip := openIn(t, newCache(t, Options{}), origin, Base{Branch: "main"}), runGit(t, origin, "rev-parse", "mm/x")
			b, err := repo.ReadBranch(t.Context(), "mm/x", tip, Known{Email: worker.Email, Bases: []string{first}})
			equal(t, b.ByHand == tip, c.byHand)
			if err != nil || b.Work != plan.Work || b.Shared != c.shared || (b.Theirs == tip) != c.theirs || b.Dropped != c.dropped {
				t.Fatalf("got %+v, %v", b, err)
			}
			merged, _, err := repo.Combine(t.Context(), repo.Base().Tree, b.Fork, b.Tree)
			must(t, err)
			plan.Tree, err = repo.With(merged, map[string][]byte{"repair.txt": nil})
			must(t, err)
			top, err := repo.CommitOn(t.Context(), plan, tip, merged)
			must(t, err)
			runGit(t, repo.dir, "merge-base", "--is-ancestor", tip, top)
			runGit(t, repo.dir, "merge-base", "--is-ancestor", repo.Base().Commit, top)
			equal(t, runGit(t, repo.dir, "diff", "--name-only", top+"^", top), "repair.txt")
		})
	}
}
