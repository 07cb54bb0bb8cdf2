package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"example.com/mm/internal/safetext"
)

// Env is the environment of an mm program. The process's own variables win over
// an --env-file, which wins over $MM_HOME/.env. The files' variables are not
// exported, so no child process sees them.
type Env struct {
	// Home holds durable state, and Cache what is safe to delete.
	Home, Cache string
	// Secrets knows every secret that has been read so far.
	Secrets *safetext.Redactor

	lookup func(string) string
	vars   map[string]string
	files  []string
}

// secretNames are the variables that hold secrets, apart from the keys of named models.
var secretNames = []string{"OPENAI_API_KEY", "GEMINI_API_KEY", "GITHUB_TOKEN", "GH_TOKEN", "GITEA_TOKEN", "MM_WEBHOOK_SECRET"}

// LoadEnv reads the environment. An empty envFile means none. A .env in the
// current folder is never read: it may be a stranger's.
func LoadEnv(lookup func(string) string, envFile string) (*Env, error) {
	e := &Env{Secrets: safetext.NewRedactor(), lookup: lookup, vars: map[string]string{}}
	if envFile != "" {
		if err := e.read(envFile); err != nil {
			return nil, err
		}
	}
	var err error
	if e.Home, err = e.folder("MM_HOME", "XDG_STATE_HOME", ".local/state"); err != nil {
		return nil, err
	}
	if err := e.read(filepath.Join(e.Home, ".env")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	e.Cache, err = e.folder("MM_CACHE", "XDG_CACHE_HOME", ".cache")
	return e, err
}

// read adds the variables of a file that no earlier file set.
func (e *Env) read(path string) error {
	text, err := ReadFile(path)
	if err != nil {
		return err
	}
	vars, err := godotenv.Unmarshal(text)
	if _, nameless := vars[""]; err != nil || nameless {
		// The parser's own message quotes the file, secrets and all.
		return fmt.Errorf("%s, line %d: expected NAME=value, with any quote closed", path, firstBadLine(text))
	}
	maps.Copy(vars, e.vars)
	e.vars, e.files = vars, append(e.files, path)
	return nil
}

// firstBadLine returns the line that follows the longest start of text that parses.
func firstBadLine(text string) int {
	lines := strings.SplitAfter(text, "\n")
	for n := len(lines) - 1; n > 0; n-- {
		if _, err := godotenv.Unmarshal(strings.Join(lines[:n], "")); err == nil {
			return n + 1
		}
	}
	return 1
}

func (e *Env) folder(name, xdg, underHome string) (string, error) {
	switch {
	case e.Get(name) != "":
		return filepath.Abs(e.Get(name))
	case filepath.IsAbs(e.Get(xdg)):
		return filepath.Join(e.Get(xdg), "mm"), nil
	case e.Get("HOME") != "":
		return filepath.Join(e.Get("HOME"), underHome, "mm"), nil
	}
	return "", fmt.Errorf("there is no home folder; set %s", name)
}

// Get returns a variable, or "" if it is not set.
func (e *Env) Get(name string) string {
	return cmp.Or(strings.TrimSpace(e.lookup(name)), strings.TrimSpace(e.vars[name]))
}

// Secret returns the first of the named secrets that is set, or "". Each is a
// variable, or the file that NAME_FILE names, which is read anew on every call.
func (e *Env) Secret(names ...string) (string, error) {
	for _, name := range names {
		secret := e.Get(name)
		if path := e.Get(name + "_FILE"); path != "" {
			text, err := ReadFile(path)
			if err != nil {
				return "", fmt.Errorf("%s_FILE: %w", name, err)
			}
			secret = strings.TrimSpace(text)
		}
		if secret != "" {
			e.Secrets.Add(secret)
			return secret, nil
		}
	}
	return "", nil
}

func (e *Env) hasSecret(name string) bool { return e.Get(name) != "" || e.Get(name+"_FILE") != "" }
