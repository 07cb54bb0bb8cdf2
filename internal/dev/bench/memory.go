package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"example.com/mm/internal/testing/scripted"
	"example.com/mm/queue"
)

// workerMemory holds 100 jobs at the model, once each has read four files of 20 KB.
func workerMemory(ctx context.Context, r *rig) ([]figure, error) {
	const jobs, reads = 100, 4
	var waiting atomic.Int64
	s, err := r.newSite(r.startModel(func(turn int, request scripted.Request) scripted.Step {
		switch {
		case turn < reads:
			return scripted.Use("read_file", fmt.Sprintf(`{"path": "page%d.txt"}`, turn))
		case strings.Contains(string(request.Body), "Warm up."):
			return scripted.Step{Say: "They are settings."}
		}
		waiting.Add(1)
		return scripted.Step{Hang: true}
	}))
	if err != nil {
		return nil, err
	}
	content := notes()
	for page := range reads {
		content[fmt.Sprintf("page%d.txt", page)] = strings.Repeat(fmt.Sprintf("%-99s\n", fmt.Sprint("a setting on page ", page)), 200)
	}
	in, q, err := s.serveFor(ctx, content)
	if err != nil {
		return nil, err
	}
	worker, err := s.startWorker(ctx, "--concurrency", fmt.Sprint(jobs))
	if err != nil {
		return nil, err
	}
	if err := runJobs(ctx, q, 1, queue.Spec{Repo: in.url, Request: "Warm up. What are these pages?"}); err != nil {
		return nil, err
	}
	idle, err := kilobytes(worker.Pid, "status", "VmRSS")
	if err != nil {
		return nil, err
	}
	if _, err := submitJobs(ctx, q, jobs, queue.Spec{Repo: in.url, Request: "Read the pages."}); err != nil {
		return nil, err
	}
	if err := await(ctx, "the jobs to reach the model", func() bool { return waiting.Load() >= jobs }); err != nil {
		return nil, err
	}
	busy, err := kilobytes(worker.Pid, "status", "VmRSS")
	return []figure{
		resident("the worker's memory, idle after a job", idle, 80),
		resident("the same, with 100 jobs waiting on the model", busy, 300),
		{work: "the processes of those 100 sandboxes, together", measured: fmt.Sprint(descendants(worker.Pid)>>10, " MiB")},
	}, err
}

func resident(work string, kB, limitMiB int) figure {
	return figure{work: work, measured: fmt.Sprint(kB>>10, " MiB"), target: fmt.Sprint(limitMiB, " MiB"), met: kB <= limitMiB<<10}
}

// kilobytes reads a line of one of a process's files in /proc.
func kilobytes(pid int, file, name string) (kB int, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(text), "\n"+name+":")
	_, err = fmt.Sscan(value, &kB)
	return kB, err
}

// descendants returns the kilobytes of all that a process has started, with shared pages counted once.
func descendants(pid int) (kB int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is sound
	for _, list := range lists {
		children, _ := os.ReadFile(list) // what has ended uses nothing
		for field := range strings.FieldsSeq(string(children)) {
			var child int
			if _, err := fmt.Sscan(field, &child); err == nil {
				own, _ := kilobytes(child, "smaps_rollup", "Pss")
				kB += own + descendants(child)
			}
		}
	}
	return kB
}
