package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/queue"
)

// scales weighs what jobs with no model cost their worker and their queue, in ways that other work on the machine hardly moves.
type scales struct {
	*site
	in     repo
	q      *queue.Queue
	worker *os.Process
}

func (r *rig) newScales(ctx context.Context, content files) (s scales, err error) {
	if s.site, err = r.newSite(""); err != nil {
		return s, err
	}
	if s.in, s.q, err = s.serveFor(ctx, content); err != nil {
		return s, err
	}
	if s.worker, err = s.startWorker(ctx); err != nil {
		return s, err
	}
	return s, s.run(ctx, "echo warm >> README")
}

func (s scales) run(ctx context.Context, command string) error {
	if err := runJobs(ctx, s.q, 1, queue.Spec{Repo: s.in.url, Run: command}); err != nil {
		return err
	}
	return s.settle(ctx)
}

// added returns by how much a job raises a reading.
func (s scales) added(ctx context.Context, command string, read func() (int64, error)) (int64, error) {
	before, err := read()
	if err != nil {
		return 0, err
	}
	if err := s.run(ctx, command); err != nil {
		return 0, err
	}
	after, err := read()
	return after - before, err
}

// stored returns the bytes in MM_HOME.
func (s scales) stored() (size int64, err error) {
	err = filepath.WalkDir(s.home, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() { // what is gone by now takes no room
			size += info.Size()
		}
		return nil
	})
	return size, err
}

// processorTime returns the worker's own nanoseconds, without those of the programs that it starts.
func (s scales) processorTime() (int64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.worker.Pid))
	if err != nil {
		return 0, err
	}
	const tick, userField = 10 * time.Millisecond, 11
	_, rest, _ := strings.Cut(string(stat), ") ")
	var user, system int64
	_, err = fmt.Sscan(strings.Join(strings.Fields(rest)[userField:], " "), &user, &system)
	return (user + system) * int64(tick), err
}

// largeFiles leaves a large log behind in one job, and adds a line to a large file in the next.
func largeFiles(ctx context.Context, r *rig) ([]figure, error) {
	const target = 100_000
	var rows strings.Builder
	for i := uint64(0); rows.Len() < 30e6; i++ {
		fmt.Fprintf(&rows, "%d,%x\n", i, i*0x9e3779b97f4a7c15)
	}
	content := notes()
	content["rows.csv"] = rows.String()
	// In a script, since a file that the job's command names is kept.
	content["chatter.sh"] = "head -c 105000000 /dev/urandom | base64 -w 0 > debug.log; echo ran >> README\n"
	s, err := r.newScales(ctx, content)
	if err != nil {
		return nil, err
	}
	log, err := s.added(ctx, "sh chatter.sh", s.stored)
	if err != nil {
		return nil, err
	}
	peak, err := kilobytes(s.worker.Pid, "status", "VmHWM")
	if err != nil {
		return nil, err
	}
	edit, err := s.added(ctx, "echo 0,0 >> rows.csv", s.stored)
	stored := func(work string, size int64) figure {
		return figure{work: work, measured: fmt.Sprint(size, " bytes"), target: "100 KB", met: size <= target}
	}
	return []figure{
		stored("bytes stored for a one-line edit to a 30 MB file", edit),
		stored("bytes stored for a job that leaves a log of 140 MB", log),
		resident("the worker's most memory, up to that job's end", peak, 80),
	}, err
}

// wideFolder runs a job of many new files between two of a tenth as many.
func wideFolder(ctx context.Context, r *rig) ([]figure, error) {
	const few, many = 1000, 10_000
	s, err := r.newScales(ctx, notes())
	if err != nil {
		return nil, err
	}
	took := map[int]times{}
	for _, n := range []int{few, many, few} {
		used, err := s.added(ctx, fmt.Sprintf("mkdir notes; for i in $(seq %d); do echo $i > notes/$i.txt; done", n), s.processorTime)
		if err != nil {
			return nil, err
		}
		took[n] = append(took[n], time.Duration(used))
	}
	work := fmt.Sprintf("ten times the files in a folder: the worker's processor time for %d, beside %d", many, few)
	return []figure{compared(work, took[many], took[few], 12)}, nil
}
