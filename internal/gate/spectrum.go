package gate

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/sandbox"
)

// The bounds on what coverage may cost.
const (
	coveredPackages, coveredFailing, coveredSiblings, coveredRows, coveredPassing = 2, 8, 40, 250, 200
	coverTimeout                                                                  = 45 * time.Second
)

// Test names a top-level test by its package's folder.
type Test struct{ Dir, Name string }

// Spectrum says which code some failing and some passing tests ran.
type Spectrum struct {
	// Failing counts the failing tests that left their coverage. One that crashes or hangs leaves none.
	Failing int
	Blocks  map[ecosystem.Block]Hits
	// Rows are those of each table that fail when run alone.
	Rows map[Test][]int
}

// Hits counts the tests that ran a block.
type Hits struct{ Failing, Passing int }

// Cover runs the failing tests of a survey, and the passing ones beside them, each alone and with coverage.
// The tree may have tests that heed ecosystem.RowVar; those are run row by row too, and rows says how many each has.
func (l *Lab) Cover(ctx context.Context, tree string, s Survey, rows map[Test]int) (Spectrum, error) {
	spectrum := Spectrum{Blocks: map[ecosystem.Block]Hits{}, Rows: map[Test][]int{}}
	var dirs []string
	failing := map[string][]string{}
	for _, f := range s.Failures {
		if f.Test != "" && !f.Hung && len(failing[f.Dir]) < coveredFailing {
			failing[f.Dir] = append(failing[f.Dir], f.Test)
			if !slices.Contains(dirs, f.Dir) {
				dirs = append(dirs, f.Dir)
			}
		}
	}
	for _, dir := range dirs[:min(len(dirs), coveredPackages)] {
		if err := l.load(ctx, tree); err != nil {
			return spectrum, err
		}
		var runs []ecosystem.CoverRun
		for _, name := range failing[dir] {
			runs = append(runs, ecosystem.CoverRun{Test: name, Row: -1})
		}
		for _, name := range failing[dir] {
			for row := range min(rows[Test{dir, name}], coveredRows) {
				runs = append(runs, ecosystem.CoverRun{Test: name, Row: row})
			}
		}
		for _, name := range s.passingBeside(dir, failing[dir]) {
			runs = append(runs, ecosystem.CoverRun{Test: name, Row: -1})
		}
		runs, err := l.cover(ctx, dir, runs)
		if err != nil {
			return spectrum, err
		}
		spectrum.addAll(dir, failing[dir], runs)
	}
	return spectrum, nil
}

// cover makes the runs that there is time for, and returns those.
func (l *Lab) cover(ctx context.Context, dir string, runs []ecosystem.CoverRun) ([]ecosystem.CoverRun, error) {
	for _, p := range ecosystem.Those[ecosystem.Covering](l.bench.tree.projects) {
		if args := p.CoverCommand(dir, runs); args != nil {
			var out strings.Builder
			_, err := l.bench.box.Run(ctx, sandbox.Command{Args: args, Dir: dir, Stdout: &out, Timeout: coverTimeout, MaxOutput: 64 << 20})
			return p.ReadCover(out.String(), runs), err
		}
	}
	return nil, nil
}

// addAll takes a table's rows in place of its test, if they tell failing from passing.
// A whole test counts as failing if it did in the survey.
func (s *Spectrum) addAll(dir string, failing []string, runs []ecosystem.CoverRun) {
	passes := map[string]bool{}
	for _, r := range runs {
		if id := (Test{dir, r.Test}); r.Row >= 0 && r.Failed {
			s.Rows[id] = append(s.Rows[id], r.Row)
		} else if r.Row >= 0 {
			passes[r.Test] = true
		}
	}
	for _, r := range runs {
		if byRow := passes[r.Test] && len(s.Rows[Test{dir, r.Test}]) > 0; byRow == (r.Row >= 0) {
			s.add(r.Blocks, byRow && r.Failed || !byRow && slices.Contains(failing, r.Test))
		}
	}
}

func (s *Spectrum) add(blocks []ecosystem.Block, failed bool) {
	if failed && len(blocks) > 0 {
		s.Failing++
	}
	for _, block := range blocks {
		hits := s.Blocks[block]
		if failed {
			hits.Failing++
		} else {
			hits.Passing++
		}
		s.Blocks[block] = hits
	}
}

// passingBeside returns the passing tests to compare failing ones with. Other cases of the same test say most, and come first.
func (s Survey) passingBeside(dir string, failing []string) []string {
	var siblings, others []string
	for _, id := range s.results.sorted() {
		parent := testID{dir, path.Dir(id.Name)}
		switch {
		case id.Dir != dir || s.results[id] != testrun.Pass:
		case id == id.top():
			others = append(others, id.Name)
		case slices.ContainsFunc(failing, func(name string) bool { return strings.HasPrefix(name, parent.Name+"/") }):
			siblings = append(siblings, id.Name)
		}
	}
	return slices.Concat(siblings[:min(len(siblings), coveredSiblings)], others[:min(len(others), coveredPassing)])
}
