//go:build linux

package chaos

import (
	"fmt"
	"regexp"
	"slices"

	"example.com/mm/internal/testing/testkit"
)

// kind is what a task does, and so what must become of it.
type kind string

const (
	plain  kind = "plain"  // a pull request
	repair kind = "repair" // a pull request, once the model has been told that the check fails
	red    kind = "red"    // nothing: the check fails to the end
	push   kind = "push"   // a commit on the shared branch, which moves meanwhile
	// The next two are to be pushed as well, but a person gets in their way.
	conflict kind = "conflict" // by writing the same file
	clash    kind = "clash"    // by a commit that merges cleanly, and with which the check fails

	retried kind = "retried" // a pull request, from its second try: the first is red
	divided kind = "divided" // a pull request with a commit for each of its parts that can pass
	// The next two are only for parts. Of two such parts, the later has to be done again on the work of the others.
	lister kind = "lister" // both add to one list, and so conflict
	sitter kind = "sitter" // both take the first free seat, which merges cleanly, and with which the check fails
)

func (k kind) pushes() bool { return k == push || k == conflict || k == clash }

// task is one submit, or a part of one. Unless it is divided, its whole work is to write one file, a line at each step.
type task struct {
	name string
	kind kind
	repo int
	// job is the id that mm-submit acknowledged.
	job string
	// cancelled is set if mm-submit acknowledged that too.
	cancelled bool

	parts []task
	// The rest is for a part: the name of its whole, whether it is to be done again, and whether only a retry of the whole adds it.
	whole        string
	redone, late bool
}

// withParts returns the task divided into parts of these kinds.
func (t task) withParts(kinds ...kind) task {
	t.kind = divided
	for i, k := range kinds {
		redone := (k == lister || k == sitter) && slices.Contains(kinds[:i], k)
		t.parts = append(t.parts, task{name: fmt.Sprintf("%s-%03d", t.name, i+1), kind: k, whole: t.name, redone: redone})
	}
	return t
}

// mended returns the task as a retry must leave it, once the model can do the parts that were red.
func (t task) mended() task {
	t.parts = slices.Clone(t.parts)
	for i, part := range t.parts {
		if part.kind == red {
			t.parts[i].kind, t.parts[i].late = plain, true
		}
	}
	return t
}

// has reports whether the task or one of its parts is of a kind.
func (t task) has(k kind) bool {
	return t.kind == k || slices.ContainsFunc(t.parts, func(part task) bool { return part.kind == k })
}

const (
	steps        = 3
	sharedBranch = "shared"
	// checkFailed is how the model knows that a repair is wanted.
	checkFailed = "the work is not fit"
	// triedBefore is how it knows a second try.
	triedBefore = "An earlier try at this was thrown away"
)

func (t task) file() string    { return "work/" + t.name }
func (t task) list() string    { return "work/" + t.whole + "-list" }
func (t task) request() string { return fmt.Sprintf("Do %s, which is %s.", t.name, t.kind) }
func (t task) String() string  { return fmt.Sprintf("%s (%s, job %s)", t.name, t.kind, t.job) }

func (t task) publishes() bool { return t.kind != red && !t.cancelled }
func (t task) opensPull() bool { return t.publishes() && !t.kind.pushes() }

var (
	requestText = regexp.MustCompile(`Do (task\d+), which is (\w+)\.`)
	partText    = regexp.MustCompile(`Do this only for work/(task\d+-\d+)`)
	// stepLine is a line of a task's file. No two replies of the model have the same number.
	stepLine = regexp.MustCompile(`step (\d+) by reply-\d+`)
)

// project is what each repository starts with. One repair is just enough, so a
// fault that uses one up loses the job.
var project = testkit.Files{
	".mm.yaml":    "validate:\n  checks: [sh check.sh]\n  repairs: 1\n",
	"work/README": "Each task has a file here.\n",
	"check.sh": `unfit() { echo "` + checkFailed + `: $1"; exit 1; }
grep -r broken work && unfit "a file says so"
grep -rh ^seat work | sort | uniq -d | grep . && unfit "a seat is taken twice"
for ban in banned/*; do
	[ -e "work/${ban#banned/}" ] && unfit "$ban"
done
exit 0
`,
}
