package cli

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/mm/internal/config"
	"example.com/mm/queue"
)

// OpenEmbedded opens the queue in MM_HOME. At Ctrl-Z, this process hands the serving of it to another before it stops.
func OpenEmbedded(ctx context.Context, env *config.Env) (*queue.Queue, error) {
	q, err := queue.Open(ctx, queue.Options{Dir: filepath.Join(env.Home, "queue")})
	if err == nil {
		lastEmbedded.Store(q)
		catchSuspends()
	}
	return q, err
}

var lastEmbedded atomic.Pointer[queue.Queue]

// CanSuspend reports whether there is a shell to resume the process. With none, Ctrl-Z does not stop it at all.
func CanSuspend() bool {
	session, err := unix.Getsid(0)
	return err == nil && session != syscall.Getpgrp()
}

// catchSuspends lasts for the life of the process, since Go cannot give the signal its usual effect again.
var catchSuspends = sync.OnceFunc(func() {
	if !CanSuspend() {
		return
	}
	suspends, resumes := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(suspends, syscall.SIGTSTP)
	go func() {
		for range suspends {
			signal.Notify(resumes, syscall.SIGCONT)
			lastEmbedded.Load().StepAside(func() {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
				// The stop can come a moment after the call returns.
				select {
				case <-resumes:
				case <-time.After(time.Second):
				}
			})
			signal.Stop(resumes)
		}
	}()
})
