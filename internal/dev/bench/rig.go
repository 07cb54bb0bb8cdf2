package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/disk/space"
)

// rig is what the rows share: the built programs, and a folder on the disk that mm would use.
type rig struct {
	options
	dir string
	// env is the user's, without what would lead mm to a real queue, model or forge.
	env     []string
	cleanUp []func()
}

var foreignPrefixes = []string{"MM_", "NATS_", "OPENAI_", "GEMINI_", "GH_", "GIT"}

func newRig(ctx context.Context, opts options) (*rig, error) {
	// The temporary folder is often in memory, where a sync costs nothing.
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return nil, err
	}
	r := &rig{options: opts}
	if r.dir, err = os.MkdirTemp(cache, "mm-bench-"); err != nil {
		return nil, err
	}
	r.env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(foreignPrefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	settings := filepath.Join(r.dir, "gitconfig")
	r.env = append(r.env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+settings)
	if err = os.WriteFile(settings, []byte("[user]\nname = Bench\nemail = bench@example.com\n"), 0o644); err == nil {
		_, err = output(r.command(ctx, "", "go", "build", "-o", r.program("")+"/", "example.com/mm/cmd/..."))
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) program(name string) string { return filepath.Join(r.dir, "bin", name) }

// folder makes a new one.
func (r *rig) folder(name string) (string, error) { return os.MkdirTemp(r.dir, name+"-") }

// atEnd has something stopped once the row is measured.
func (r *rig) atEnd(stop func()) { r.cleanUp = append(r.cleanUp, stop) }

func (r *rig) endRow() {
	for _, stop := range slices.Backward(r.cleanUp) {
		stop()
	}
	r.cleanUp = nil
}

func (r *rig) close() {
	if r.keep {
		fmt.Fprintln(os.Stderr, "bench: its files are in", r.dir)
	} else if err := space.RemoveAll(r.dir); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
}

func (r *rig) command(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = dir, slices.Clone(r.env)
	return cmd
}

// shell runs a script in dir, with args as $1 and on, and returns how long it took.
func (r *rig) shell(ctx context.Context, dir, script string, args ...string) (time.Duration, error) {
	began := time.Now()
	_, err := output(r.command(ctx, dir, "bash", append([]string{"-e", "-c", script, "bash"}, args...)...))
	return time.Since(began), err
}

// inNewFolder is shell in a folder that is removed afterwards.
func (r *rig) inNewFolder(ctx context.Context, script string, args ...string) (time.Duration, error) {
	dir, err := r.folder("script")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	return r.shell(ctx, dir, script, args...)
}

// inTurns times two things by turns, after one run of each that does not count.
func (r *rig) inTurns(first, second func() (time.Duration, error)) (a, b times, err error) {
	for range 1 + r.runs {
		one, err1 := first()
		other, err2 := second()
		if err := errors.Join(err1, err2); err != nil {
			return nil, nil, err
		}
		a, b = append(a, one), append(b, other)
	}
	return a[1:], b[1:], nil
}

// passedPackage is a line of go test's that would crowd out a failure.
var passedPackage = regexp.MustCompile(`(?m)^(ok|\?) +\t.*\n`)

// output runs a command. Its error has the end of what the command printed.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		printed := passedPackage.ReplaceAllString(string(out), "") + stderr.String()
		return out, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, printed[max(0, len(printed)-3000):])
	}
	return out, nil
}

// await asks every few milliseconds until the answer is yes.
func await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for !done() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
	return nil
}
