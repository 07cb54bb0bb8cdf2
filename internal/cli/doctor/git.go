package doctor

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mm/gitops"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// oldestGit is the first that signs with an ssh key. It also has GIT_CONFIG_GLOBAL, which keeps the user's config out of jobs.
var oldestGit = []int{2, 34}

var version = lazy.Regexp(`(\d+)\.(\d+)(\.\d+)?`)

func (d *doctor) git(ctx context.Context, report func(...Finding)) {
	found := d.within(ctx, quick, "git", gitVersion)
	if report(found...); anyBroken(found) {
		report(skipped("git-lfs", "git"), skipped("git identity", "git"))
		return
	}
	report(d.within(ctx, quick, "git-lfs", gitLFS)...)
	report(d.within(ctx, quick, "git identity", d.identity)...)
}

func askGit(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w %s", strings.Join(args, " "), err, out)
	}
	return string(out), nil
}

func gitVersion(ctx context.Context) []Finding {
	fix := fmt.Sprintf("Install git %d.%d or later, and put it first on the worker's PATH.", oldestGit[0], oldestGit[1])
	said, err := askGit(ctx, "--version")
	if err != nil {
		return one(broken("git", err.Error(), fix))
	}
	match := version().FindStringSubmatch(said)
	if match == nil {
		return one(broken("git", "git --version names no version: "+said, fix))
	}
	major, _ := strconv.Atoi(match[1]) // too many digits give the largest number
	minor, _ := strconv.Atoi(match[2])
	if slices.Compare([]int{major, minor}, oldestGit) < 0 {
		return one(broken("git", match[0]+" is too old", fix))
	}
	return one(fine("git", "%s", match[0]))
}

func gitLFS(ctx context.Context) []Finding {
	said, err := askGit(ctx, "lfs", "version")
	if err != nil {
		return one(note("git-lfs", "it does not run, so jobs fail on repositories that use Git LFS", "If yours do, install the package git-lfs."))
	}
	return one(fine("git-lfs", "%s", version().FindString(said)))
}

func (d *doctor) identity(ctx context.Context) []Finding {
	who, from := (gitops.Identity{Name: d.settings.Git.Name, Email: d.settings.Git.Email}), "the settings"
	if who.Name == "" {
		who, from = gitops.UserIdentity(ctx, ""), "git's config"
	}
	commits := "commits are by " + safetext.Line(who.Name, 100) + " <" + who.Email + ">"
	if strings.HasSuffix(who.Email, "@localhost") {
		return one(note("git identity", commits+", an address that no forge will link to an account", "Add to the worker's settings: git: {name: Your Bot, email: bot@example.com}"))
	}
	return one(fine("git identity", "%s, from %s", commits, from))
}
