package gitops

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed outbox.sh
var outboxScript string

// Outbox lets commands in a sandbox stage and commit in a user's own checkout, whose repository they need not be able to write.
// Their git works on a copy of the refs and the index, with none of the user's hooks. Only objects, one branch's commit
// and entries of the index come back. An Outbox is for one request of the user's.
type Outbox struct {
	root   string
	runner Runner
	env    []string
	name   string
	// undone has the index entries from before and after each commit that was taken off the branch.
	undone map[indexEntry]bool
}

// conversions are the settings that decide what git stores for a file.
const conversions = `^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode)$`

// NewOutbox returns one for the checkout at root, which the runner's commands see at seenAs. They need bash, and a TMPDIR that lasts.
func NewOutbox(ctx context.Context, root string, runner Runner, seenAs string) *Outbox {
	g := git{dir: root, user: true}
	config := "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\n"
	settings, _ := g.line(ctx, "config", "--get-regexp", conversions) // it fails if none is set
	for _, found := range regexp.MustCompile(`(?m)^core\.(\w+) (\w+)$`).FindAllStringSubmatch(settings, -1) {
		config += found[1] + " = " + found[2] + "\n"
	}
	// Not the checkout's own setting: a stranger's could name any file of the user's.
	var path string
	scopes, _ := g.records(ctx, "config", "-z", "--show-scope", "--path", "--get-all", "core.excludesFile")
	for found := range slices.Chunk(scopes, 2) {
		if found[0] == "system" || found[0] == "global" {
			path = found[len(found)-1]
		}
	}
	standard := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config")), "git", "ignore")
	excludes, _ := os.ReadFile(cmp.Or(path, standard)) // git too goes on without it
	return &Outbox{root: root, runner: runner, name: rand.Text(), undone: map[indexEntry]bool{}, env: []string{
		"MM_GIT=" + outboxScript, "MM_CHECKOUT=" + seenAs, "MM_GIT_CONFIG=" + config, "MM_GIT_EXCLUDES=" + string(excludes),
	}}
}

// Wrap returns a bash script whose git uses the outbox, and the variables that it needs.
func (o *Outbox) Wrap(script string) (wrapped string, env []string) {
	return `git() { MM_COMMAND=$$ bash -c "$MM_GIT" git "$@"; }; ` + script, append(slices.Clip(o.env), "MM_OUTBOX=mm-outbox-"+o.name)
}

// Deliver puts the new commits on the user's branch. After an error the outbox is empty, and starts again from the checkout.
func (o *Outbox) Deliver(ctx context.Context) error { return o.deliver(ctx, "commits") }

// Close delivers, and also stages what was staged and not committed. It unstages nothing of the user's.
func (o *Outbox) Close(ctx context.Context) error { return o.deliver(ctx, "all") }

func (o *Outbox) deliver(ctx context.Context, what string) (err error) {
	// Stopped half way, it would lose the commit, or leave the user's index changed or locked.
	ctx = context.WithoutCancel(ctx)
	defer func() {
		if err != nil {
			o.name = rand.Text()
		}
	}()
	script, env := o.Wrap("git --collect " + what)
	var stdout, stderr bytes.Buffer
	ok, err := timed{o.runner, runnerTimeout}.Exec(ctx, "", []string{"bash", "-c", script}, env, nil, &stdout, &stderr)
	if !ok {
		return cmp.Or(err, errors.New(gist(stderr.String())))
	} else if stdout.Len() == 0 {
		return nil
	}
	line, pack, _ := bytes.Cut(stdout.Bytes(), []byte("\n"))
	p, err := parseParcel(string(line))
	if err != nil {
		return err
	}
	return o.receive(ctx, p, pack)
}

// parcel moves a ref from one commit to another, and has the tree that is staged on the latter. Each hash may be "".
type parcel struct{ ref, from, to, staged string }

func parseParcel(line string) (parcel, error) {
	fields := strings.Fields(line)
	if len(fields) != 4 || slices.ContainsFunc(fields[1:], func(f string) bool { return f != "-" && !isHash(f) }) {
		return parcel{}, errors.New("the sandbox's git gave no commit")
	}
	return parcel{fields[0], strings.Trim(fields[1], "-"), strings.Trim(fields[2], "-"), strings.Trim(fields[3], "-")}, nil
}

