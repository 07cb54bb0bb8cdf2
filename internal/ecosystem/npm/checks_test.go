package npm

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// These are found by type assertion, which a changed signature would fail in silence.
var (
	_ ecosystem.Aiming   = packages{}
	_ ecosystem.Pinned   = packages{}
	_ ecosystem.Scripted = packages{}
)

type files = testkit.Files

func read(t testing.TB, all files) packages {
	memory := fstest.MapFS{}
	for name, text := range all {
		memory[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := ecosystem.ListTree(memory)
	testkit.Must(t, err)
	return packagesOf(tree)
}

func changeOf(names []string) ecosystem.Change {
	return ecosystem.Change{Files: names, IsTest: testName().MatchString}
}

func expectCommands(t *testing.T, checks []ecosystem.Check, want string) {
	t.Helper()
	if got := strings.Join(phrase.Each(checks, func(c ecosystem.Check) string { return c.Command }), "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

const (
	tested    = `{"scripts": {"test": "t"}}`
	dependent = `{"scripts": {"test": "t"}, "dependencies": {"a": "1"}}`
	berryLock = "# generated\n\n__metadata:\n  version: 8\n"
)

func pinning(manager string) string { return `{"packageManager": "` + manager + `", ` + dependent[1:] }

func TestDefaultChecks(t *testing.T) {
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"no tests":     {files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, ""},
		"only a build": {files{"package.json": `{"scripts": {"build": "b"}}`, "web/package.json": `{"scripts": {"build": "b"}}`}, "npm run build"},
		"no lockfile":  {files{"package.json": dependent}, "npm install --no-package-lock; npm test"},
		"npm":          {files{"package.json": dependent, "package-lock.json": "", "yarn.lock": ""}, "npm ci; npm test"},
		"pnpm":         {files{"package.json": dependent, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile; pnpm test"},
		"Yarn 1":       {files{"package.json": dependent, "yarn.lock": ""}, "yarn install --frozen-lockfile --ignore-engines; yarn test"},
		"Yarn 4":       {files{"package.json": tested, "yarn.lock": berryLock}, "yarn install --immutable; yarn test"},
		"pinned pnpm":  {files{"package.json": pinning("pnpm@9.1.0"), "package-lock.json": ""}, "pnpm install --no-lockfile; pnpm test"},
		"pinned Yarn":  {files{"package.json": pinning("yarn@3.6.0")}, "yarn install --no-immutable; yarn test"},
		"at any depth": {
			files{"my app/package.json": tested, "examples/a/package.json": tested, "test/b/package.json": tested, "node_modules/c/package.json": tested},
			"cd './my app' && npm test",
		},
		"a root that runs its members": {files{
			"package.json":     `{"workspaces": {"packages": ["p/*"]}, "scripts": {"test": "npm run all", "all": "turbo run test"}}`,
			"p/a/package.json": tested, "other/package.json": tested,
		}, "npm install --no-package-lock; npm test; cd ./other && npm test"},
		"members after what they use": {files{
			"package.json": "{}", "pnpm-workspace.yaml": "packages: ['p/**', '!p/out']", "pnpm-lock.yaml": "",
			"p/a/package.json":   `{"name": "a", "scripts": {"build": "b", "test": "t"}, "dependencies": {"b": "workspace:*"}}`,
			"p/b/package.json":   `{"name": "b", "scripts": {"build": "b"}, "devDependencies": {"a": "workspace:*"}}`,
			"p/c/package.json":   `{"name": "c", "scripts": {"build": "b"}}`,
			"p/out/package.json": tested,
		}, "pnpm install --frozen-lockfile; cd ./p/b && pnpm run build; cd ./p/a && pnpm run build; cd ./p/a && pnpm test; cd ./p/out && npm test"},
	} {
		t.Run(name, func(t *testing.T) {
			p := read(t, c.files)
			expectCommands(t, p.Checks(p), c.want)
		})
	}
}

func TestOnlyARootScriptForAllMembersReplacesTheirs(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"npm test --workspaces --if-present", "npm run -ws test", "pnpm -r test", "yarn workspaces foreach -A -p run test",
			"turbo run lint test", "lerna run test --stream", "nx run-many --targets=lint,test", "moon run :test",
			"npm run x -w a && lage test",
		},
		false: {
			"npm test -w p/a", "npm test -ws --workspace=a", "pnpm --filter x test", "pnpm -r -F x test", "yarn workspace x test",
			"nx test x", "nx affected -t test", "nx run-many -t test -p x", "turbo run test --filter=x", "turbo run x#test",
			"lerna run test --scope x", "moon run x:test", "tsc -b && mocha", "npm run build -ws && mocha test", "pnpm -r test:types",
		},
	} {
		for _, command := range commands {
			if got := (pkg{manifest: manifest{Scripts: map[string]string{"test": command}}}).runsInMembers("test"); got != want {
				t.Errorf("%s: got %v", command, got)
			}
		}
	}
	for command, want := range map[string]bool{"tsc -b --force && cp a b": true, "tsc -b p/a": false} {
		if got := (pkg{manifest: manifest{Scripts: map[string]string{"build": command}}}).runsInMembers("build"); got != want {
			t.Errorf("%s: got %v", command, got)
		}
	}
}

func TestOnlyRemovingAWholeProjectRemovesItsChecks(t *testing.T) {
	base := read(t, files{"a/package.json": tested, "b/package.json": tested, "c/package.json": tested})
	expectCommands(t, read(t, files{"a/package.json": "{}", "b/i.js": ""}).Checks(base), "cd ./a && npm test; cd ./b && npm test")
}

func TestPackageManagersAreFetchedBeforeAJob(t *testing.T) {
	expectCommands(t, read(t, files{"a/package.json": tested, "b/package.json": pinning("pnpm@9.1.0")}).Versions(), "cd ./b && pnpm --version")
}

func TestManifestsAreRestoredAtAnyDepth(t *testing.T) {
	base := read(t, files{"package.json": tested, "a/package.json": tested, "b/package.json": tested})
	got := base.Restored(read(t, files{"package.json": dependent, "a/package.json": `{"jest": {}}`}).Tree)
	if root, kept := got["package.json"]; len(got) != 2 || !kept || root != "" || got["a/package.json"] != `{"scripts":{"test":"t"}}` {
		t.Errorf("got %q", got)
	}
}

func TestWhichTestScriptsDoTheWorkOfTsc(t *testing.T) {
	spares := func(script, npmrc string) bool {
		aimed := read(t, files{
			"package.json": `{"devDependencies": {"typescript": "1"}, "scripts": {"c": "tsc -p ./src && lint", "loose": "tsc -p src; lint", "test": "` + script + `"}}`,
			".npmrc":       npmrc, "src/tsconfig.json": "{}",
		}).toolChecks(tsc, []string{"src/a.ts"})
		return aimed[len(aimed)-1].Unless == "npm test ."
	}
	for want, scripts := range map[bool][]string{
		true: {"tsc -p src", "tsc --noEmit --project src/tsconfig.json && mocha", "npm run c && node --test lib/*.js"},
		false: {
			"tsc", "tsc -p src/other.json", "tsc -p src --noCheck", "tsc -p src || true", "tsc -p src && a || b", "tsc -p src & mocha",
			"tsc -p src | cat", "cd a && tsc -p src", "npm run loose", "npm run c -- --noCheck", "npm run c; mocha", "npm run test",
		},
	} {
		for _, script := range scripts {
			if got := spares(script, ""); got != want {
				t.Errorf("%s: got %v", script, got)
			}
		}
	}
	if spares("tsc -p src", "script-shell=true") {
		t.Error("another shell may run nothing")
	}
}

func TestWhatAChangeCallsFor(t *testing.T) {
	const install = "npm install --no-package-lock; "
	with := func(libraries ...string) string {
		return `{"devDependencies": {"` + strings.Join(libraries, `": "1", "`) + `": "1"}}`
	}
	for name, c := range map[string]struct {
		files         files
		changed, want string
	}{
		"no project":          {files{"web/i.js": "", "a.go": ""}, "a.go web/gone.js web/i.js", "parse web/i.js"},
		"prose and test data": {files{"package.json": tested, "test/fixtures/bad.js": "("}, "README.md test/fixtures/bad.js", ""},
		"an example": {
			files{"examples/a/package.json": tested, "examples/a/esm/package.json": `{"type": "module"}`, "examples/b/package.json": tested},
			"examples/a/esm/x.json", "cd ./examples/a && npm test",
		},
		"a member's users": {files{
			"package.json": `{"workspaces": ["*"]}`, "lib/package.json": `{"name": "lib"}`,
			"app/package.json":  `{"scripts": {"build": "b"}, "dependencies": {"lib": "*"}}`,
			"docs/package.json": `{"scripts": {"build": "b"}, "dependencies": {"lib": "*"}}`,
		}, "lib/x.css", install + "cd ./app && npm run build"},
		"types": {
			files{"package.json": with("typescript"), "tsconfig.json": "{}", "a.js": ""}, "a.js gone.ts", "parse a.js; " + install + "tsc tsconfig.json",
		},
		"no types in JavaScript": {files{"package.json": with("typescript"), "tsconfig.json": "{}", "a.js": ""}, "a.js", "parse a.js"},
		"references": {
			files{"package.json": with("typescript"), "tsconfig.json": `{"files": [], "references": [{"path": "./tsconfig.app.json"}]}`},
			"gone.ts", install + "tsc tsconfig.app.json",
		},
		"types that the build checks": {
			files{"package.json": `{"scripts": {"build": "tsc && vite build"}, ` + with("typescript")[1:], "tsconfig.json": "{}"},
			"gone.ts", install + "npm run build",
		},
		"components that tsc cannot read": {files{"package.json": with("typescript"), "tsconfig.json": "{}", "a.svelte": ""}, "gone.ts", ""},
		"linters that are set up and installed": {
			files{"package.json": `{"prettier": {}, ` + with("prettier", "eslint")[1:], "biome.json": "{}", "a/eslint.config.js": "", "a/a.js": "", "b.js": ""},
			"a/a.js b.js", "parse a/a.js b.js; " + install + "eslint a/a.js; prettier a/a.js b.js",
		},
		"Flow":               {files{"package.json": with("@babel/core"), ".flowconfig": "", "a.js": ""}, "a.js", install + "babel a.js"},
		"Flow with no Babel": {files{"a.js": "/**\n * @flow\n */"}, "a.js", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := read(t, c.files)
			aimed := p.Aim(p, changeOf(strings.Fields(c.changed)))
			expectCommands(t, phrase.Each(aimed, func(a ecosystem.Aimed) ecosystem.Check { return a.Check }), c.want)
		})
	}
}

func TestWhichChecksReachAComponent(t *testing.T) {
	for manifest, want := range map[string]string{
		tested:                                 "",
		`{"scripts": {"build": "tsc"}}`:        "",
		`{"scripts": {"build": "vite build"}}`: "npm run build: a.vue b.svelte",
		`{"dependencies": {"typescript": "1", "prettier": "1"}, "prettier": {}}`: "",
		`{"dependencies": {"typescript": "1", "vue-tsc": "1"}}`:                  "vue-tsc tsconfig.json: a.vue",
	} {
		p, got := read(t, files{"package.json": manifest, "tsconfig.json": "{}", "a.vue": "", "b.svelte": ""}), ""
		for _, a := range p.Aim(p, changeOf([]string{"a.vue", "b.svelte"})) {
			if len(a.Files) > 0 || a.Linter != "" {
				got += a.Command + ": " + strings.Join(a.Files, " ")
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", manifest, got, want)
		}
	}
	if code := syntax.Scan("<script>\nexport let a;\n</script>\n").Code; strings.Contains(code, "export") {
		t.Errorf("a component is read as code: %q", code)
	}
}

func TestSyntax(t *testing.T) {
	for name, text := range (files{
		"jsx.js":       "export default () => <a b={1} />",
		"sloppy.cjs":   "#!/usr/bin/env node\nwith (a) { b = 010 }\nreturn",
		"await.mjs":    "import a from './a.json' with { type: 'json' }; await a",
		"cast.ts":      "const a = <number>b satisfies number",
		"generic.tsx":  "const a = <T,>(b: T) => <i />",
		"old.ts":       "class A { constructor(@Inject() b: B) {} }",
		"new.ts":       "const a = @b class { @c accessor d = 1 }",
		"types.d.ts":   "import a from 'a'\nexport const b: number\nexport declare function c(): void\ndeclare global { var d: 1 }\nexport default b",
		"assign.d.cts": "export as namespace a\nexport const b: 1\nexport = a",
	}) {
		if got := syntaxErrors(name, text); got != nil {
			t.Errorf("%s is refused: %q", name, got)
		}
		if got := syntaxErrors(name, text+"\nlet z = (;"); len(got) == 0 || !strings.HasPrefix(got[0], name+":") {
			t.Errorf("%s with an error gives %q", name, got)
		}
	}
	if got := syntaxErrors("a.js", "\nlet a: number"); len(got) != 1 || !strings.HasPrefix(got[0], "a.js:2:6: ") {
		t.Errorf("a type in JavaScript gives %q", got)
	}
}

func TestCompileErrors(t *testing.T) {
	want := []string{
		"src/a.ts(3,5): error TS2322: Type 'A' is not assignable to type 'B'.\n  Types of property 'b' are incompatible.",
		"src/a.tsx:3:5 - error TS2304: Cannot find name 'b'.",
		"a.js:2:6: Unexpected \";\"",
		"file:///w/a.mjs:1\nlet a = (;\n         ^\n\nSyntaxError: Unexpected token ';'",
	}
	output := "> build\n" + strings.Join(want, "\n\n    at f (/w/b.js:1:2)\n")
	if got := regexp.MustCompile(string(Ecosystem{}.Traits().CompileError)).FindAllString(output, -1); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestYarnIsWarmedOnlyIfThatBuildsNothing(t *testing.T) {
	for version, want := range map[string]bool{
		"^1.2.3 || >=2": true, "npm:@a/b@1": true, "workspace:^": true, "file:../a": true, "patch:a@npm%3A1.0.0#./a.patch": true,
		"a/b": false, "github:a/b": false, "git+ssh://h.test/a": false, "https://h.test/a.git": false, "exec:./a.js": false,
		"patch:a@exec%3Aa.js#a.patch": false,
	} {
		p := read(t, files{"package.json": `{"resolutions": {"a": "` + version + `"}}`, "yarn.lock": ""})
		if got := p.yarnOnlyDownloads("."); got != want {
			t.Errorf("%s: got %v", version, got)
		}
	}
	if read(t, files{"package.json": dependent, "yarn.lock": "b@1:\n  resolved \"git+https://h.test/b#1\"\n"}).yarnOnlyDownloads(".") {
		t.Error("a dependency's dependency from git is not noticed")
	}
}

// Any manifests can be read.
func FuzzManifests(f *testing.F) {
	f.Add(`{"workspaces": ["*", "!["], "scripts": {"test": "npm run test [ *"}}`, `{"name": "a", "dependencies": {"a": "1"}, "scripts": {"test": "t"}}`)
	f.Add(`{"workspaces": {"packages": 1}, "packageManager": "yarn"}`, `[`)
	f.Fuzz(func(t *testing.T, root, member string) {
		p := read(t, files{"package.json": root, "a/package.json": member, "a/a.ts": member})
		ids := phrase.Each(p.Aim(p, changeOf(p.Files)), func(a ecosystem.Aimed) string { return a.ID })
		if slices.Sort(ids); len(slices.Compact(slices.Clone(ids))) != len(ids) {
			t.Errorf("a check comes twice: %q", ids)
		}
	})
}
