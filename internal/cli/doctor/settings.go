package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"example.com/mm/internal/config"
	"example.com/mm/internal/sandbox"
)

// load reads the settings. Where they are wrong it falls back on the defaults,
// so that one run finds the other faults too.
func (d *doctor) load() (findings []Finding) {
	env, err := d.Env()
	if err != nil {
		findings = one(broken("settings", err.Error(),
			"Correct the file or variable named; a file of variables has one NAME=value to a line. Until then, the doctor ignores --env-file."))
		if env, err = config.LoadEnv(os.Getenv, ""); err != nil {
			return findings
		}
	}
	file := cmp.Or(d.Config, filepath.Join(env.Home, "worker.yaml"))
	if d.settings, err = config.LoadWorker(env, d.Config); err != nil {
		findings = append(findings, broken("settings", err.Error(),
			"Correct the file or variable named; docs/configuration.md lists each key. Until then, the doctor uses the defaults and the environment."))
		d.settings, _ = config.LoadWorker(env, os.DevNull) // a fault of the environment's was reported just now, or will be next time
	}
	if d.Sandbox != "" && !slices.Contains(sandbox.Modes, d.Sandbox) {
		return append(findings, broken("settings", "there is no sandbox mode "+d.Sandbox, "Give --sandbox one of auto, bubblewrap, landlock and none."))
	}
	d.settings.Sandbox.Mode = cmp.Or(d.Sandbox, d.settings.Sandbox.Mode)
	if len(findings) > 0 {
		return findings
	}
	if _, err := os.Stat(file); err != nil {
		return one(fine("settings", "the defaults, since there is no %s", file))
	}
	return one(fine("settings", "%s", file))
}
