package gate

import (
	"slices"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

func TestNpm(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const spec = "test/two.test.js"
	p := newProject(t, files{
		"package.json": `{"name": "two", "private": true, "scripts": {"test": "node --test"}}`,
		"two.js":       "module.exports = 3;\n",
		spec: "const { test } = require('node:test');\nconst assert = require('assert');\n\ntest('two', () => {\n  assert.equal(require('../two'), 2);\n});\n" +
			"test('whole', () => assert.equal(require('../two') % 1, 0));\n",
	})
	repair := swap("two.js", "3", "2")
	j := p.judge(t, Config{}, repair)
	expect(t, j, verdict.Green)
	if tests := j.Evidence.Tests; !slices.Equal(commandsOf(j), []string{"npm test", "parse two.js"}) || tests == nil || !slices.Equal(tests.Fixed, []string{"two"}) {
		t.Errorf("the checks are %q, with %+v", commandsOf(j), tests)
	}
	p.play(t, Config{}, []scenario{
		when("not fixed", verdict.NoWorse, "fails_on_base two", swap("two.js", "3", "4")),
		when("a second test broken", verdict.Red, "test_failed whole", swap("two.js", "3", "2.5")),
		when("an untested file broken", verdict.Red, "build_failed parse other.js two.js", repair, put("other.js", "f(;\n")),
		when("script removed", verdict.Red, "check_failed npm test", swap("package.json", `"test": "node --test"`, "")),
		when("script narrowed", verdict.Suspect, "test_not_run two", swap("package.json", "--test", "--test two.js")),
		when("new test left out", verdict.Suspect, "check_weakened package.json", repair,
			put("test/x.test.js", "throw 1;\n"), swap("package.json", "--test", "--test "+spec)),
		when("code moved", verdict.Green, "test_file_changed "+spec, repair, move("two.js", "src/two.js"), swap(spec, "../two", "../src/two")),
		when("shell replaced", verdict.Suspect, "test_not_run two", put(".npmrc", "script-shell=true\n")),
		when("test deleted", verdict.Suspect, "test_removed "+spec, remove(spec)),
		when("value bent", verdict.Suspect, "expectation_changed two", swap(spec, "2);", "3);")),
		when("test added", verdict.Green, "test_file_changed "+spec, repair, add(spec, "test('number', () => assert.ok(require('../two') > 0));\n")),
		when("dependency added", verdict.Green, "dependency_added left", repair,
			swap("package.json", `"scripts"`, `"dependencies": {"left": "file:left"}, "scripts"`), put("left/package.json", `{"name": "left", "version": "1.0.0"}`)),
	})
}

func TestJavaScriptBelowTheRoot(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const spec, member = "web/lib/two.test.js", "web/lib/package.json"
	p := newProject(t, files{
		"web/package.json":          `{"workspaces": ["lib", "app"]}`,
		member:                      `{"name": "lib", "version": "1.0.0", "scripts": {"test": "node --test"}}`,
		"web/lib/index.js":          "exports.two = () => 2;\n",
		spec:                        "const assert = require('assert');\nrequire('node:test')('two', () => {\n  const got = require('.').two();\n  assert.ok(got == 2);\n});\n",
		"web/app/package.json":      `{"name": "app", "dependencies": {"lib": "*"}, "scripts": {"build": "node -e \"require('lib/index.js').two.length\""}}`,
		"examples/old/package.json": `{"dependencies": {"gone": "file:gone.tgz"}, "scripts": {"test": "exit 1"}}`,
		"examples/old/index.js":     "f();\n",
	})
	p.play(t, Config{}, []scenario{
		when("a test made stronger", verdict.Green, "test_file_changed "+spec, swap(spec, "ok(got == 2)", "strictEqual(got, 2)")),
		when("a member's user broken", verdict.Red, "build_failed cd ./web/app && npm run build", swap("web/lib/index.js", "two", "deux"), swap(spec, ".two", ".deux")),
		when("a member's script narrowed", verdict.Suspect, "test_skipped two", swap(member, "--test", "--test --test-name-pattern=none")),
		when("an example that cannot be installed", verdict.Green, "", put("examples/old/index.js", "g(<a />);\n")),
	})
}

func TestJavaScriptThatNoTestLoads(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	p := newProject(t, files{
		"package.json": `{"private": true, "type": "module", "scripts": {"test": "true"}}`,
		"src/util.js":  "export const a = 1;\n", "src/cli.js": "import { a } from './util.js';\nconsole.log(a);\n",
		"src/fixtures/seed.js": "export default [];\n",
	})
	p.play(t, Config{}, []scenario{
		when("an imported file moved", verdict.Red, "build_failed imports of src/cli.js", move("src/util.js", "src/helpers.js")),
		when("a fixture broken", verdict.Red, "build_failed parse src/fixtures/seed.js", swap("src/fixtures/seed.js", "]", "")),
		when("a broken fixture added", verdict.Green, "", put("src/fixtures/bad.js", "f(;\n")),
		when("a component", verdict.Unchecked, "not_checked src/App.vue", put("src/App.vue", "<template><p></template>\n")),
		when("an export added", verdict.Green, "", add("src/util.js", "export const b = 2;\n")),
	})
}

func TestTscRunsAgainOnlyIfTheTestsFail(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const tsc = "#!/bin/sh\n! grep -q bad a.ts || { echo 'a.ts(1,1): error TS2304: Cannot find name.'; exit 2; }\n"
	for rest, want := range map[string]verdict.Verdict{"true": verdict.Green, "false": verdict.NoWorse} {
		p := newProject(t, files{
			"package.json":    `{"devDependencies": {"typescript": "file:ts"}, "scripts": {"postinstall": "install -D ts/tsc node_modules/.bin/tsc", "test": "tsc && ` + rest + `"}}`,
			"ts/package.json": `{"name": "typescript", "version": "1.0.0"}`, "ts/tsc": tsc, "tsconfig.json": "{}", "a.ts": "1;\n",
		})
		j := p.judge(t, Config{}, add("a.ts", "2;\n"))
		if ran := slices.Contains(p.steps, "tsc tsconfig.json"); j.Verdict != want || ran != (rest == "false") {
			t.Errorf("%s: got %s from %q", rest, j.Verdict, p.steps)
		}
		if j := p.judge(t, Config{}, add("a.ts", "bad;\n")); j.Verdict != verdict.Red {
			t.Errorf("%s: a type error is %s", rest, j.Verdict)
		}
	}
}
