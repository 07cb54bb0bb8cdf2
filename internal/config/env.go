package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"example.com/mm/internal/text/safetext"
)

// Env is the environment of an mm program. The process's own variables win over
// an --env-file, which wins over $MM_HOME/.env. The files' variables are not
// exported, so no child process sees them.
type Env struct {
	// Home holds durable state, and Cache what is safe to delete.
	Home, Cache string
	// Secrets knows every secret that has been read so far.
	Secrets *safetext.Redactor

	sources []func(name string) string // the first wins
	files   []string
}

// HTTPToken names the secret that guards the dashboard and its API.
const HTTPToken = "MM_HTTP_TOKEN"

// secretNames are the variables that hold secrets, apart from the keys of named models. RegisterForge adds to them.
var secretNames = []string{"OPENAI_API_KEY", "GEMINI_API_KEY", "MM_WEBHOOK_SECRET", HTTPToken, "NATS_PASSWORD"}

// LoadEnv reads the environment. An empty envFile means none. A .env in the
// current folder is never read: it may be a stranger's.
func LoadEnv(lookup func(string) string, envFile string) (*Env, error) {
	e := &Env{Secrets: safetext.NewRedactor(), sources: []func(string) string{lookup}}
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

// read adds a file's variables, below those that there are.
func (e *Env) read(path string) error {
	text, err := ReadFile(path)
	if err != nil {
		return err
	}
	vars, err := parseEnvFile(text, e.Get)
	if err != nil {
		return fmt.Errorf("%s, %w", path, err)
	}
	e.sources = append(e.sources, func(name string) string { return vars[strings.ToUpper(name)] })
	e.files = append(e.files, path)
	return nil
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
	for _, source := range e.sources {
		if value := strings.TrimSpace(source(name)); value != "" {
			return value
		}
	}
	return ""
}

// Secret returns the first of the named secrets that is set, or "". Each is a
// variable, or the file that NAME_FILE names, which is read anew on every call.
func (e *Env) Secret(names ...string) (string, error) {
	for _, source := range e.sources {
		for _, name := range names {
			secret, err := secretFrom(source, name)
			if secret != "" {
				e.Secrets.Add(secret)
			}
			if secret != "" || err != nil {
				return secret, err
			}
		}
	}
	return "", nil
}

func secretFrom(source func(string) string, name string) (_ string, err error) {
	text, path := source(name), strings.TrimSpace(source(name+"_FILE"))
	if path != "" {
		if text, err = ReadFile(path); err != nil {
			return "", fmt.Errorf("%s_FILE: %w", name, err)
		}
	}
	if strings.HasSuffix(name, "_PRIVATE_KEY") {
		return tidyPEM(text), nil
	}
	if path != "" && strings.ContainsAny(strings.TrimSpace(text), "\r\n") {
		return "", fmt.Errorf("%s_FILE: %s has several lines; leave only the secret in it", name, path)
	}
	return strings.TrimSpace(text), nil
}

func (e *Env) hasSecret(name string) bool { return e.Get(name) != "" || e.Get(name+"_FILE") != "" }
