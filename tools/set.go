package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/agent/workdir"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/lsp"
)

// Env is the world in which the tools act.
type Env struct {
	// Root is the workspace on this machine.
	Root string
	// SeenAs is the workspace's path as commands see it; empty means Root.
	// The model may give absolute paths under it.
	SeenAs string
	// Shell runs the commands of the bash tool.
	Shell Shell
	// CommandTimeout limits a command; zero means two minutes. The model may
	// ask for up to five times as much.
	CommandTimeout time.Duration
	// MaxCommandTimeout, if set, caps both.
	MaxCommandTimeout time.Duration
	// CompileTimeout limits the wait for the compile errors of an edit to a Go
	// file, which are got through Shell. Zero means three seconds; below zero,
	// nothing is compiled.
	CompileTimeout time.Duration
	// Skills each hold <name>/SKILL.md. For one name, the later wins.
	Skills []fs.FS
	// FetchHosts are the hosts that fetch_url may reach: "example.com",
	// "*.example.com" or "*", each with an optional port.
	FetchHosts []string
	// Spawn starts a language server. Without it there is no lsp tool.
	Spawn func(ctx context.Context, args []string) (io.ReadWriteCloser, error)
	// Servers are the language servers; nil means lsp.Defaults.
	Servers []lsp.Server
	// ServerMemo is lsp.Options.Memo.
	ServerMemo string
	// Redact is applied before long output is cut, so that no cut splits a secret.
	Redact func(string) string
	// Unmask undoes Redact for the text that is to replace a file's: it puts the
	// file's secrets back, or says why the text cannot be written. A command is checked as a new file's text.
	Unmask func(before, after string) (string, error)
}

// Set is the tools of one agent, with what they keep between calls.
type Set struct {
	env      Env
	dir      *workdir.Dir
	tools    []Tool
	warnings []string
	outputs  outputs
	skills   []skill
	servers  *lsp.Client
	slow     backoff
}

// definition is a tool before it is bound to a Set.
type definition struct {
	name        string
	aliases     []string // in the form that fold gives
	description string
	params      []param
	writes      bool
	// prepare, if set, runs once and says whether the tool is worth declaring.
	prepare func(*Set, context.Context) (bool, error)
	run     func(*Set, context.Context, arguments) (string, error)
}

// definitions has a fixed order, so that a model server's prefix cache hits across jobs.
var definitions = []definition{
	bashTool, readTool, writeTool, editTool, lspTool, planTool, askTool, skillTool, listTool, deleteTool, fetchTool,
}

// Names returns the name of every tool.
func Names() []string {
	return phrase.Each(definitions, func(d definition) string { return d.name })
}

// New returns the named tools, less those that would have nothing to offer:
// lsp with no server, read_skill with no skill, fetch_url with no host.
func New(ctx context.Context, names []string, env Env) (*Set, error) {
	wanted := map[string]bool{}
	for _, name := range names {
		if !slices.Contains(Names(), Canonical(name)) {
			return nil, fmt.Errorf("there is no tool %q; the tools are %s", name, strings.Join(Names(), ", "))
		}
		wanted[Canonical(name)] = true
	}
	if env.Redact == nil {
		env.Redact = func(text string) string { return text }
	}
	if env.Unmask == nil {
		env.Unmask = func(_, after string) (string, error) { return after, nil }
	}
	if env.CommandTimeout <= 0 {
		env.CommandTimeout = defaultCommandTimeout
	}
	env.CompileTimeout = cmp.Or(env.CompileTimeout, defaultCompileTimeout)
	dir, err := workdir.Open(env.Root, env.SeenAs)
	if err != nil {
		return nil, err
	}
	s := &Set{env: env, dir: dir}
	for _, d := range definitions {
		useful := wanted[d.name]
		if useful && d.prepare != nil {
			if useful, err = d.prepare(s, ctx); err != nil {
				return nil, errors.Join(err, s.Close())
			}
		}
		if useful {
			s.tools = append(s.tools, s.bind(d))
		}
	}
	return s, nil
}

// scratchPath matches a path in the folder to which the prompt sends scratch
// work. Taken literally, it would make a folder named $TMPDIR in the workspace.
var scratchPath = lazy.Regexp(`^\$(TMPDIR|\{TMPDIR\})(/|$)`)

// bind puts around a tool what all share: repaired arguments, and a bounded result.
func (s *Set) bind(d definition) Tool {
	run := func(ctx context.Context, raw json.RawMessage) (string, error) {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		args, err := parseArguments(raw, d.params)
		if err != nil {
			return "", s.boundError(fmt.Errorf("%w. Call it as %s%s", err, d.name, usage(d.params)))
		}
		if d.name != bashTool.name && scratchPath().MatchString(args.path) {
			return "", errors.New("$TMPDIR is outside the workspace, so only bash can reach it; write there with cat > \"$TMPDIR/name\" <<'EOF'")
		}
		result, err := d.run(s, ctx, args)
		return s.bound(result), s.boundError(err)
	}
	return Tool{Name: d.name, Description: d.description, Schema: schemaOf(d.params), Writes: d.writes, Run: run}
}

func (s *Set) declares(name string) bool {
	return slices.ContainsFunc(s.tools, func(t Tool) bool { return t.Name == name })
}

// Tools returns the tools to declare, always in the same order.
func (s *Set) Tools() []Tool { return slices.Clone(s.tools) }

// Warnings says, a line each, what was asked for and cannot be offered.
func (s *Set) Warnings() []string { return slices.Clone(s.warnings) }

// Close stops the language servers and lets go of the workspace.
func (s *Set) Close() error {
	if s.servers != nil {
		return errors.Join(s.servers.Close(), s.dir.Close())
	}
	return s.dir.Close()
}
