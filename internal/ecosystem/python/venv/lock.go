package venv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem/python/manifest"
)

// exporter is the tool that turns a lockfile into exact requirements. pip installs those from the
// worker's index, whereas the tool itself would fetch them from where the lockfile was made.
type exporter struct {
	program string
	// packages provide it to a worker that lacks it.
	packages             []string
	args                 []string
	groupFlag, extraFlag string
}

var exporters = map[string]exporter{
	manifest.UvLock: {
		program: "uv", packages: []string{"uv"}, groupFlag: "--group=", extraFlag: "--extra=",
		args: strings.Fields("export --frozen --all-packages --offline --no-build --no-cache --no-header --quiet"),
	},
	manifest.PoetryLock: {
		program: "poetry", packages: []string{"poetry", "poetry-plugin-export"}, groupFlag: "--with=", extraFlag: "--extras=",
		args: strings.Fields("export --no-interaction --no-ansi"),
	},
}

// plan returns the project's, with the lockfile's requirements filled in.
func (e *env) plan(ctx context.Context) (manifest.Plan, error) {
	plan := e.Plan()
	tool, locked := exporters[plan.Lock]
	if !locked {
		return plan, nil
	}
	args := slices.Clone(tool.args)
	for _, group := range plan.Groups {
		args = append(args, tool.groupFlag+group)
	}
	for _, extra := range plan.Extras {
		args = append(args, tool.extraFlag+extra)
	}
	const name = "requirements.txt"
	dir, err := e.cached(append([]string{e.Dir, string(e.File(manifest.Pyproject)), string(e.File(plan.Lock))}, args...), func(dir string) error {
		text, err := e.export(ctx, tool, args)
		if err != nil {
			return fmt.Errorf("%s export: %w", tool.program, err)
		}
		// Poetry writes whole paths, and the checkout of another box may lie elsewhere.
		root, _ := filepath.Rel(e.Dir, ".") // both are relative
		return os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "file://"+e.checkout, root)), 0o600)
	})
	if err != nil {
		return plan, err
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	return e.WithExport(plan, string(text)), err
}

// export tries the worker's tool, which may be missing, too old, or without its plugin, and then one from the worker's index.
func (e *env) export(ctx context.Context, tool exporter, args []string) (string, error) {
	run := func(path string, program ...string) (string, error) {
		cmd := e.command(ctx, append(program, args...)...)
		// Neither may look for an interpreter in the checkout.
		cmd.Env = append(cmd.Env, "PYTHONPATH="+path, "UV_PYTHON="+e.python.Program, "POETRY_VIRTUALENVS_CREATE=false")
		return output(cmd)
	}
	if text, err := run("", tool.program); err == nil {
		return text, nil
	}
	layer, err := e.layer(ctx, wanted{lines: tool.packages})
	if err != nil {
		return "", err
	}
	return run(layer, filepath.Join(layer, "bin", tool.program))
}