// receive runs only plumbing that leaves the work tree alone, since a filter or a nested repository there could run the agent's code.
func (o *Outbox) receive(ctx context.Context, p parcel, pack []byte) error {
	g := git{dir: o.root, user: true}
	ref, _ := g.line(ctx, "symbolic-ref", "--quiet", "HEAD") // these two fail when there is no such thing
	head, _ := g.line(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
	if cmp.Or(ref, "HEAD") != p.ref || head != p.from {
		return errors.New("the checkout has moved to another commit or branch meanwhile")
	}
	if _, err := scanPack(pack, defaultMaxBytes, false); err != nil {
		return err
	} else if err := g.withInput(pack).run(ctx, "unpack-objects", "-q", "--strict"); err != nil {
		return err
	}
	if err := o.admitUndoing(ctx, g, p); err != nil {
		return err
	} else if err := o.updateIndex(ctx, g, p); err != nil {
		return err
	}
	if p.to == p.from {
		return nil
	}
	return g.run(ctx, "update-ref", "-m", "commit (mm-worker agent)", "HEAD", p.to, p.from)
}

// admitUndoing lets a parcel take one commit off the branch, and notes what that had changed.
func (o *Outbox) admitUndoing(ctx context.Context, g git, p parcel) error {
	if p.from == "" {
		return nil
	}
	lost, err := g.line(ctx, "rev-list", "--count", p.to+".."+p.from)
	if err != nil || p.to == "" || lost != "0" && lost != "1" {
		return cmp.Or(err, errors.New("it would take more than the last commit off the branch"))
	} else if lost == "0" {
		return nil
	}
	parent, _ := g.line(ctx, "rev-parse", "--quiet", "--verify", p.from+"^") // a first commit has none
	parent = cmp.Or(parent, EmptyTree)
	entries, err := indexChanges(ctx, g, parent, p.from, parent)
	for _, entry := range entries {
		o.undone[entry] = true
	}
	return err
}

// updateIndex follows the parcel, except that no version from an undone commit replaces one that the user has staged.
func (o *Outbox) updateIndex(ctx context.Context, g git, p parcel) error {
	from, to := cmp.Or(p.from, EmptyTree), cmp.Or(p.to, EmptyTree)
	entries, err := indexChanges(ctx, g, from, to, cmp.Or(p.staged, to))
	if err != nil {
		return err
	}
	staged, err := g.records(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", from)
	if err != nil {
		return err
	}
	var lines, paths []string
	for _, entry := range entries {
		if !o.undone[entry] || !slices.Contains(staged, entry.path) {
			lines, paths = append(lines, entry.mode+" "+entry.hash+"\t"+entry.path), append(paths, entry.path)
		}
	}
	if len(paths) == 0 {
		return nil
	} else if err := refuseFiltered(ctx, g, paths); err != nil {
		return err
	}
	return g.withPaths(lines).run(ctx, "update-index", "-z", "--index-info")
}

// indexEntry is one version of a file. A mode of zeros stands for none.
type indexEntry struct{ mode, hash, path string }

// indexChanges returns what takes an index through these trees.
func indexChanges(ctx context.Context, g git, trees ...string) (entries []indexEntry, err error) {
	for i := 1; i < len(trees); i++ {
		records, err := g.records(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", trees[i-1], trees[i])
		if err != nil {
			return nil, err
		}
		for change := range slices.Chunk(records, 2) {
			fields := strings.Fields(change[0]) // :oldmode newmode oldhash newhash status
			entries = append(entries, indexEntry{fields[1], fields[3], change[1]})
		}
	}
	return entries, nil
}

// refuseFiltered keeps a file from being stored as it is where the user's git would, say, encrypt it.
func refuseFiltered(ctx context.Context, g git, paths []string) error {
	records, err := g.withPaths(paths).records(ctx, "check-attr", "-z", "--stdin", "filter")
	for found := range slices.Chunk(records, 3) {
		if filter := found[len(found)-1]; filter != "unspecified" && filter != "unset" {
			return fmt.Errorf("%s goes through git's filter %q, so only the user can stage it", found[0], filter)
		}
	}
	return err
}
