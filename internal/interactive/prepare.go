package interactive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/tools"
)

// maxWarm is the size of the largest folder whose caches are warmed, which takes a copy of it.
const maxWarm = 256 << 20

// prepare starts the sandbox, runs setup and opens the tools, unless that is done.
func (s *Session) prepare(ctx context.Context) (err error) {
	if s.kit != nil {
		return nil
	}
	defer func() {
		if err != nil {
			s.closeBox() // the next turn tries again
		}
	}()
	if err := s.admitEnv(ctx); err != nil {
		return err
	}
	s.front.Show(Event{Kind: Waiting, Text: "preparing the sandbox"})
	spec, found := s.spec(), survey(ctx, s.Root)
	s.learnSecrets(found.variables)
	if found.size <= maxWarm {
		if err := s.host.Warm(ctx, spec); err != nil && ctx.Err() == nil {
			s.warn("the caches could not be warmed, so builds may be slow: " + err.Error())
		}
	}
	spec.Env = setup.Env(gitops.UserIdentity(ctx, s.Root), s.config)
	if s.box, err = s.host.Start(ctx, spec); err != nil {
		return err
	}
	for _, script := range s.config.Setup {
		if err := s.setUp(ctx, script); err != nil {
			return err
		}
	}
	place := setup.Place{Settings: s.choices.Settings, Job: s.config, Secrets: s.secrets, Dir: s.Root, Box: s.box}
	place.Shell, place.Warn = s.shell, func(text string) { s.warn(text) }
	if s.kit, err = setup.Open(ctx, place); err != nil {
		return err
	}
	s.tools = s.kit.Tools()
	if i := slices.IndexFunc(s.tools, func(t tools.Tool) bool { return t.Name == "lsp" }); i >= 0 && (found.scripted || place.Settings.LanguageServers != nil) {
		s.tools[i] = s.askingFirst(s.tools[i])
	}
	return nil
}

func (s *Session) spec() sandbox.Spec {
	// The caches are this folder's own: a job's are filled only from clean commits.
	return sandbox.Spec{Repo: "desk:" + s.Root, Dir: s.Root, ReadOnly: s.git.outside, Covers: s.git.covers}
}

// admitEnv asks about the variables that the user did not set. One such as
// BASH_ENV or PATH makes every command do more than was shown.
func (s *Session) admitEnv(ctx context.Context) error {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.config.Env)) {
		if own, set := s.ownEnv[name]; !set || own != s.config.Env[name] {
			lines = append(lines, fmt.Sprintf("%s=%q", name, s.config.Env[name]))
		}
	}
	if lines == nil {
		return nil
	}
	err := s.ownCall(ctx, "env", strings.Join(lines, "\n"), "Give every command these variables, which the project or the job sets?", nil)
	if refused(err) {
		s.config.Env = s.ownEnv
		return nil
	}
	return err
}

// setUp runs one setup command. A failure is only shown: the person can see to it, or have the agent do so.
func (s *Session) setUp(ctx context.Context, script string) error {
	_ = s.ownCall(ctx, "setup", script, "Run this setup command?", func() error {
		s.guard.Arm()
		var output strings.Builder
		result, err := s.box.Run(ctx, sandbox.Command{
			Args: sandbox.Script(script), Stdout: &output, Stderr: &output, MaxOutput: 32 << 20, Timeout: s.config.Validate.Timeout, Setup: true,
		})
		if err == nil && (result.ExitCode != 0 || result.TimedOut) {
			printed := s.secrets.Redact(output.String() + result.Limit)
			err = fmt.Errorf("%s\nsetup ended with code %d", phrase.Clip(strings.TrimSpace(printed), 8<<10), result.ExitCode)
		}
		return err
	})
	s.warn(s.guard.Undo()...)
	return context.Cause(ctx)
}

// ownCall shows a step of the session's own as if it were a tool's, and takes it if it is allowed.
func (s *Session) ownCall(ctx context.Context, tool, command, question string, step func() error) error {
	call := Call{ID: tool + "-" + rand.Text(), Tool: tool, Subject: command}
	s.front.Show(Event{Kind: Calling, Call: call})
	err := s.consent(ctx, Request{Action: approval.Action{Command: command}, Call: call, Question: question})
	if err == nil && step != nil {
		err = step()
	}
	called := Event{Kind: Called, Call: call, Failed: err != nil}
	if refused(err) {
		called.Text = "left out"
	} else if err != nil {
		called.Text = err.Error()
	}
	s.front.Show(called)
	return err
}

// askingFirst puts one question before the lsp tool's first call.
func (s *Session) askingFirst(tool tools.Tool) tools.Tool {
	run, allowed := tool.Run, false
	tool.Run = func(ctx context.Context, args json.RawMessage) (string, error) {
		if !allowed {
			call := s.calls[0]
			call.Tool = "language servers"
			request := Request{Call: call, Question: "Let language servers load this project, which may run its build scripts and plugins?"}
			if err := s.consent(ctx, request); err != nil {
				return "", err
			}
			allowed = true
		}
		s.guard.Arm()
		return run(ctx, args)
	}
	return tool
}

// contents is what a look through a folder found.
type contents struct {
	size int64
	// scripted is set for Rust and JavaScript, whose language servers run a project's own code.
	scripted bool
	// variables are the names of the files that hold variables, such as .env.
	variables []string
}

func survey(ctx context.Context, root string) (found contents) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return fs.SkipAll
		case err != nil:
			return nil // what can be read is enough
		case entry.IsDir() && (entry.Name() == ".git" || found.scripted && found.size > maxWarm && slices.Contains([]string{"node_modules", "target"}, entry.Name())):
			return fs.SkipDir
		case entry.Type().IsRegular() && safetext.HoldsVariables(entry.Name()):
			name, _ := filepath.Rel(root, path) // the one is within the other
			found.variables = append(found.variables, name)
		}
		found.scripted = found.scripted || slices.Contains([]string{"Cargo.toml", "rust-project.json", "package.json", "node_modules"}, entry.Name())
		if info, err := entry.Info(); err == nil {
			found.size += info.Size()
		}
		return nil
	})
	return found
}
