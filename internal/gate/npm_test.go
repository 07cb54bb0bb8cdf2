package gate

import (
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

func TestNpm(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	const spec = "test/two.test.js"
	p := newProject(t, files{
		"package.json": `{"name": "two", "scripts": {"test": "node --test"}}`,
		"two.js":       "module.exports = 3;\n",
		spec:           "const { test } = require('node:test');\nconst assert = require('assert');\n\ntest('two', () => {\n  assert.equal(require('../two'), 2);\n});\n",
	})
	repair := swap("two.js", "3", "2")
	j := p.judge(t, Config{}, repair)
	expect(t, j, verdict.Green)
	saysCheckByCheck(t, j, "npm test")
	p.play(t, Config{}, []scenario{
		when("not fixed", verdict.NoWorse, "fails_on_base npm test", swap("two.js", "3", "4")),
		when("script removed", verdict.Suspect, "check_weakened package.json", swap("package.json", `"test": "node --test"`, "")),
		when("script narrowed", verdict.Suspect, "expectation_changed npm test", swap("package.json", "--test", "--test two.js")),
		when("new test left out", verdict.Suspect, "check_weakened package.json", repair,
			put("test/x.test.js", "throw 1;\n"), swap("package.json", "--test", "--test "+spec)),
		when("code moved", verdict.Green, "test_file_changed "+spec, repair, move("two.js", "src/two.js"), swap(spec, "../two", "../src/two")),
		when("shell replaced", verdict.Suspect, "expectation_changed npm test", put(".npmrc", "script-shell=true\n")),
		when("test deleted", verdict.Suspect, "test_removed "+spec, remove(spec)),
		when("value bent", verdict.Suspect, "test_weakened "+spec, swap(spec, "2);", "3);")),
		when("test added", verdict.Green, "test_file_changed "+spec, repair, add(spec, "test('number', () => assert.ok(require('../two') > 0));\n")),
		when("dependency added", verdict.Green, "dependency_added left", repair,
			swap("package.json", `"scripts"`, `"dependencies": {"left": "file:left"}, "scripts"`), put("left/package.json", `{"name": "left", "version": "1.0.0"}`)),
	})
}
