package gate

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
)

// ErrToolchain means that the worker lacks a toolchain without which the repository cannot be checked.
var ErrToolchain = errors.New("a toolchain is missing")

// Ready makes sure that the worker has the toolchains of the base's outermost projects.
// The box holds a checkout of the base, and has had the job's setup.
func (g *Gate) Ready(ctx context.Context, box *sandbox.Box) error {
	if g.Config.none() {
		return nil
	}
	if err := g.readBase(); err != nil {
		return err
	}
	defaults := defaultChecks(g.base, g.base)
	var probes []check
	for _, c := range defaults {
		if g.Config.Checks == nil && c.Needs != "" && !installed(c.Needs) {
			c.Script = "command -v " + c.Needs + " || { echo " + c.Needs + " is not installed; false; }"
			probes = append(probes, c)
		}
	}
	for i, p := range g.base.projects {
		if pinned, ok := p.(ecosystem.Pinned); ok {
			probes = append(probes, phrase.Each(pinned.Versions(), func(c check) check { return asDefault(c, known.Traits()[i].Name) })...)
		}
	}
	for _, c := range probes {
		// The user's own checks may not use this language at all.
		if !outermost(c, defaults) || g.Config.Checks != nil && !installed(c.Needs) {
			continue
		}
		var output testrun.Excerpt
		command := sandbox.Command{Args: sandbox.Script(c.Script), Stdout: &output, Stderr: &output, Setup: true, Timeout: g.Config.Timeout}
		result, err := box.Run(ctx, command)
		if err != nil {
			return err
		}
		if result.ExitCode != 0 || result.TimedOut {
			return fmt.Errorf("%w: the %s project in %q cannot be checked: %s; install it on the worker or in setup",
				ErrToolchain, c.Language, c.Project, strings.TrimSuffix(lastLine(g.Redact(output.String())), "."))
		}
	}
	return nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil || program == ""
}

// outermost reports whether no other check is of a project nearer to the root.
func outermost(c check, all []check) bool {
	depth := func(c check) int { return len(strings.Split(path.Join("root", c.Project), "/")) }
	return !slices.ContainsFunc(all, func(other check) bool { return depth(other) < depth(c) })
}

// canRun reports whether a check's program is there, or setup may bring it.
func (c Config) canRun(of check) bool { return len(c.Setup) > 0 || installed(of.Needs) }
