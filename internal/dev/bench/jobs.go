package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/internal/store/joblog"
)

const tidiedToo = "the same, until the worker has cleared up"

func (e *editor) raceTiny(ctx context.Context) (race, error) {
	tiny, err := e.newRepo(ctx, tinyModule())
	if err != nil {
		return race{}, err
	}
	return e.race(ctx, func(int) (repo, string, error) { return tiny, "sum.go", nil })
}

func tinyJob(ctx context.Context, r *rig) ([]figure, error) {
	e, err := r.newWorkingEditor(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := e.raceTiny(ctx)
	if err != nil {
		return nil, err
	}
	return []figure{
		compared("the tiny job on a warm worker", runs.took, runs.script, 1.25),
		compared(tidiedToo, runs.tidied, runs.script, 0),
		{work: "submit to first model request", measured: runs.asked.String(), target: "100 ms", met: runs.asked.median() <= 100*time.Millisecond},
	}, nil
}

func embeddedJob(ctx context.Context, r *rig) ([]figure, error) {
	e, err := r.newEditor()
	if err != nil {
		return nil, err
	}
	runs, err := e.raceTiny(ctx)
	if err != nil {
		return nil, err
	}
	return []figure{compared("the tiny job, embedded", runs.took, runs.script, 1.75)}, nil
}

func unseenRepo(ctx context.Context, r *rig) ([]figure, error) {
	e, err := r.newWorkingEditor(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := e.race(ctx, func(int) (repo, string, error) {
		unseen, err := r.newRepo(ctx, tinyModule())
		return unseen, "sum.go", err
	})
	if err != nil {
		return nil, err
	}
	return []figure{compared("the tiny job on a repository never seen", runs.took, runs.script, 2)}, nil
}

// onePackage changes another package on each run, spread evenly over the repository.
func onePackage(ctx context.Context, r *rig) ([]figure, error) {
	in, name, err := r.givenOr(ctx, "packages", wideModule(60))
	if err != nil {
		return nil, err
	}
	paths, packages, err := r.changeable(ctx, in)
	if err != nil {
		return nil, err
	}
	e, err := r.newWorkingEditor(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := e.race(ctx, func(run int) (repo, string, error) { return in, paths[(2*run+1)*len(paths)/(2*r.runs)], nil })
	if err != nil {
		return nil, err
	}
	return []figure{compared(fmt.Sprintf("a change to one of %d packages, in %s", packages, name), runs.took, runs.script, 0.2)}, nil
}

// changeable returns a file of each package that has one to change.
func (r *rig) changeable(ctx context.Context, in repo) (paths []string, packages int, err error) {
	out, err := output(r.command(ctx, in.checkout, "go", "list", "-f", "{{slice .Dir (len .Module.Dir)}}{{range .GoFiles}}\t{{.}}{{end}}", "./..."))
	if err != nil {
		return nil, 0, err
	}
	for line := range strings.Lines(string(out)) {
		packages++
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for _, file := range fields[1:] {
			if c, err := newChange(in, filepath.Join(".", fields[0], file)); err == nil && len(c.result) < 100<<10 {
				paths = append(paths, c.path)
				break
			}
		}
	}
	if len(paths) == 0 {
		return nil, 0, errors.New("the repository has no Go file with a function in it")
	}
	return paths, packages, nil
}

// secondJob times the stage prepare, on the commit of the job before and on a new one.
func secondJob(ctx context.Context, r *rig) ([]figure, error) {
	large, err := r.newRepo(ctx, manyFiles())
	if err != nil {
		return nil, err
	}
	e, err := r.newWorkingEditor(ctx)
	if err != nil {
		return nil, err
	}
	if _, _, err := e.timeStages(ctx, large); err != nil {
		return nil, err
	}
	var clone, same, moved, after times
	for range r.runs {
		cloned, err := r.inNewFolder(ctx, `git clone -q "$1" .`, large.url)
		if err != nil {
			return nil, err
		}
		onSame, tidied, err := e.timeStages(ctx, large)
		if err != nil {
			return nil, err
		}
		if _, err := r.shell(ctx, large.checkout, `date +%N$RANDOM > news.txt; git add news.txt; git -c gc.auto=0 commit -qm News; git push -q "$1" main`, large.url); err != nil {
			return nil, err
		}
		onMoved, _, err := e.timeStages(ctx, large)
		if err != nil {
			return nil, err
		}
		clone, same, moved, after = append(clone, cloned), append(same, onSame), append(moved, onMoved), append(after, tidied)
	}
	return []figure{
		compared("preparing a later job on 10,000 files", same, clone, 0.1),
		compared("the same, after a new commit", moved, clone, 0),
		compared("clearing up after such a job", after, clone, 0),
	}, nil
}

// timeStages runs a job, and returns how long it took to prepare, and to clear up after.
func (e *editor) timeStages(ctx context.Context, in repo) (prepare, clearUp time.Duration, err error) {
	c, err := newChange(in, "sum.go")
	if err != nil {
		return 0, 0, err
	}
	l, err := e.byJob(ctx, c)
	if err != nil {
		return 0, 0, err
	}
	entries, err := e.log(ctx, l.job.ID)
	var stages []time.Time
	for _, entry := range entries {
		if entry.Kind == joblog.KindStage {
			stages = append(stages, entry.Time)
		}
	}
	if len(stages) < 2 {
		return 0, 0, errors.Join(err, errors.New("the job's log has no stages"))
	}
	return stages[1].Sub(stages[0]), l.tidied - l.took, err
}
