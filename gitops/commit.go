package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"example.com/mm/internal/text/lazy"
)

// Plan is all that decides a job's commits: the same Plan gives the same hashes, unless they are signed.
type Plan struct {
	// Tree is the tip's tree.
	Tree string
	// Head is the agent's HEAD, from a Snapshot. Empty means one commit for everything.
	Head string
	// Omit lists files and folders that the agent's commits must leave as the base has them.
	Omit []string
	// Message is for the commit of all that the agent did not commit.
	Message string
	// Title, if set, replaces the subject of the agent's commit that completes the tree.
	Title string
	// Clean, if set, rewrites each of the agent's messages.
	Clean func(string) string
	// SignOff gives each commit the Identity's Signed-off-by.
	SignOff bool
	// Work, if set, is one word that names what was asked. ReadBranch takes a commit for ours by it.
	Work     string
	JobID    string
	Identity Identity
	Time     time.Time
}

// Commit writes the plan's commits on top of the base, and returns the tip. The
// agent's commits are kept, but for those that change nothing; history that does
// not descend from the base is squashed. It fails with errNoChange if the tree
// is the base's.
func (r *Repo) Commit(ctx context.Context, plan Plan) (string, error) {
	if _, err := r.FS(plan.Tree); err != nil {
		return "", err
	}
	switch {
	case plan.Tree == r.base.Tree:
		return "", errNoChange
	case !jobID().MatchString(plan.JobID):
		return "", fmt.Errorf("%q is not a job's id", plan.JobID)
	}
	own, err := r.ownCommits(plan.Head, maxCommits)
	if err != nil {
		return "", err
	}
	tip, tipTree := r.base.Commit, r.base.Tree
	add := func(tree, message string) (err error) {
		if tree != tipTree {
			tip, err = r.putCommit(tree, plan.finished(message), plan.Identity, plan.Time, tip)
			tipTree = tree
		}
		return cmp.Or(err, ctx.Err())
	}
	for _, commit := range own {
		tree, err := r.publishable(commit.TreeHash.String(), plan)
		if err != nil {
			return "", err
		}
		message := commit.Message
		if plan.Clean != nil {
			message = plan.Clean(message)
		}
		if plan.Title != "" && tree == plan.Tree {
			_, body, _ := strings.Cut(message, "\n\n")
			message = plan.Title + "\n\n" + body
		}
		if err := add(tree, message); err != nil {
			return "", err
		}
	}
	if err := add(plan.Tree, plan.Message); err != nil {
		return "", err
	}
	return tip, nil
}

// CommitEach writes one commit for each plan that changes the tree, the first on top of
// the base, and returns the tip. It passes over their Head, Omit, Title and Clean.
func (r *Repo) CommitEach(ctx context.Context, plans []Plan) (tip string, err error) {
	tip, tree := r.base.Commit, r.base.Tree
	for _, plan := range plans {
		if plan.Tree == tree {
			continue
		} else if !jobID().MatchString(plan.JobID) {
			return "", fmt.Errorf("%q is not a job's id", plan.JobID)
		}
		tree = plan.Tree
		if tip, err = r.putCommit(tree, plan.finished(""), plan.Identity, plan.Time, tip); err != nil {
			return "", err
		}
	}
	return tip, ctx.Err()
}

// finished returns a message, or else the plan's own, with its trailers.
func (plan Plan) finished(message string) string {
	message = cmp.Or(tidyMessage(message), tidyMessage(plan.Message), "Apply the requested change")
	if plan.SignOff {
		who := plan.Identity.clean()
		message = withTrailer(message, fmt.Sprintf("Signed-off-by: %s <%s>", who.Name, who.Email))
	}
	if plan.Work != "" {
		message = withTrailer(message, "Mm-Work: "+plan.Work)
	}
	return withTrailer(message, "Mm-Job: "+plan.JobID) + "\n"
}

// maxCommits is the most commits of the agent's that are kept apart.
const maxCommits = 1000

// ownCommits returns the commits from the base to head, oldest first, or none if
// head does not descend from it. A merge counts as one commit on its first parent.
func (r *Repo) ownCommits(head string, most int) ([]*object.Commit, error) {
	var commits []*object.Commit
	for head != r.base.Commit {
		if head == "" || len(commits) == most || strings.Contains(r.shallow, head) {
			return nil, nil
		}
		commit, err := r.objects.commit(head)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
		head = firstParent(commit)
	}
	slices.Reverse(commits)
	return commits, nil
}

func firstParent(commit *object.Commit) string {
	if len(commit.ParentHashes) == 0 {
		return ""
	}
	return commit.ParentHashes[0].String()
}

