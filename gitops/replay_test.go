package gitops

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mm/internal/testing/testkit"
)

func TestReplayMergesOrSaysWhereItCannot(t *testing.T) {
	t.Parallel()
	const text = "1\n2\n3\n4\n5\n6\n7\n8\n"
	ours := strings.Replace(text, "2", "two", 1)
	for name, c := range map[string]struct{ theirs, want, subjects string }{
		"apart":    {strings.Replace(text, "5", "five", 1), strings.Replace(ours, "5", "five", 1), "Do the rest\nAdd bytes\nTheirs"},
		"the same": {ours, ours, "Add bytes\nTheirs\nStart the project"},
		"conflict": {theirs: strings.Replace(text, "2", "deux", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			origin, cache := testkit.Repo(t, files{"a.txt": text}), newCache(t, Options{})
			before := openIn(t, cache, origin, Base{})
			first, err := before.putCommit(edited(t, before, files{"b.bin": "\x00\x01"}), "Add bytes\n", worker, noon, before.Base().Commit)
			must(t, err)
			commit, err := before.Commit(t.Context(), planFor(Snapshot{Head: first, Tree: edited(t, before, files{"b.bin": "\x00\x01", "a.txt": ours})}))
			must(t, err)
			commitFiles(t, origin, "Theirs", files{"a.txt": c.theirs})

			onto := openIn(t, cache, origin, Base{})
			tip, tree, err := before.Replay(t.Context(), commit, onto, noon)
			if c.want == "" {
				failsWith(t, err, ErrConflict, "a.txt")
				return
			}
			must(t, err)
			equal(t, runGit(t, onto.dir, "rev-parse", tip+"^{tree}"), tree)
			equal(t, runGit(t, onto.dir, "show", tip+":a.txt")+"\n", c.want)
			equal(t, runGit(t, onto.dir, "log", "-3", "--format=%s", tip), c.subjects)
		})
	}
}

func TestGitVerifiesOurGPGSignature(t *testing.T) {
	gpg := testkit.Need(t, "gpg")
	home, err := os.MkdirTemp("", "gpg") // short, for the agent's socket
	must(t, err)
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() {
		_ = exec.Command("gpgconf", "--kill", "gpg-agent").Run() // it also ends once its folder is gone
		os.RemoveAll(home)
	})
	if out, err := exec.Command(gpg, "--batch", "--passphrase=", "--quick-generate-key", "Bot <bot@example.com>", "ed25519").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	origin := bareOf(t, sample(t))
	repo := openIn(t, newCache(t, Options{Signing: Signing{Key: "bot@example.com", GPG: true}}), origin, Base{})
	p := smallPublication(t, repo, "mm/x")
	must(t, repo.Publish(t.Context(), p))
	runGit(t, origin, "verify-commit", "mm/x", p.JobRef)

	for _, missing := range []Signing{{Key: "nobody@example.com", GPG: true}, {Key: filepath.Join(home, "gone")}} {
		err := openIn(t, newCache(t, Options{Signing: missing}), origin, Base{}).CheckHead(t.Context(), "mm/y")
		if err == nil || !strings.Contains(err.Error(), "cannot sign with "+missing.Key) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAStandingBranchIsFreeOnceItsPullRequestIsSquashed(t *testing.T) {
	t.Parallel()
	origin := bareOf(t, sample(t))
	repo := open(t, origin)
	p := smallPublication(t, repo, "mm/x")
	must(t, repo.Publish(t.Context(), p))
	runGit(t, origin, "update-ref", "refs/pull/7/head", p.Commit)
	merged := func(pull int) bool {
		_, merged, err := repo.CheckStanding(t.Context(), "mm/x", pull)
		must(t, err)
		return merged
	}
	runGit(t, origin, "update-ref", "refs/merge-requests/8/head", p.Commit)
	runGit(t, origin, "update-ref", "refs/heads/9/head", p.Commit)
	equal(t, []bool{merged(0), merged(7), merged(8), merged(9)}, []bool{false, true, true, false})
	runGit(t, origin, "update-ref", "refs/heads/mm/x", runGit(t, origin, "commit-tree", "-p", p.Commit, "-m", "After the merge", "main^{tree}"))
	equal(t, merged(7), false)
}
