// Package setup gives an agent its config, model, tools and prompt. A queued
// job and the agent at the desk both come here, so that a profile which was
// tried in one place does the same in the other.
package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/tools"
)

// RepoConfig reads the config that a repository keeps at its root, which is empty if it has none.
func RepoConfig(files fs.FS) (layer config.Layer, err error) {
	layer.Name = config.RepoFile
	if layer.Text, err = readFile(files, config.RepoFile, queue.MaxConfig); !errors.Is(err, fs.ErrNotExist) {
		return layer, err
	}
	// Going on without it would pass over the checks that it asks for.
	if name := FindName(files, config.RepoFile, ".mm.yml"); name != "" {
		return layer, fmt.Errorf("the repository's config is named %s; rename it to %s", name, config.RepoFile)
	}
	return layer, nil
}

// Env is what setup, commands and checks get on top of the sandbox's own environment.
func Env(who gitops.Identity, job config.Job) map[string]string {
	env := map[string]string{
		"GIT_AUTHOR_NAME": who.Name, "GIT_AUTHOR_EMAIL": who.Email,
		"GIT_COMMITTER_NAME": who.Name, "GIT_COMMITTER_EMAIL": who.Email,
	}
	maps.Copy(env, job.Env)
	return env
}

// Place is where an agent works.
type Place struct {
	Settings config.Worker
	Job      config.Job
	Secrets  *safetext.Redactor
	// Dir is the workspace on this machine, and Box the sandbox around it.
	Dir string
	Box *sandbox.Box
	// Shell, if set, runs the agent's commands in place of the box's own.
	Shell tools.Shell
	// Warn is told of all that was asked for and cannot be given.
	Warn func(string)
}

// Kit is an agent's tools and prompt in one Place.
type Kit struct {
	// Rules are the project's own, as the system prompt has them; "" if it has none.
	Rules string

	place  Place
	root   *os.Root
	set    *tools.Set
	system string
}

// Open fits out an agent. Close the Kit when it is done.
func Open(ctx context.Context, place Place) (_ *Kit, err error) {
	if place.Shell == nil {
		place.Shell = Shell(place.Box)
	}
	k := &Kit{place: place}
	if k.root, err = os.OpenRoot(place.Dir); err != nil {
		return nil, err
	}
	if k.set, err = k.openTools(ctx); err != nil {
		return nil, errors.Join(err, k.root.Close())
	}
	for _, warning := range k.set.Warnings() {
		place.Warn(warning)
	}
	k.Rules = k.rules()
	k.system = phrase.Paragraphs(place.Job.SystemPrompt, k.set.Prompt(), k.Rules)
	return k, nil
}

func (k *Kit) openTools(ctx context.Context) (*tools.Set, error) {
	job, settings, box := k.place.Job, k.place.Settings, k.place.Box
	// read_skill is declared only if there is a skill: one of the repository's,
	// or a built-in one for a config that asks for the tool.
	names := append(slices.Clone(job.Tools), "read_skill")
	if job.FetchContentTool {
		names = append(names, "fetch_url")
	}
	var skills []fs.FS
	if slices.Contains(job.Tools, "read_skill") {
		skills = append(skills, config.Skills())
	}
	dir := path.Clean(job.SkillsDir)
	if info, err := k.root.Stat(dir); err == nil && info.IsDir() && job.SkillsDir != "" {
		own, err := fs.Sub(k.root.FS(), dir)
		if err != nil {
			return nil, err
		}
		skills = append(skills, own)
	}
	return tools.New(ctx, names, tools.Env{
		Root: k.place.Dir, SeenAs: box.Dir(), Shell: k.place.Shell,
		CommandTimeout: job.CommandTimeout, MaxCommandTimeout: settings.Limits.CommandTimeout,
		Skills: skills, FetchHosts: settings.FetchHosts,
		Spawn: box.Spawn, Servers: settings.LanguageServers, ServerMemo: filepath.Join(settings.Env.Cache, "lsp"),
		Redact: k.place.Secrets.Redact, Unmask: k.place.Secrets.Unmask,
	})
}

// Shell runs an agent's commands in a box, with more variables.
func Shell(box *sandbox.Box, env ...string) tools.Shell {
	return func(ctx context.Context, script string, timeout time.Duration, output io.Writer) (tools.Exit, error) {
		result, err := box.Run(ctx, sandbox.Command{Args: sandbox.Shell(script), Env: env, Stdout: output, Stderr: output, Timeout: timeout})
		return tools.Exit{Code: result.ExitCode, TimedOut: result.TimedOut, Limit: result.Limit}, err
	}
}

// Tools returns the tools that the model is offered.
func (k *Kit) Tools() []tools.Tool { return k.set.Tools() }

// Config returns all of an agent's config that the job's config decides.
func (k *Kit) Config(model agentloop.Model) agentloop.Config {
	c := k.place.Job
	return agentloop.Config{
		Model: model, Tools: k.Tools(), System: k.system,
		Sampling: c.Sampling, TextCalls: c.ToolCalls == config.ToolCallsText, EchoReasoning: c.EchoReasoning,
		MaxTurns: c.MaxTurns, MaxTokens: c.MaxTokens, Timeout: c.Timeout, MaxWait: c.MaxWait,
		Window: c.Context.Window, Threshold: c.Context.Threshold,
		Notify: k.place.Warn, Redact: k.place.Secrets.Redact,
	}
}

// Close stops the language servers and lets go of the workspace.
func (k *Kit) Close() error { return errors.Join(k.set.Close(), k.root.Close()) }