// publishable takes out of a tree that the agent committed what the plan omits,
// and what snapshots leave out: bulk folders, and commits of other repositories.
func (r *Repo) publishable(tree string, plan Plan) (string, error) {
	deltas, err := r.objects.diff(r.base.Tree, tree)
	if err != nil {
		return "", err
	}
	omit := slices.Concat(plan.Omit, bulkFolders(pathsOf(deltas), func(dir string) bool {
		return r.objects.has(r.base.Tree, dir) || r.objects.has(plan.Tree, dir)
	}))
	for _, d := range deltas {
		if !d.to.isSubmodule() {
			continue
		}
		if final, err := r.objects.lookup(plan.Tree, d.path); err != nil {
			return "", err
		} else if final != d.to {
			omit = append(omit, d.path)
		}
	}
	return r.Graft(tree, r.base.Tree, omit)
}

// Touched lists the files that the commits from the base to head change. It is
// empty if there are none that Commit would keep.
func (r *Repo) Touched(head string) ([]string, error) {
	commits, err := r.ownCommits(head, maxCommits)
	if err != nil {
		return nil, err
	}
	var paths []string
	before := r.base.Tree
	for _, commit := range commits {
		deltas, err := r.objects.diff(before, commit.TreeHash.String())
		if err != nil {
			return nil, err
		}
		paths, before = append(paths, pathsOf(deltas)...), commit.TreeHash.String()
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Stage writes a commit of a tree on the base, for a checkout to start from. It is the same on every worker, and is never published.
func (r *Repo) Stage(tree string) (string, error) {
	who := object.Signature{Name: ownIdentity.Name, Email: ownIdentity.Email, When: time.Unix(1, 0).UTC()}
	commit := object.Commit{Author: who, Committer: who, Message: "The work so far\n", TreeHash: plumbing.NewHash(tree)}
	if r.base.Commit != "" {
		commit.ParentHashes = []plumbing.Hash{plumbing.NewHash(r.base.Commit)}
	}
	return r.storeCommit(commit)
}

// CommitFiles writes a commit with no parent that holds just these files.
func (r *Repo) CommitFiles(files map[string][]byte, message string, who Identity, at time.Time) (string, error) {
	root, err := r.objects.putTree(nil)
	if err != nil {
		return "", err
	}
	tree, err := r.With(root.hash.String(), files)
	if err != nil {
		return "", err
	}
	return r.putCommit(tree, plainText(message)+"\n", who, at)
}

func (r *Repo) putCommit(tree, message string, who Identity, at time.Time, parents ...string) (string, error) {
	if at.Unix() <= 0 {
		return "", errors.New("a commit needs a time")
	}
	who = who.clean()
	// In UTC, so that workers in different time zones agree on the hash.
	signature := object.Signature{Name: who.Name, Email: who.Email, When: at.UTC()}
	commit := object.Commit{Author: signature, Committer: signature, Message: message, TreeHash: plumbing.NewHash(tree)}
	for _, parent := range parents {
		if parent != "" {
			commit.ParentHashes = append(commit.ParentHashes, plumbing.NewHash(parent))
		}
	}
	if signing := r.cache.opts.Signing; signing.Key != "" {
		unsigned := &plumbing.MemoryObject{}
		if err := commit.Encode(unsigned); err != nil {
			return "", err
		}
		payload, err := unsigned.Reader()
		if err != nil {
			return "", err
		}
		if commit.PGPSignature, err = signing.sign(payload); err != nil {
			return "", err
		}
	}
	return r.storeCommit(commit)
}

func (r *Repo) storeCommit(commit object.Commit) (string, error) {
	obj := &plumbing.MemoryObject{}
	if err := commit.Encode(obj); err != nil {
		return "", err
	}
	hash, err := r.objects.store(obj)
	return hash.String(), err
}

var (
	jobID = lazy.Regexp(`^[!-~]+$`)
	// Git reads no trailer that follows a scissors line.
	forgedLine  = lazy.Regexp(`(?im)^[^\S\n]*(mm-(?:job|work)[^\S\n]*:|# -+ >8 -+).*\n?`)
	trailerEnd  = lazy.Regexp(`\n\n([A-Za-z0-9-]+: .*\n)+$`)
	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")
)

func plainText(text string) string {
	return strings.TrimSpace(lineEndings.Replace(strings.ToValidUTF8(text, "\uFFFD")))
}

// tidyMessage returns the message without any trailer of ours.
func tidyMessage(message string) string {
	for {
		tidy := forgedLine().ReplaceAllString(plainText(message), "")
		if tidy == message {
			return message
		}
		message = tidy
	}
}

// withTrailer adds a trailer, to the message's own trailers if it ends in some and they lack it.
func withTrailer(message, trailer string) string {
	switch own := trailerEnd().FindString(message + "\n"); {
	case own == "":
		return message + "\n\n" + trailer
	case strings.Contains(own, "\n"+trailer+"\n"):
		return message
	}
	return message + "\n" + trailer
}

// clean returns the identity as a commit can hold it.
func (who Identity) clean() Identity {
	clean := func(s string) string {
		return strings.TrimSpace(strings.NewReplacer("<", "", ">", "", "\n", " ").Replace(plainText(s)))
	}
	return Identity{cmp.Or(clean(who.Name), ownIdentity.Name), cmp.Or(clean(who.Email), ownIdentity.Email)}
}
