package gitops

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
)

// plan decides what to stage, and notes what it leaves out.
func (c *Checkout) plan(ctx context.Context, runner Runner, root *os.Root, found survey) (staging, error) {
	if found.forcedKnown {
		c.state.forced = found.forced
	}
	plan := planStaging(slices.DeleteFunc(found.changed, c.untouched), c.tracks, c.state.forced...)
	left, err := c.vetRepositories(ctx, runner, &plan)
	if err != nil {
		return plan, err
	}
	newAttributes := slices.ContainsFunc(slices.Concat(plan.add, plan.remove), func(name string) bool { return path.Base(name) == ".gitattributes" })
	if err := c.revisit(&plan, newAttributes); err != nil {
		return plan, err
	}
	c.state.attributes = c.state.attributes || newAttributes
	if c.state.attributes && found.forcedKnown {
		c.renormalize(ctx, runner, &plan)
	}
	c.reconcileIgnored(ctx, runner, root, found, &plan)

	for _, dir := range plan.bulk {
		left = append(left, LeftOut{Path: dir, Why: "a new folder of dependencies or caches"})
	}
	for _, name := range found.dirtySubmodules {
		left = append(left, LeftOut{Path: name, Why: "files were changed inside the submodule, which is another repository", Submodule: true})
	}
	slices.SortStableFunc(left, func(a, b LeftOut) int { return strings.Compare(a.Path, b.Path) })
	c.state.leftOut = left
	return plan, nil
}

// tracks reports whether the checkout began with a folder, or with one that an earlier snapshot saw moved there.
func (c *Checkout) tracks(dir string) bool {
	if c.repo.objects.has(c.origin, dir) {
		return true
	}
	staged, _ := c.repo.objects.diff(c.origin, c.state.last.Tree) // revisit reports a failure
	return slices.ContainsFunc(staged, func(d delta) bool { return !d.to.exists() && movedTo(dir, d.path) })
}

// revisit goes over what earlier snapshots staged, so that the tree does not
// depend on when they were taken: a folder may since have turned out to be
// bulk, and attributes may have come after the files that they apply to.
func (c *Checkout) revisit(plan *staging, newAttributes bool) error {
	if !newAttributes && len(plan.bulk) == 0 {
		return nil
	}
	staged, err := c.repo.objects.diff(c.origin, c.state.last.Tree)
	removed := setOf(plan.remove)
	for _, d := range staged {
		switch {
		case !d.to.isBlob() || removed[d.path]:
		case within(d.path, plan.bulk):
			plan.remove = append(plan.remove, d.path)
		case newAttributes:
			plan.restage(d.path)
		}
	}
	return err
}

// renormalize follows a "git add --renormalize" of the agent's, which changes
// what is staged for a file without touching the file.
func (c *Checkout) renormalize(ctx context.Context, runner Runner, plan *staging) {
	g := c.withAgentObjects(runner).withEnv(agentIndex)
	// If the agent's index cannot be read, there is nothing to follow.
	names, _ := g.records(ctx, "diff-index", "--cached", "-z", "--name-only", "--diff-filter=M", "--ignore-submodules", c.origin, "--")
	removed := setOf(plan.remove)
	for _, name := range names {
		if was, _ := c.repo.objects.lookup(c.origin, name); !removed[name] && c.hasBytes(name, was.hash.String()) {
			plan.restage(name)
		}
	}
}

const agentIndex = "GIT_INDEX_FILE=.git/index"

// reconcileIgnored makes our index track the same ignored files as the agent's:
// those that it added by force, and not those that it untracked, or ignored only
// after a snapshot had taken them.
func (c *Checkout) reconcileIgnored(ctx context.Context, runner Runner, root *os.Root, found survey, plan *staging) {
	ours, theirs := setOf(found.ignored), setOf(c.state.forced)
	drop := slices.DeleteFunc(found.ignored, func(name string) bool { return theirs[name] })
	// A .git that was made anew says nothing about the files that were checked out.
	if len(drop) > 0 && (!found.forcedKnown || !c.onBase(ctx, runner, found.head)) {
		drop = slices.DeleteFunc(drop, func(name string) bool { return c.repo.objects.has(c.origin, name) })
	}
	dropped := setOf(drop)
	plan.add = slices.DeleteFunc(plan.add, func(name string) bool { return dropped[name] })
	plan.remove = append(plan.remove, drop...)
	for _, name := range c.state.forced {
		if ours[name] || within(name, plan.bulk) {
			continue
		}
		if info, err := root.Lstat(name); err == nil && !info.IsDir() {
			plan.add = append(plan.add, name)
		}
	}
}

func (c *Checkout) onBase(ctx context.Context, runner Runner, head string) bool {
	base := c.repo.base.Commit
	return base == "" || head == base || head != "" && c.withAgentObjects(runner).run(ctx, "merge-base", "--is-ancestor", base, head) == nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
