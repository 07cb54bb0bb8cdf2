package python

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var programs = []string{"pytest", "python", "python3"}

// standIns are there for a command that sets PYTHONPATH, and would so lose the helpers.
// Only the programs that the worker has get one, since scripts ask which there are.
func standIns() []string {
	return slices.DeleteFunc(slices.Clone(programs), func(name string) bool {
		_, err := exec.LookPath(name)
		return err != nil
	})
}

// The stand-in takes over before main, so that every program that links the gate can serve as one.
func init() {
	if name := filepath.Base(os.Args[0]); slices.Contains(programs, name) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, standIn(name))
		syscall.Exit(127)
	}
}

// standIn returns only if the real program does not start.
func standIn(name string) error {
	if bin := os.Getenv("MM_BIN"); bin != "" {
		ours, paths := filepath.Join(bin, helperDir), filepath.SplitList(os.Getenv("PYTHONPATH"))
		if !slices.Contains(paths, ours) {
			if err := os.Setenv("PYTHONPATH", strings.Join(append([]string{ours}, paths...), ":")); err != nil {
				return err
			}
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		_, noHelpers := os.Stat(filepath.Join(dir, helperDir))
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && noHelpers != nil {
			return syscall.Exec(program, append([]string{program}, os.Args[1:]...), os.Environ())
		}
	}
	return exec.ErrNotFound
}
