// Package interactive runs the agent of a queued job in a person's own folder, with no
// queue. A Session turns the loop's record into one stream of events, and asks
// before each change or command; a Front shows the one and answers the other.
package interactive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/agent/setup"
	"example.com/mm/internal/config"
)

// Choices are what the user said, as opposed to what a repository or a job says.
type Choices struct {
	Settings       config.Worker
	Profile, Model string
	Config         config.Layer
	// Job, if set, is the queued job to go on with.
	Job *Job
	// Once is set when the session ends with its first request.
	Once bool
}

// Desk is a folder and the config that applies there. Making one runs nothing of the folder's.
type Desk struct {
	// Root is the workspace: the top of the checkout, or else the folder itself.
	Root string
	// Yolo is true if nothing is shown for approval.
	Yolo bool

	choices  Choices
	subdir   string // where the user is, relative to Root
	checkout bool   // Root is the top of a git checkout
	config   config.Job
	// ownEnv is the env that the user's own config sets.
	ownEnv   map[string]string
	warnings []string
}

// At reads what applies in dir, and refuses a folder that no agent should be given.
func At(ctx context.Context, dir string, choices Choices) (*Desk, error) {
	d := &Desk{choices: choices}
	if err := d.locate(ctx, dir); err != nil {
		return nil, err
	}
	return d, d.configure()
}

func (d *Desk) locate(ctx context.Context, dir string) (err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	d.Root = realPath(dir)
	home := realPath(d.choices.Settings.Env.Get("HOME"))
	// A repository of dotfiles around the home is not the project. Nor is a
	// work tree elsewhere, which a stranger's .git/config may name.
	if local, err := gitops.InspectLocal(ctx, d.Root); err == nil && !local.Bare && !within(home, local.Root) && within(d.Root, local.Root) {
		if _, err := os.Lstat(filepath.Join(local.Root, ".git")); err == nil {
			d.subdir, _ = filepath.Rel(local.Root, d.Root) // the one is within the other
			d.Root, d.checkout = local.Root, true
		}
	}
	const fix = "; start it in a project's folder"
	switch {
	case within(home, d.Root) || d.Root == "/":
		return fmt.Errorf("the agent could read and change all of %s, your keys included"+fix, d.Root)
	case !d.checkout && filepath.Dir(d.Root) == home && strings.HasPrefix(filepath.Base(d.Root), "."):
		return fmt.Errorf("%s holds settings, and perhaps keys"+fix, d.Root)
	case strings.Contains(d.Root+"/", "/.git/"):
		return fmt.Errorf("%s belongs to git"+fix, d.Root)
	}
	for _, path := range d.choices.Settings.Private {
		if _, err := os.Lstat(path); within(d.Root, realPath(path)) && err == nil {
			return fmt.Errorf("%s holds mm's own state"+fix, path)
		}
		if within(realPath(path), d.Root) || within(path, d.Root) {
			return fmt.Errorf("%s holds mm's own settings, keys or state, and the agent could read and change it; move it out of %s", path, d.Root)
		}
	}
	return nil
}

// configure lays the configs over each other as a job does. Only the user's own can switch approvals off.
func (d *Desk) configure() error {
	root, err := os.OpenRoot(d.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	repos, err := setup.RepoConfig(root.FS())
	if err != nil {
		return err
	}
	c := d.choices
	own, err := config.Resolve(c.Profile, c.Config)
	if err != nil {
		return err
	}
	spec := cmp.Or(c.Job, &Job{}).Spec
	all, err := config.Resolve(cmp.Or(c.Profile, spec.Profile), repos, config.Layer{Name: "the job's config", Text: spec.Config}, c.Config)
	if err != nil {
		return err
	}
	d.config, d.ownEnv = c.Settings.Limits.Cap(all), own.Env
	return d.chooseYolo(own, all)
}

// chooseYolo says where yolo comes from, since one who names a profile may not know that it has it.
func (d *Desk) chooseYolo(own, all config.Job) error {
	source := "AGENT_YOLO"
	switch value := d.choices.Settings.Env.Get(source); strings.ToLower(value) {
	case "true", "1", "yes", "on":
		d.Yolo = true
	case "false", "0", "no", "off":
	case "":
		if d.Yolo = own.Yolo && all.Yolo; all.Yolo && !own.Yolo {
			d.warnings = append(d.warnings, "yolo is ignored, since it comes from "+config.RepoFile+" or a job; to turn it on, set AGENT_YOLO=true")
		}
		source = d.choices.Config.Name
		if profile, err := config.Resolve(own.Profile); err == nil && profile.Yolo {
			source = "the profile " + own.Profile
		}
	default:
		return fmt.Errorf("AGENT_YOLO is %q; make it true or false", value)
	}
	if d.Yolo {
		d.warnings = append(d.warnings, source+" turns yolo on, so files are changed and commands run without asking; to be asked, set AGENT_YOLO=false")
	}
	return nil
}

// Profile returns the name of the profile in use.
func (d *Desk) Profile() string { return d.config.Profile }

// within reports whether path is dir or lies in it.
func within(path, dir string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// realPath resolves a path's links, as far as it exists.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, os.ErrNotExist) && parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return cmp.Or(resolved, path)
}
