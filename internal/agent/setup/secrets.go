package setup

import (
	"context"
	"os"
	"strings"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// Secrets returns the Redactor of one job or conversation. It knows the worker's secrets, and those among the variables that commands get.
func Secrets(settings config.Worker, env map[string]string) *safetext.Redactor {
	secrets := settings.Env.Secrets.Child()
	for _, name := range settings.Sandbox.PassEnv {
		secrets.AddVariable(name, os.Getenv(name))
	}
	return withVariables(secrets, env)
}

func withVariables(secrets *safetext.Redactor, env map[string]string) *safetext.Redactor {
	for name, value := range env {
		secrets.AddVariable(name, value)
	}
	return secrets
}

// Shown returns what was submitted as it may be printed or served, with its secrets masked. The stored spec keeps them, for a retry.
func Shown(spec queue.Spec) queue.Spec {
	secrets := withVariables(safetext.NewRedactor(), OwnEnv(spec))
	for _, text := range []*string{&spec.Request, &spec.Background, &spec.Title, &spec.Config, &spec.Run, &spec.If, &spec.Each, &spec.EachCheck} {
		*text = secrets.Redact(*text)
	}
	spec.Replaced = nil
	if spec.Checks != nil {
		spec.Checks = phrase.Each(spec.Checks, secrets.Redact)
	}
	return spec
}

// OwnEnv returns the variables that a job's own config sets. Those of the repository's config are tracked, and so no secret.
// It adds, under longer names, those of the configs that this one replaced: the job's commands and files may still hold them.
func OwnEnv(spec queue.Spec) map[string]string {
	env := map[string]string{}
	for i, text := range append([]string{spec.Config}, spec.Replaced...) {
		if text == "" {
			continue
		}
		own, _ := config.Resolve(spec.Profile, config.Layer{Text: text}) // one that cannot be read fails its job
		for name, value := range own.Env {
			env[strings.Repeat("OLD_", i)+name] = value
		}
	}
	return env
}

var forReaders = lazy.Regexp(`(?i)(^|/)(_?examples?|samples?|docs?)/|\.(md|mdx|rst|adoc|example|sample)$`)

// Leak names the secret that a push of the item would publish, or returns "". A personal item is from the submitter's own folder.
func Leak(ctx context.Context, secrets *safetext.Redactor, repo *gitops.Repo, item gitops.Item, personal bool) (string, error) {
	change := safetext.Change{
		Path: item.Path, Before: item.Before, After: item.Data,
		Sample: gate.IsForTests(item.Path) || forReaders().MatchString(item.Path), Personal: personal,
	}
	return secrets.Leak(change, func(values []string) ([]string, error) { return repo.Tracked(ctx, values) })
}
