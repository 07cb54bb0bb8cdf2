package gate

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// check is one command that a tree is judged by.
type check struct {
	// ID is the same for the same check on the base and on the result.
	ID string
	// Command is how people know it; Script is what runs.
	Command, Script string
	Required        bool
	// Builds says that the tree does not build if it fails.
	Builds bool
	// Installs opens the package sources to it, as to setup.
	Installs bool
	// Default marks one that the gate found by itself.
	Default bool
}

// checks returns what runs on the result, and what of that runs on the base.
func (c Config) checks(base, result *tree) (onResult, onBase []check) {
	if c.Checks == nil {
		onResult, onBase = defaultChecks(result, base), defaultChecks(base, base)
	} else {
		onResult, onBase = configured(c.Checks, false), configured(c.Checks, false)
	}
	required := configured(c.Require, true)
	return append(onResult, required...), append(onBase, required...)
}

var buildCommand = regexp.MustCompile(`^(cargo (build|check)|npm run build)( [^;&|]*)?$`)

func configured(commands []string, required bool) []check {
	var checks []check
	for _, command := range commands {
		command = strings.TrimSpace(command)
		c := check{ID: "check " + command, Command: command, Script: command, Required: required, Builds: buildCommand.MatchString(command)}
		if required {
			c.ID = "required " + command
		}
		if command != "" && !slices.Contains(checks, c) {
			checks = append(checks, c)
		}
	}
	return checks
}

// defaultChecks finds the checks for a tree in it and in its base together, so
// that removing a manifest removes no check.
func defaultChecks(t, base *tree) []check {
	checks := slices.Concat(goChecks(t, base), cargoChecks(t, base), npmChecks(t, base))
	for i, c := range checks {
		checks[i].Default = true
		if c.Script == "" {
			checks[i].Script = c.Command
		}
		if c.ID == "" {
			checks[i].ID = c.Command
		}
	}
	return checks
}

const testCommand = "go test -count=1 ./..."

func goChecks(t, base *tree) []check {
	dirs := maps.Clone(base.modules)
	maps.Copy(dirs, t.modules)
	var builds, tests []check
	for _, dir := range slices.Sorted(maps.Keys(dirs)) {
		if !t.holdsGo(dir) {
			continue
		}
		prefix := ""
		if dir != "." {
			prefix = "cd " + shellWord("./"+dir) + " && "
		}
		if work, root := t.workspace(dir); work != nil && t.modules[dir] != nil &&
			!slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(root, use.Path) == dir }) {
			prefix += "GOWORK=off "
		}
		// With one main package, go would write its binary, perhaps over a folder or a tracked file.
		builds = append(builds, check{ID: "go build " + dir, Command: prefix + "go build ./...", Script: prefix + "go build -o /dev/null ./...", Builds: true})
		tests = append(tests, check{ID: "go test " + dir, Command: prefix + testCommand})
	}
	return append(builds, tests...)
}

// hadNothingToDo reports whether a default Go check failed only for want of packages.
func (c check) hadNothingToDo(output string) bool {
	return c.Default && nothingToDo.MatchString(output)
}

var nothingToDo = regexp.MustCompile(`^(go: warning: "\./\.\.\." matched no packages\n)?(go: )?no (packages to (test|build)|main packages to build)\n$`)

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func cargoChecks(t, base *tree) []check {
	if !t.has("Cargo.toml") && !base.has("Cargo.toml") {
		return nil
	}
	return []check{{Command: "cargo build --workspace", Builds: true}, {Command: "cargo test --workspace --no-fail-fast"}}
}

// npmPackage is what the gate reads of a package.json.
type npmPackage struct {
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
	Workspaces                                          json.RawMessage
}

func (t *tree) npmPackage(name string) npmPackage { return npmPackageOf(t.read(name)) }

func npmPackageOf(text []byte) npmPackage {
	var p npmPackage
	_ = json.Unmarshal(text, &p) // if it is broken, npm says so
	return p
}

func (p npmPackage) dependencies() []string {
	var names []string
	for _, set := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	return names
}

func (p npmPackage) has(script string) bool {
	// The second is what `npm init` writes.
	return p.Scripts[script] != "" && !strings.Contains(p.Scripts[script], "no test specified")
}

func npmChecks(t, base *tree) []check {
	now, was := t.npmPackage("package.json"), base.npmPackage("package.json")
	var checks []check
	if now.has("build") || was.has("build") {
		checks = append(checks, check{Command: "npm run build", Builds: true})
	}
	if now.has("test") || was.has("test") {
		checks = append(checks, check{Command: "npm test"})
	}
	if len(checks) == 0 || len(now.dependencies()) == 0 && now.Workspaces == nil {
		return checks
	}
	install := check{ID: "npm install", Command: "npm install --no-package-lock", Installs: true}
	if t.has("package-lock.json") || t.has("npm-shrinkwrap.json") {
		install.Command = "npm ci"
	}
	return append([]check{install}, checks...)
}
