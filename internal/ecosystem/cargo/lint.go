package cargo

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

const (
	clippyConfig  = `^\.?clippy\.toml$`
	rustfmtConfig = `^\.?rustfmt\.toml$`
)

var (
	clippyCall = lazy.Regexp(`(?m)^[^#\n]*\bcargo (?:\+\S+ )?clippy\b.*`)
	clippyFlag = lazy.Regexp(`\s(--all-targets|--all-features|--tests)\b|\s-([ADW]) ?([\w:-]+)`)
	fmtCall    = lazy.Regexp(`(?m)^[^#\n]*\bcargo (\+nightly\S* )?fmt\b.*--check`)
	ciFile     = lazy.Regexp(`^(\.\w+/workflows/[^/]+|\.\w+-ci\.yml)$`)
)

// linters returns clippy and rustfmt, each if the repository has its settings, or runs it in a recipe or in CI.
func (t *crates) linters(w *workspace, recipes []string) (aimed []ecosystem.Aimed) {
	runs := strings.Join(recipes, "\n")
	for _, file := range t.Files {
		if ciFile().MatchString(file) {
			runs += "\n" + string(t.Read(file))
		}
	}
	if ecosystem.IsSample(w.dir) {
		runs = "" // those commands are for the main project
	}
	add := func(linter, command, script string) {
		c := cargoCheck(w.dir, command)
		c.Script, c.Linter, c.Lints = ecosystem.InFolder(w.dir, "{ "+script+"; }"), linter, ecosystem.Configured
		aimed = append(aimed, ecosystem.Aimed{Check: c})
	}
	setsLints := func(c *crate) bool {
		return len(c.Lints.Clippy) > 0 || c.Workspace != nil && len(c.Workspace.Lints.Clippy) > 0
	}
	if call := clippyCall().FindString(runs); call != "" || t.configures(w, clippyConfig) || slices.ContainsFunc(w.members, setsLints) {
		targets, levels := clippyFlags(call)
		command := "cargo clippy --workspace" + targets
		// A lint that is denied would keep the crates after it from being checked.
		add("clippy", command, command+" --message-format short -- --cap-lints warn"+levels)
	}
	// The stable rustfmt would lay code out otherwise than a nightly one, or than settings that only that one has.
	if call := fmtCall().FindStringSubmatch(runs); call == nil && t.configures(w, rustfmtConfig) || call != nil && call[1] == "" {
		add("rustfmt", "cargo fmt --all --check", `files=$(cargo fmt --all -- --check -l 2>&1) && exit; [[ $files == *"nightly channel"* ]] || `+
			`sed -n 's/.*\.rs$/&:1: & is not formatted; run cargo fmt/p' <<<"${files//"$PWD/"/}"; exit 1`)
	}
	return aimed
}

// clippyFlags returns what a command of the repository's says about the targets to check, and the levels of lints.
func clippyFlags(call string) (targets, levels string) {
	for _, flag := range clippyFlag().FindAllStringSubmatch(call, -1) {
		switch {
		case flag[1] != "" && !strings.Contains(targets, flag[1]):
			targets += " " + flag[1]
		case flag[2] != "":
			levels += " -" + flag[2] + flag[3]
		}
	}
	return targets, levels
}

// configures reports whether a workspace has a settings file in or above one of its crates.
func (t *crates) configures(w *workspace, config string) bool {
	name := regexp.MustCompile(config)
	return slices.ContainsFunc(t.Files, func(file string) bool {
		return path.Ext(file) == ".toml" && name.MatchString(path.Base(file)) &&
			slices.ContainsFunc(w.members, func(c *crate) bool { return ecosystem.Within(path.Dir(file), c.dir+"/") })
	})
}
