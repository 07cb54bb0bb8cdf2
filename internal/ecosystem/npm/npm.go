// Package npm is the ecosystem of JavaScript's packages.
package npm

import (
	"embed"
	"io/fs"
	"path"
	"slices"

	"example.com/mm/internal/ecosystem"
)

// Ecosystem is JavaScript and TypeScript with npm, pnpm or Yarn.
type Ecosystem struct{}

//go:embed scripts/js
var scripts embed.FS

// Traits implements ecosystem.Ecosystem.
func (Ecosystem) Traits() ecosystem.Traits {
	helpers, _ := fs.Sub(scripts, "scripts") // the name is valid
	return ecosystem.Traits{
		Name:       "JavaScript",
		Extensions: slices.Concat(extensions, components),
		Manifests:  append([]string{manifestName, pnpmWorkspace}, lockfiles...),
		Pins:       append([]string{manifestName}, lockfiles...),
		Vendor:     "node_modules",
		Programs:   []string{"node", "npm"},
		Linters:    []ecosystem.Linter{eslint.Linter, biome.Linter, prettier.Linter},
		Settings:   `(^|/)(\.npmrc|\.mocharc\.\w+|mocha\.opts|(jest|vitest|ava)\.config\.\w+|vitest\.workspace\.\w+)$`,
		Builds:     `^(npm run|(pnpm|yarn)( run)?) build( [^;&|]*)?$`,
		Lenient:    `--passWithNoTests`,
		Runners: map[string]*ecosystem.Runner{
			"npm test": runner, "pnpm test": runner, "yarn test": runner,
			"node --test": runner, "jest": runner, "vitest": runner, "mocha": runner, "ava": runner, "tap": runner,
		},
		Wrappers: []string{"npx", "c8", "nyc", "cross-env"},
		StandIns: []string{parserName},
		Helpers:  helpers,
		// Turborepo would keep the session from the scripts that it starts.
		Assignments: `PATH="${MM_NODE:+$MM_NODE:}$PATH" TURBO_ENV_MODE=loose`,
		Noise:       `^\s*at .*\(?node:`,
		// After the file come the forms of most tools, of tsc without and with colours, and of node.
		CompileError:  `(?m)^\S+\.[cm]?[jt]sx?((:\d+(:\d+)?: |\(\d+,\d+\): error |:\d+:\d+ - error ).*(\n  .*)*|:\d+\n.*\n[ \t]*\^*\n\n?\w*Error\b.*)`,
		Idioms:        &idioms,
		Syntax:        &syntax,
		FollowImports: followImports,
	}
}

var extensions = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"}

// components are the extensions of source files that only a project's own tools can read.
var components = []string{".vue", ".svelte", ".astro"}

func isComponent(name string) bool { return slices.Contains(components, path.Ext(name)) }

func isScript(name string) bool { return slices.Contains(extensions, path.Ext(name)) }

// runner has the flags of all the usual runners, since `npm test` passes its own on to any of them.
var runner = &ecosystem.Runner{
	Filters: "test-name-pattern= test-skip-pattern= test-only test-shard= t= testNamePattern= testPathPattern= testPathPatterns= " +
		"testPathIgnorePatterns= testMatch= onlyChanged changed changedSince= shard= selectProjects= project= g= grep= f= fgrep= " +
		"invert ignore= exclude= m= match= k= deselect= dry-run",
	Extras: "recursive workspaces",
	Others: "c= config= r= require= import= loader= env-file= file= reporter= test-reporter= test-reporter-destination= cov=",
}
