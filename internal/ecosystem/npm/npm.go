// Package npm is the ecosystem of JavaScript's packages.
package npm

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// Ecosystem is JavaScript and TypeScript with npm.
type Ecosystem struct{}

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	return ecosystem.Traits{
		Name:       "JavaScript",
		Extensions: extensions,
		Manifests:  []string{manifestName, "package-lock.json"},
		Pins:       []string{"package-lock.json"},
		Vendor:     "node_modules",
		Programs:   []string{"node", "npm"},
		Linters: []ecosystem.Linter{
			{Name: "eslint", Config: `^(\.eslintrc(\.\w+)?|eslint\.config\.\w+)$`},
			{Name: "biome", Config: `^biome\.jsonc?$`},
			{Name: "prettier", Config: `^(\.prettierrc(\.\w+)?|prettier\.config\.\w+)$`},
		},
		Settings: `(^|/)(\.npmrc|\.mocharc\.\w+|(jest|vitest|ava)\.config\.\w+)$`,
		Builds:   `^npm run build( [^;&|]*)?$`,
		Lenient:  `--passWithNoTests`,
		Runners: map[string]*ecosystem.Runner{
			"node --test": Runner, "npm test": Runner, "jest": Runner, "vitest": Runner, "mocha": Runner, "ava": Runner, "tap": Runner,
		},
		Wrappers:      []string{"npx", "c8", "nyc", "cross-env"},
		Noise:         `^\s*at .*\(?node:`,
		Syntax:        &syntax,
		FollowImports: followImports,
	}
}

var extensions = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}

// Runner has the flags of all the usual runners, since `npm test` passes its own on to any of them.
var Runner = &ecosystem.Runner{
	Filters: "test-name-pattern= test-skip-pattern= test-only test-shard= t= testNamePattern= testPathPattern= testPathPatterns= " +
		"testPathIgnorePatterns= testMatch= onlyChanged changed changedSince= shard= selectProjects= project= g= grep= f= fgrep= " +
		"invert ignore= exclude= m= match= k= deselect= dry-run",
	Extras: "recursive workspaces",
	Others: "c= config= r= require= import= loader= env-file= file= reporter= test-reporter= test-reporter-destination= cov=",
}

const manifestName = "package.json"

type packages struct{ *ecosystem.Tree }

// Read implements ecosystem.Ecosystem.
func (Ecosystem) Read(t *ecosystem.Tree) ecosystem.Projects { return packages{t} }

func (t packages) Checks(base ecosystem.Projects) []ecosystem.Check {
	now, was := manifestOf(t.Read(manifestName)), manifestOf(base.(packages).Read(manifestName))
	var checks []ecosystem.Check
	if now.has("build") || was.has("build") {
		checks = append(checks, ecosystem.Check{Command: "npm run build", Builds: true})
	}
	if now.has("test") || was.has("test") {
		checks = append(checks, ecosystem.Check{Command: "npm test"})
	}
	if len(checks) == 0 || len(now.dependencies()) == 0 && now.Workspaces == nil {
		return checks
	}
	install := ecosystem.Check{ID: "npm install", Command: "npm install --no-package-lock", Installs: true}
	if t.Has("package-lock.json") || t.Has("npm-shrinkwrap.json") {
		install.Command = "npm ci"
	}
	return append([]ecosystem.Check{install}, checks...)
}

func (t packages) NamesTests() bool { return false }

func (t packages) Dependencies() map[string]string {
	return t.Tree.Dependencies(manifestName, func(name string) []string { return manifestOf(t.Read(name)).dependencies() })
}

// Weakened leaves it to the gate's run with the manifest that Restore gives.
func (t packages) Weakened(ecosystem.Projects, []string) []ecosystem.Weakening { return nil }

func (t packages) Scripts(program string, args []string) (scripts []ecosystem.Script) {
	if !slices.Contains([]string{"npm", "yarn", "pnpm"}, program) || len(args) == 0 {
		return nil
	}
	p := manifestOf(t.Read(manifestName))
	script := args[min(len(args)-1, slices.Index(args, "run")+1)]
	for _, name := range []string{"pre" + script, script, "post" + script} {
		if p.has(name) {
			scripts = append(scripts, ecosystem.Script{File: manifestName, Name: name, Command: p.Scripts[name]})
		}
	}
	return scripts
}

func (t packages) Restore(result *ecosystem.Tree) (name, text string, differs bool) {
	text, differs = withRunnerOf(t.Read(manifestName), result.Read(manifestName))
	return manifestName, text, differs
}

// manifest is what the gate reads of a package.json.
type manifest struct {
	Scripts                                             map[string]string
	Dependencies, DevDependencies, OptionalDependencies map[string]string
	Workspaces                                          json.RawMessage
}

func manifestOf(text []byte) manifest {
	var p manifest
	_ = json.Unmarshal(text, &p) // if it is broken, npm says so
	return p
}

func (p manifest) dependencies() []string {
	var names []string
	for _, set := range []map[string]string{p.Dependencies, p.DevDependencies, p.OptionalDependencies} {
		names = slices.AppendSeq(names, maps.Keys(set))
	}
	return names
}

func (p manifest) has(script string) bool {
	// The second is what `npm init` writes.
	return p.Scripts[script] != "" && !strings.Contains(p.Scripts[script], "no test specified")
}

// withRunnerOf returns a package.json with the scripts and the test runners' settings
// of an older one, and whether that changes it. Its dependencies and new scripts stay.
func withRunnerOf(old, now []byte) (text string, differs bool) {
	type object = map[string]json.RawMessage
	var was, is, scripts object
	if json.Unmarshal(old, &was) != nil || json.Unmarshal(now, &is) != nil || is == nil {
		return "", false
	}
	// Decoding into a map that has entries adds to them. What is no object, npm refuses.
	_, _ = json.Unmarshal(is["scripts"], &scripts), json.Unmarshal(was["scripts"], &scripts)
	changed := manifestOf(now).Scripts
	for name, script := range manifestOf(old).Scripts {
		differs = differs || changed[name] != script
	}
	is["scripts"], _ = json.Marshal(scripts) // it was just decoded
	for _, key := range []string{"jest", "mocha", "ava", "tap"} {
		differs = differs || !bytes.Equal(was[key], is[key])
		is[key] = was[key]
		if was[key] == nil {
			delete(is, key)
		}
	}
	merged, _ := json.Marshal(is)
	return string(merged), differs
}
