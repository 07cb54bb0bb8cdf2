package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
)

// site is one installation of mm with the default settings: the embedded queue, which syncs each write, and bubblewrap.
type site struct {
	*rig
	home, cache string
	// model is the base URL of its model.
	model string
	// baseFails lets a job end as no_worse.
	baseFails bool
}

func (r *rig) newSite(model string) (*site, error) {
	dir, err := r.folder("site")
	if err != nil {
		return nil, err
	}
	s := &site{rig: r, home: filepath.Join(dir, "home"), cache: filepath.Join(dir, "cache"), model: model}
	if err := os.Mkdir(s.home, 0o700); err != nil {
		return nil, err
	}
	// Named, since a weaker sandbox would otherwise take its place unnoticed.
	return s, os.WriteFile(filepath.Join(s.home, "worker.yaml"), []byte("sandbox: {mode: bubblewrap}\n"), 0o600)
}

// newWorkingSite has a long-running worker, and no model.
func (r *rig) newWorkingSite(ctx context.Context) (*site, error) {
	s, err := r.newSite("")
	if err == nil {
		_, err = s.startWorker(ctx)
	}
	return s, err
}

// mm returns a command that runs mm-submit or mm-worker.
func (s *site) mm(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := s.command(ctx, s.home, s.program(program), args...)
	cmd.Env = append(cmd.Env, "MM_HOME="+s.home, "MM_CACHE="+s.cache, "OPENAI_BASE_URL="+s.model)
	return cmd
}

// startWorker returns a long-running worker once it takes jobs. It stops when the row ends.
func (s *site) startWorker(ctx context.Context, args ...string) (*os.Process, error) {
	log, err := os.CreateTemp(filepath.Dir(s.home), "worker-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	ctx, gone := context.WithCancel(ctx)
	defer gone()
	cmd := s.mm(context.WithoutCancel(ctx), "mm-worker", append([]string{"--allow-repo", "*", "--drain", "0s"}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // an early end shows in its log
		gone()
		close(exited)
	}()
	s.atEnd(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have gone
		<-exited
	})
	var printed []byte
	if err := await(ctx, "a worker", func() bool {
		printed, _ = os.ReadFile(log.Name()) // unreadable is not yet
		return bytes.Contains(printed, []byte("waiting for jobs"))
	}); err != nil {
		return nil, fmt.Errorf("%w\n%s", err, printed)
	}
	return cmd.Process, nil
}

// submit times the whole mm-submit process, and fails unless its job was green and pushed.
func (s *site) submit(ctx context.Context, args ...string) (job queue.Job, took time.Duration, err error) {
	began := time.Now()
	out, failure := output(s.mm(ctx, "mm-submit", append([]string{"--json"}, args...)...))
	took = time.Since(began)
	if err := json.Unmarshal(out, &job); err != nil {
		return job, took, cmp.Or(failure, err)
	}
	if passed := job.State == queue.Succeeded && job.Verdict == queue.VerdictGreen || s.baseFails && job.Verdict == queue.VerdictNoWorse; !passed || job.Delivery == nil {
		return job, took, cmp.Or(failure, fmt.Errorf("the job pushed no green change: %s", out))
	}
	return job, took, nil
}

// settle waits until the workers have cleared up after their jobs, so that no baseline pays for that.
func (s *site) settle(ctx context.Context) error {
	return await(ctx, "the worker to clear up", func() bool {
		left, err := os.ReadDir(filepath.Join(s.cache, "jobs"))
		return err == nil && len(left) == 0
	})
}

func (s *site) log(ctx context.Context, id string) (entries []joblog.Entry, err error) {
	out, err := output(s.mm(ctx, "mm-submit", "logs", "--json", id))
	for line := range bytes.Lines(out) {
		entry, err := joblog.Decode(line)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, err
}
