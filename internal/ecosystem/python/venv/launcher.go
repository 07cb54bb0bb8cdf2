// Package venv is the program mm-venv, which runs a command in the virtual environment of a checkout's Python project.
// The environment lies outside the checkout and is quick to make, since its packages are layers in the repository's cache.
package venv

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem/python/manifest"
)

// Program is the name under which mm's binary is this program.
const Program = "mm-venv"

// The variables that tell it the checkout, and its own folder in the box.
const (
	CheckoutVar = "MM_CHECKOUT"
	HomeVar     = "MM_PYTHON"
)

// In its own folder, Layers holds what may be cached, and Used an empty file for each layer that was found there.
const (
	Layers = "layers"
	Used   = "used"
)

const usage = `usage: mm-venv COMMAND...           run a command in the environment of the Python project here, installing it if need be
       mm-venv --install [pytest]   install the project afresh, with pytest if that is given
       mm-venv --download [pytest]  only fetch its wheels, which runs none of its code
       mm-venv --probe [pytest]     fail if the worker lacks the Python or the pip that the install needs
       mm-venv --package            fail if Poetry would find no module to package
       mm-venv --python ARGS...     run the Python that suits it, with nothing installed`

// It takes over before main, so that every program that links the sandbox can serve.
func init() {
	if filepath.Base(os.Args[0]) != Program {
		return
	}
	if err := launch(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, Program+":", err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit would run the hooks of a -race or -cover build
}

// Dir returns the environment of the project in a folder of the checkout.
func Dir(home, project string) string { return filepath.Join(home, "envs", space.Key(project)) }

// env is one project's environment.
type env struct {
	*manifest.Project
	files               fs.FS
	checkout, home, dir string
	python              interpreter
}

func launch(ctx context.Context, args []string) error {
	flags := []string{"--install", "--download", "--probe", "--package", "--python"}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") && !slices.Contains(flags, args[0]) {
		return errors.New(usage)
	}
	e, err := locate()
	if err != nil {
		return err
	}
	wantsPytest := slices.Contains(args, "pytest")
	switch args[0] {
	case "--probe":
		return e.checkWorker(ctx, wantsPytest)
	case "--package":
		return e.checkModule()
	case "--python":
		if err := e.choosePython(ctx); err != nil {
			return err
		}
		return become(append([]string{e.python.Program}, args[1:]...))
	}
	lock, err := space.WaitForLock(ctx, filepath.Join(e.home, "lock"))
	if err != nil {
		return err
	}
	if args[0] == "--download" {
		err = e.download(ctx, wantsPytest)
	} else {
		err = e.ready(ctx, args[0] == "--install", wantsPytest)
	}
	if err = errors.Join(err, lock.Close()); err != nil || strings.HasPrefix(args[0], "-") {
		return err
	}
	return e.run(args)
}

func (e *env) checkWorker(ctx context.Context, wantsPytest bool) error {
	if err := e.choosePython(ctx); err != nil {
		return err
	}
	if e.python.Pip == "" && (!e.isBare(e.Plan()) || wantsPytest && !e.workerHas("pytest")) {
		return fmt.Errorf("%s has no pip", e.python.Program)
	}
	return nil
}

func (e *env) checkModule() error {
	if e.LacksModule() {
		return errors.New("no folder or file has the project's name, so Poetry cannot build it; rename one, or set tool.poetry.packages")
	}
	return nil
}

func locate() (*env, error) {
	e := &env{home: os.Getenv(HomeVar)}
	here, err := syscall.Getwd() // which has no links, unlike $PWD
	if err != nil {
		return nil, err
	}
	if e.checkout, err = filepath.EvalSymlinks(os.Getenv(CheckoutVar)); err != nil {
		return nil, err
	}
	dir, err := filepath.Rel(e.checkout, here)
	if err != nil || e.home == "" || !filepath.IsLocal(dir) {
		return nil, errors.New("run it in a folder of a job's checkout")
	}
	e.files = os.DirFS(e.checkout)
	e.Project = manifest.Around(e.files, dir).Home()
	e.dir = Dir(e.home, e.Dir)
	return e, nil
}

// run does not return if the command starts.
func (e *env) run(args []string) error {
	set := map[string]string{"VIRTUAL_ENV": e.dir, "PATH": filepath.Join(e.dir, "bin") + ":" + os.Getenv("PATH")}
	// These would be left in the checkout.
	for _, name := range []string{"COVERAGE_FILE", "HYPOTHESIS_STORAGE_DIRECTORY"} {
		if os.Getenv(name) == "" {
			set[name] = filepath.Join(e.dir, strings.ToLower(name))
		}
	}
	for name, value := range set {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return become(args)
}

func become(args []string) error {
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, append([]string{program}, args[1:]...), os.Environ())
}

// command runs in the project's folder, with none of a check's helpers.
func (e *env) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = filepath.Join(e.checkout, e.Dir)
	cmd.Env = append(cmd.Environ(), "PYTHONPATH=")
	return cmd
}

// output returns what a command prints. Its error has what the command said.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%w\n%s%s", err, out, exit.Stderr)
	}
	return string(out), err
}
