package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/sandbox/egress"
	"example.com/mm/lsp"
	"example.com/mm/queue"
)

// Worker is what only the owner of a worker can set. An embedded submit works
// under the same settings.
type Worker struct {
	Env *Env `yaml:"-"`

	// Models are offered by name, beside those that the environment gives.
	Models map[string]Model `yaml:"models"`
	// DefaultModel serves the jobs that name none.
	DefaultModel string `yaml:"defaultModel"`
	// AllowRepos are the patterns of the repositories that mm-worker takes.
	AllowRepos  []string      `yaml:"allowRepos"`
	Concurrency int           `yaml:"concurrency"`
	Lease       time.Duration `yaml:"lease"`
	// Pools are those whose jobs the worker takes; none means the default one.
	Pools []string `yaml:"pools"`
	// Drain is how long a worker that is told to stop lets its jobs go on.
	Drain time.Duration `yaml:"drain"`
	// Retention is how long an ended job is kept; 0 is for ever.
	Retention time.Duration `yaml:"retention"`
	// CacheMB caps the mirrors and build caches.
	CacheMB int   `yaml:"cacheMB"`
	Pace    Paces `yaml:"pace"`
	// Git is who commits; by default, the user.
	Git     Identity `yaml:"git"`
	Sandbox Sandbox  `yaml:"sandbox"`
	// FetchHosts are the hosts that fetch_url may reach.
	FetchHosts []string `yaml:"fetchHosts"`
	// LanguageServers replace the default ones.
	LanguageServers []lsp.Server `yaml:"languageServers"`
	Limits          Limits       `yaml:"limits"`
	Triggers        Triggers     `yaml:"triggers"`
	Notify          Notify       `yaml:"notify"`

	// Private are the files and folders that no job may see.
	Private []string `yaml:"-"`
	// Version is the program's.
	Version string `yaml:"-"`
}

// Identity is a git author, and how its commits are signed.
type Identity struct {
	Name  string `yaml:"name"`
	Email string `yaml:"email"`
	// SigningKey is the path of an ssh key, or with the SigningFormat gpg, a key's id.
	SigningKey    string `yaml:"signingKey"`
	SigningFormat string `yaml:"signingFormat"`
}

// Sandbox is what a job's commands may reach.
type Sandbox = sandbox.Options

// LoadWorker reads a worker's settings from a file; with an empty path, from
// $MM_HOME/worker.yaml if there is one.
func LoadWorker(env *Env, path string) (Worker, error) {
	w := Worker{
		Env: env, Models: map[string]Model{}, Concurrency: 1, Lease: 30 * time.Second,
		Sandbox: Sandbox{Mode: "auto", Network: "deps"}, Limits: Limits{ChangeMB: 50, TranscriptMB: 64, Attempts: 3},
		Drain: 20 * time.Second, CacheMB: 20_000, Triggers: defaultTriggers,
	}
	file := cmp.Or(path, filepath.Join(env.Home, "worker.yaml"))
	text, err := ReadFile(file)
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		return w, err
	}
	if err := (document{name: file, misplaced: jobsAlone}).decode(text, &w); err != nil {
		return w, err
	}
	if err := w.addEnvModels(); err != nil {
		return w, err
	}
	if err := w.guardSigningKey(file); err != nil {
		return w, err
	}
	return w, w.learnSecrets(file)
}

// learnSecrets reads every secret once, so that it is redacted even if it is
// never used, and notes the files that hold any.
func (w *Worker) learnSecrets(file string) error {
	names := slices.Clone(secretNames)
	for _, model := range w.Models {
		if model.KeyEnv != "" {
			names = append(names, model.KeyEnv)
		}
	}
	if w.Notify.URLEnv != "" {
		names = append(names, w.Notify.URLEnv)
	}
	paths := append([]string{w.Env.Home, w.Env.Cache, file, w.Env.Get("NATS_CREDS"), w.Env.Get("NATS_KEY")}, w.Env.files...)
	for _, name := range names {
		if _, err := w.Env.Secret(name); err != nil {
			return err
		}
		if slices.Contains(w.Sandbox.PassEnv, name) {
			return fmt.Errorf("%s: sandbox.passEnv would give the secret %s to the agent; take it out", file, name)
		}
		// A secret that another source overrides is a secret still.
		for _, source := range w.Env.sources {
			if overridden, _ := secretFrom(source, name); overridden != "" {
				w.Env.Secrets.Add(overridden)
				if name == w.Notify.URLEnv {
					w.hideParts(overridden)
				}
			}
			paths = append(paths, strings.TrimSpace(source(name+"_FILE")))
		}
	}
	for _, path := range paths {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			w.Private = append(w.Private, abs)
		}
	}
	return nil
}

