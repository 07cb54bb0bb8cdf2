package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// History makes cases from a repository's own bug fixes, by taking each fix back and keeping its tests.
type History struct {
	// Remote is read through its mirror in Mirrors, and never changed.
	Remote  gitops.Remote
	Mirrors *gitops.Cache
	// Sandbox runs the tests. Its mode must not be none.
	Sandbox *sandbox.Host
	// Limit is the most cases to make.
	Limit int
	// Only, if set, names the cases to make, however many and however old.
	Only []string
	// Progress gets lines for the user, which are safe on a terminal.
	Progress func(string)
	// Found, if set, gets each case as soon as it is made. Its error ends the search.
	Found func(Case) error
}

// Cases returns the cases, newest first. To find none is an error that says why.
func (h History) Cases(ctx context.Context) ([]Case, error) {
	if h.Sandbox.Mode() == sandbox.ModeNone {
		return nil, ErrNoSandbox
	}
	scratch, err := newScratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	repo, err := h.Mirrors.Open(ctx, h.Remote, gitops.Base{}, scratch)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	tip, err := repo.FS(repo.Base().Tree)
	if err != nil {
		return nil, err
	}
	p := project{repo: repo}
	p.name, p.module = describe(tip, h.Remote.Key())
	commits, err := p.log(ctx, filepath.Join(scratch, "log"))
	if err != nil {
		return nil, err
	}
	if len(h.Only) > 0 {
		if commits, err = p.named(commits, h.Only); err != nil {
			return nil, err
		}
		h.Limit = len(commits)
	}
	return h.search(ctx, p, commits, scratch)
}

func (h History) search(ctx context.Context, p project, commits []logEntry, scratch string) ([]Case, error) {
	var cases []Case
	count := tally{dropped: map[dropped]int{}}
	for _, commit := range commits {
		if len(cases) == h.Limit {
			break
		}
		count.commits++
		c, err := p.takeBack(ctx, commit)
		tried := err == nil
		if tried {
			err = c.confirm(ctx, h.Sandbox, scratch)
		}
		err = cmp.Or(ctx.Err(), err)
		// A case that was asked for by name is never left out.
		if why, ok := errors.AsType[dropped](err); ok && len(h.Only) == 0 {
			if count.dropped[why]++; tried {
				h.Progress(fmt.Sprintf("%s: dropped: %v", c.Name, why))
			}
			continue
		}
		if err == nil && h.Found != nil {
			err = h.Found(c.Case)
		}
		if err != nil {
			return nil, fmt.Errorf("making the case %s: %w", p.caseName(commit), err)
		}
		cases = append(cases, c.Case)
		h.Progress(fmt.Sprintf("%s: kept, %d of at most %d", c.Name, len(cases), h.Limit))
	}
	if len(cases) == 0 {
		return nil, fmt.Errorf("%s has no bug fix that makes a case: %s", safetext.Line(h.Remote.Key(), 200), count)
	}
	h.Progress(fmt.Sprintf("Made %s: %s", phrase.Count(len(cases), "case"), count))
	return cases, nil
}

// named returns the commits that would give the cases of these names.
func (p project) named(commits []logEntry, names []string) (chosen []logEntry, err error) {
	for _, name := range names {
		i := slices.IndexFunc(commits, func(c logEntry) bool { return strings.EqualFold(p.caseName(c), strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q; a name is %s- and the first 7 digits of a commit that is no merge", name, p.name)
		}
		if !slices.Contains(chosen, commits[i]) {
			chosen = append(chosen, commits[i])
		}
	}
	return chosen, nil
}

// tally counts the commits that a search has looked at.
type tally struct {
	commits int
	dropped map[dropped]int
}

// String gives the commonest reason first.
func (t tally) String() string {
	text := fmt.Sprintf("looked at %s, merges aside", phrase.Count(t.commits, "commit"))
	reasons := slices.SortedFunc(maps.Keys(t.dropped), func(a, b dropped) int {
		return cmp.Or(t.dropped[b]-t.dropped[a], cmp.Compare(a, b))
	})
	for _, why := range reasons {
		text += fmt.Sprintf("\n  %4d dropped: %v", t.dropped[why], why)
	}
	return text
}
