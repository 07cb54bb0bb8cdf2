// Package lsp answers questions about code, and renames symbols, through
// language servers. A symbol's name is enough to ask about it.
package lsp

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Server says how to run a language server, and for which files.
type Server struct {
	// Name appears in messages. Empty means the command's name.
	Name string `yaml:"name,omitempty"`
	// Command starts the server on standard input and output. If the first
	// program of that name on the PATH cannot start, the later ones are tried.
	Command []string `yaml:"command"`
	// Extensions are the endings of its source files, such as ".go".
	Extensions []string `yaml:"extensions"`
	// Markers are patterns for file names, such as "Cargo.toml". If any are
	// given, the server is used only in a workspace with such a file.
	Markers []string `yaml:"markers,omitempty"`
	// Options are the server's own settings, passed on as they are.
	Options map[string]any `yaml:"options,omitempty"`
}

// Defaults returns the servers for Go, Rust, Python, and TypeScript with JavaScript.
func Defaults() []Server {
	type options = map[string]any
	return []Server{{
		Command:    []string{"gopls"},
		Extensions: []string{".go"},
		Options:    options{"pullDiagnostics": true, "symbolScope": "workspace", "linksInHover": false},
	}, {
		Command:    []string{"rust-analyzer"},
		Extensions: []string{".rs"},
		Markers:    []string{"Cargo.toml", "rust-project.json"},
		// A question must not start a build, which is slow and leaves files behind.
		Options: options{
			"checkOnSave":  false,
			"cachePriming": options{"enable": false},
			"cargo":        options{"buildScripts": options{"enable": false}},
			"procMacro":    options{"enable": false},
			"diagnostics":  options{"experimental": options{"enable": true}},
			"workspace":    options{"symbol": options{"search": options{"kind": "all_symbols"}}},
		},
	}, {
		Command:    []string{"ty", "server"},
		Extensions: []string{".py", ".pyi"},
		Markers:    []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "__init__.py", "test_*.py"},
	}, {
		Command:    []string{"tsc", "--lsp", "--stdio"},
		Extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"},
		Markers:    []string{"*.ts", "*.tsx", "package.json", "jsconfig.json"},
		// Without aliases, renaming the variable in { total } changes the object's key too.
		Options: options{"preferences": options{"useAliasesForRenames": true}},
	}}
}

// Check reports what is wrong with a configured server.
func (s Server) Check() error {
	if len(s.Command) == 0 || s.Command[0] == "" {
		return errors.New("a language server needs a command, such as [gopls]")
	}
	if len(s.Extensions) == 0 {
		return fmt.Errorf("language server %s needs extensions, such as [.go]", s.name())
	}
	for _, marker := range s.Markers {
		if _, err := path.Match(marker, ""); err != nil {
			return fmt.Errorf("language server %s: marker %q is not a file name pattern", s.name(), marker)
		}
	}
	return nil
}

func (s Server) name() string {
	return cmp.Or(s.Name, path.Base(s.Command[0]))
}

func (s Server) handles(name string) bool {
	ext := path.Ext(name)
	return ext != "" && slices.ContainsFunc(s.Extensions, func(e string) bool {
		return strings.EqualFold(strings.TrimLeft(e, "*."), ext[1:])
	})
}

// advice says how to get a server that does not start.
func (s Server) advice() string {
	switch s.Command[0] {
	case "gopls":
		return "run `go install golang.org/x/tools/gopls@latest` and put it on the PATH"
	case "rust-analyzer":
		return "run `rustup component add rust-analyzer`, or install your system's package"
	case "ty":
		return "run `uv tool install ty` or `pipx install ty`"
	case "tsc":
		return "run `npm install --global typescript@7`"
	}
	return "install it, or correct its command"
}
