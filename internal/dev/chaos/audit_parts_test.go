//go:build linux

package chaos

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing/object"
)

// pushOfParts looks at a push of a divided task. Its branch must have one commit for each
// part that can pass, and no other. Only the last tree is promised to pass the check.
func (in inspection) pushOfParts(t task, branch string, u update, tip *object.Commit) error {
	in.landed[t.job] = append(in.landed[t.job], landing{branch, u.new})
	commits, hashes, err := in.commitsOfParts(t, tip)
	if err != nil {
		return err
	}
	byRetry := u.old != noCommit
	if byRetry && !slices.Contains(hashes, u.old) {
		in.report(overwritten, t.job, "%s went from %.12s to %.12s, which does not descend from it", branch, u.old, u.new)
	}
	for _, part := range t.parts {
		switch wanted, n := part.kind != red && (byRetry || !part.late), commits[part.name]; {
		case n > 0 && !wanted:
			in.report(unwanted, t.job, "%.12s has the part %s, which did not pass", u.new, part.name)
		case n == 0 && wanted:
			in.report(lost, t.job, "%.12s lacks the part %s", u.new, part.name)
		case n > 1:
			in.report(duplicateCommit, t.job, "%.12s has %d commits for the part %s", u.new, n, part.name)
		}
	}
	in.parts += len(commits)
	return in.runCheck(t, tip)
}

// commitsOfParts goes from a tip back to main, and looks at each commit as the work of the part whose file it writes.
// It returns how many commits each part has, and all their hashes.
func (in inspection) commitsOfParts(t task, tip *object.Commit) (commits map[string]int, hashes []string, _ error) {
	base, err := in.tip("refs/heads/main")
	commits = map[string]int{}
	for commit := tip; err == nil && commit.Hash != base.Hash; {
		parent, orphan := commit.Parent(0)
		if orphan != nil {
			return nil, nil, orphan
		}
		var files object.FileStats
		files, err = commit.Stats()
		i := slices.IndexFunc(t.parts, func(part task) bool {
			return slices.ContainsFunc(files, func(f object.FileStat) bool { return f.Name == part.file() })
		})
		if i < 0 {
			in.report(unwanted, t.job, "%.12s is of none of the parts", commit.Hash)
		} else {
			part := t.parts[i]
			part.job = t.job
			commits[part.name]++
			err = errors.Join(err, in.commitOfPart(part, parent, commit))
		}
		commit, hashes = parent, append(hashes, commit.Hash.String())
	}
	return commits, hashes, err
}

func (in inspection) commitOfPart(part task, parent, commit *object.Commit) error {
	in.work(part, commit)
	before, after := contents(parent, part.list()), contents(commit, part.list())
	if part.kind == lister && after != before+part.name+"\n" {
		in.report(overwritten, part.job, "%.12s makes the list %q of %q", commit.Hash, after, before)
	}
	return in.change(part, parent, commit)
}

// beforeRetry returns a task's pushes without that of its retry, if it has had one.
func (in inspection) beforeRetry(t task, landed []landing) []landing {
	if !slices.ContainsFunc(t.parts, func(part task) bool { return part.late }) {
		return landed
	}
	if n := len(landed); n >= 2 && landed[n-1].branch == landed[0].branch && landed[n-1] != landed[0] {
		return landed[:n-1]
	}
	in.report(lost, t.job, "the retry of %s added nothing to its branch: %v", t, landed)
	return landed
}
