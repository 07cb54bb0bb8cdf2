package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"example.com/mm/internal/sandbox"
	"example.com/mm/worker"
)

// bench is a sandbox that runs commands.
type bench struct {
	box *sandbox.Box
	dir string
}

func (d *doctor) sandbox(ctx context.Context, report func(...Finding)) {
	// The bench outlives the check that opens it, which may also be left behind.
	opened, done, closed := make(chan bench, 1), make(chan struct{}), make(chan struct{})
	report(d.within(ctx, quick, "sandbox", func(ctx context.Context) []Finding {
		b, closeAll, findings := d.openBench(ctx)
		go func() {
			<-done
			closeAll()
			close(closed)
		}()
		opened <- b
		return findings
	})...)
	var b bench
	select {
	case b = <-opened:
		defer func() { <-closed }()
	default:
	}
	defer close(done)
	if b.box == nil {
		report(skipped("toolchains", "the sandbox"), skipped("lsp", "the sandbox"))
		return
	}
	report(d.within(ctx, quick, "toolchains", b.toolchains)...)
	d.languageServers(ctx, b, report)
}

// openWorker goes the way that mm-worker does, which also vets what LoadWorker leaves to it.
func (d *doctor) openWorker(ctx context.Context) (*worker.Worker, []Finding, error) {
	var refused error
	if len(d.settings.AllowRepos) > 0 {
		w, err := worker.New(ctx, worker.Options{Settings: d.settings})
		if refused = err; err == nil {
			return w, nil, nil
		}
	}
	settings := d.settings
	settings.AllowRepos = []string{"*"} // they may be left to --allow-repo
	w, err := worker.New(ctx, worker.Options{Settings: settings})
	if err == nil && refused != nil {
		return w, one(broken("settings", refused.Error(), "Correct allowRepos in the worker's settings.")), nil
	}
	return w, nil, err
}

// openBench returns a bench with no box if commands do not run. closeAll is never nil.
func (d *doctor) openBench(ctx context.Context) (b bench, closeAll func(), findings []Finding) {
	dir, err := scratch(d.settings.Env.Cache)
	if err != nil {
		return b, func() {}, one(skipped("sandbox", "a cache that can be written"))
	}
	w, findings, err := d.openWorker(ctx)
	closeAll = func() {
		if w != nil {
			w.Close()
		}
		os.RemoveAll(dir)
	}
	fail := func(err error, fix string) (bench, func(), []Finding) {
		return bench{}, closeAll, append(findings, broken("sandbox", err.Error(), fix))
	}
	if errors.Is(err, sandbox.ErrUnavailable) {
		return fail(err, thisMachine().bubblewrapFix())
	} else if err != nil {
		return fail(err, "Correct the setting or program named; docs/sandbox.md lists each key.")
	}
	host := w.Sandbox()
	box, err := host.Start(ctx, sandbox.Spec{Repo: "mm-doctor", Dir: dir})
	if err != nil {
		return fail(err, "See that the worker's user may write and run files in MM_CACHE, or try another --sandbox mode.")
	}
	b = bench{box, dir}
	// Tests are programs that a job writes and then runs.
	if _, err := b.run(ctx, sandbox.Shell(`printf '#!/bin/sh\n' >program && chmod +x program && ./program`)...); err != nil {
		return fail(fmt.Errorf("a program cannot be written and run in the workspace: %w", err),
			"Install bash and coreutils, and set MM_CACHE to a folder on a disk that is not mounted noexec.")
	}
	return b, closeAll, append(findings, d.judgeMode(host))
}

func (d *doctor) judgeMode(host *sandbox.Host) Finding {
	// The warning ends in a fix of its own, which knows less of this machine.
	weaker, why, _ := strings.Cut(host.Warning(), " For the full sandbox: ")
	switch why, _, _ = strings.Cut(why, "; "); {
	case weaker == "":
		return fine("sandbox", "%s ran a command; the network is %s", host.Mode(), d.settings.Sandbox.Network)
	case why != "":
		return note("sandbox", why+". "+weaker, thisMachine().bubblewrapFix())
	}
	return note("sandbox", weaker, "Leave out --sandbox and sandbox.mode, and the worker takes the best that this machine has.")
}

// run returns what a command printed, or an error unless it succeeded.
func (b bench) run(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	result, err := b.box.Run(ctx, sandbox.Command{Args: args, Stdout: &out, Stderr: &out, MaxOutput: 1 << 20})
	if err == nil && result.ExitCode != 0 {
		err = fmt.Errorf("exit code %d: %s", result.ExitCode, cmp.Or(result.Limit, out.String(), "it printed nothing"))
	}
	return out.String(), err
}

var toolchains = [][]string{
	{"git", "--version"}, {"go", "version"}, {"cargo", "--version"}, {"node", "--version"}, {"python3", "--version"},
	{"java", "-version"}, {"make", "--version"}, {"cc", "--version"},
}

// toolchains looks for those that the worker has but its jobs would lack.
func (b bench) toolchains(ctx context.Context) (findings []Finding) {
	var seen []string
	for _, args := range toolchains {
		path, err := exec.LookPath(args[0])
		if err != nil {
			continue
		}
		said, err := b.run(ctx, args...)
		if err == nil {
			seen = append(seen, strings.TrimSpace(args[0]+" "+version().FindString(said)))
			continue
		}
		f := note("toolchains", fmt.Sprintf("%s does not run in the sandbox: %v", path, err),
			"If it runs outside, add the folder that it is installed in to sandbox.readOnly, and the variables that it needs to sandbox.passEnv.")
		if args[0] == "git" { // which saves every workspace
			f.Status = Broken
		}
		if findings = append(findings, f); ctx.Err() != nil {
			break
		}
	}
	if !slices.ContainsFunc(seen, func(name string) bool { return !strings.HasPrefix(name, "git") }) {
		return append(findings, note("toolchains", "the sandbox sees no compiler or interpreter, so a project's checks cannot run",
			"Install your projects' toolchains, and put them on the worker's PATH."))
	}
	return append(one(fine("toolchains", "%s", strings.Join(seen, ", "))), findings...)
}