func jobsAlone(key string) string {
	if theirs := spelling(reflect.TypeFor[Job](), key); theirs != "" && theirs != "model" {
		return fmt.Sprintf("unknown key %q: it belongs in a job config, such as the repository's %s", key, RepoFile)
	}
	return ""
}

func (w *Worker) check() (key, want string) {
	w.Sandbox.Mode, w.Sandbox.Network = fold(w.Sandbox.Mode), fold(w.Sandbox.Network)
	for i, pool := range w.Pools {
		w.Pools[i] = fold(pool)
	}
	w.Git.SigningFormat = fold(w.Git.SigningFormat)
	l := w.Limits
	rules := []rule{
		{"concurrency", w.Concurrency > 0, "at least 1"},
		{"lease", w.Lease >= time.Second, "at least 1s"},
		{"pools", !slices.ContainsFunc(w.Pools, func(pool string) bool { return queue.CheckPool(pool) != nil }), "names of up to 32 letters, digits and hyphens"},
		{"drain", w.Drain >= 0, "0 or more"},
		{"retention", w.Retention == 0 || w.Retention >= time.Second, "0, to keep jobs for ever, or a time such as 2160h"},
		{"cacheMB", w.CacheMB > 0, "at least 1"},
		{"pace", w.Pace.valid(), "a gap of 0 or more, and a perHour from 0, for no limit, to 20000"},
		{"git", (w.Git.Name == "") == (w.Git.Email == ""), "both a name and an email"},
		{"git.signingFormat", slices.Contains([]string{"", "ssh", "gpg"}, w.Git.SigningFormat), "ssh or gpg"},
		{"git.signingFormat", w.Git.SigningFormat == "" || w.Git.SigningKey != "", "left out, or given with a signingKey"},
		{"sandbox.mode", slices.Contains(sandbox.Modes, w.Sandbox.Mode), oneOf(sandbox.Modes)},
		{"sandbox.network", slices.Contains([]string{"off", "deps", "on"}, w.Sandbox.Network), "off, deps or on"},
		{"fetchHosts", egress.Check(w.FetchHosts) == nil, "hosts such as example.com, *.example.com or *, each with an optional :port"},
		{"notify.urlEnv", w.Notify.URLEnv == "" || variableName().MatchString(w.Notify.URLEnv), "the name of the variable that holds the address"},
		{"limits", min(l.MaxTurns, l.MaxTokens, l.Repairs, l.Tries) >= 0 && min(l.Timeout, l.MaxWait, l.CommandTimeout, l.ValidateTimeout) >= 0, "0 or more, each"},
		{"limits.changeMB", l.ChangeMB > 0, "at least 1"},
		{"limits.transcriptMB", l.TranscriptMB > 0, "at least 1"},
		{"limits.attempts", l.Attempts > 0, "at least 1"},
	}
	for _, name := range slices.Sorted(maps.Keys(w.Models)) {
		model, key := w.Models[name], "models."+name
		rules = append(rules,
			rule{key, model.URL != "", "a model with its url, such as {url: http://127.0.0.1:8080/v1}"},
			rule{key + ".keyEnv", model.KeyEnv == "" || variableName().MatchString(model.KeyEnv), "the name of the variable that holds the key, not the key"},
			rule{key + ".api", model.API == "" || slices.Contains(apis, fold(model.API)), oneOf(apis)},
			rule{key + ".concurrency", model.Concurrency >= 0, "0, for no limit, or more"},
			rule{key + ".window", model.Window == 0 || model.Window >= minWindow, windowSizes})
	}
	for _, server := range w.LanguageServers {
		err := server.Check()
		rules = append(rules, rule{"languageServers", err == nil, fmt.Sprint("servers that can be used: ", err)})
	}
	return firstBroken(append(rules, w.Triggers.rules()...)...)
}
