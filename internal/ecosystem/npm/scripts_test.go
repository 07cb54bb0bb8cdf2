package npm

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/testing/testkit"
)

// bench runs scripts as the gate does, with no sandbox.
type bench struct {
	*testing.T
	session testrun.Session
	env     []string
}

func newBench(t *testing.T, project files) bench {
	own := ecosystem.Folders{Own: t.TempDir()}
	b := bench{T: t, session: testrun.Session{Bin: t.TempDir(), Root: t.TempDir(), Reports: t.TempDir()}}
	entered := toolchain{&ecosystem.Machine{}, testkit.Need(t, "node")}.Enter(ecosystem.Box{Inside: own, Outside: own})
	b.env = []string{"MM_NODE=" + entered["MM_NODE"], "PATH=" + os.Getenv("PATH"), "HOME=" + own.Own, "TMPDIR=" + own.Own}
	testkit.Must(t, os.CopyFS(b.session.Bin, Ecosystem{}.Traits().Helpers))
	testkit.Write(t, b.session.Root, project)
	return b
}

func (b bench) run(script string) (output string, passed bool) {
	args, env := b.session.Command(Ecosystem{}.Traits().Assignments, []string{"bash", "-c", script})
	cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = b.session.Root, append(env, b.env...)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}

// report returns the one that a script left.
func (b bench) report(output string) map[string]*testrun.Suite {
	b.Helper()
	reports, err := b.session.Collect()
	if err != nil || len(reports) != 1 {
		b.Fatalf("%d reports, %v:\n%s", len(reports), err, output)
	}
	return reports[0].Suites
}

const sampleTests = `
describe('g', () => {
  it('a/b', () => {});
  it('twice', () => {});
  it('twice', () => { throw new Error('boom'); });
  it.skip('off', () => {});
});
describe('hook', () => {
  before(() => { throw new Error('no'); });
  it('x', () => {});
});
it('is left alone', () => { if (process.env.MM_TEST_SESSION || /preload/.test(process.env.NODE_OPTIONS)) throw new Error('leak'); });
`

func TestRunnersReport(t *testing.T) {
	want := map[string]testrun.Status{
		"g > a|b": testrun.Pass, "g > twice": testrun.Pass, "g > twice #2": testrun.Fail, "g > off": testrun.Skip,
		"hook > x": testrun.Fail, "is left alone": testrun.Pass,
	}
	for command, header := range map[string]string{
		"node --test":                                  "const { describe, it, before } = require('node:test');",
		"NODE_OPTIONS=--no-warnings jest -i":           "const before = beforeAll;",
		"vitest run --pool=threads":                    "import { describe, it, beforeAll as before } from 'vitest';",
		"mocha --no-warnings --reporter=dot *.test.js": "",
	} {
		program := strings.Fields(strings.TrimPrefix(command, "NODE_OPTIONS=--no-warnings"))[0]
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testkit.Need(t, program)
			const spec, broken = "web/a.test.js", "web/b.test.js"
			project := files{"web/package.json": `{"scripts": {"test": "t"}}`, spec: header + sampleTests}
			b := newBench(t, project)
			script := "cd web && " + command
			if program == "mocha" { // which runs nothing once a file cannot be loaded
				output, _ := b.run("cd web && echo 'f(;' > b.js && mocha b.js")
				if s := b.report(output)["web/b.js"]; s == nil || !s.Unbuilt {
					t.Errorf("the broken file gives %+v", s)
				}
			} else {
				testkit.Write(t, b.session.Root, files{broken: "f(;\n"})
			}
			output, passed := b.run(script)
			suites := b.report(output)
			if s := suites[spec]; passed || s == nil || !maps.Equal(s.Tests, want) || !strings.Contains(s.Output["g > twice #2"], "boom") {
				t.Errorf("got %+v\n%s", s, output)
			}
			if s := suites[broken]; program != "mocha" && (s == nil || !s.Unbuilt || !strings.HasPrefix(s.BuildOutput, broken+":1: ")) {
				t.Errorf("the broken file gives %+v", s)
			}
			if !strings.Contains(output, "boom") {
				t.Errorf("the runner's own output is gone:\n%s", output)
			}

			// One test of one file, whose failure is known.
			testkit.Write(t, b.session.Root, files{spec: header + "it('a (b)/c', () => { throw new Error(); }); it('d', () => { throw new Error(); });"})
			b.session.Only, b.session.Known = []string{"a (b)|c"}, []string{"a (b)|c"}
			p := read(t, project)
			output, passed = b.run(strings.Replace(p.Checks(p)[0].ForSuites, "npm test", command, 1) + " " + spec)
			if suites = b.report(output); !passed || len(suites) != 1 || !maps.Equal(suites[spec].Tests, map[string]testrun.Status{"a (b)|c": testrun.Fail}) {
				t.Errorf("passed: %v, with %+v\n%s", passed, suites[spec], output)
			}
		})
	}
}

func TestAFileOfNodesTestsReportsWhenRunByItself(t *testing.T) {
	b := newBench(t, files{"check.js": "require('node:test')('a', (t) => t.test('b', () => { throw new Error(); }));"})
	output, passed := b.run("node --test-reporter=dot check.js")
	if s := b.report(output)["check.js"]; passed || s == nil || !slices.Equal(s.Failures(), []string{"a > b"}) {
		t.Errorf("got %+v\n%s", s, output)
	}
}

func TestToolsComplainInOneForm(t *testing.T) {
	for _, c := range []struct {
		of                      *tool
		config, text, file, bad string
		want                    string
	}{
		{tsc, "tsconfig.json", `{"compilerOptions": {"types": [], "lib": ["es5"]}}`, "a.ts", "\nlet a: string = 1;\n", ":2:5: TS2322"},
		{eslint, "eslint.config.js", `module.exports = [{rules: {"no-debugger": 2, "no-var": 1}}]`, "a.js", "var a;\ndebugger;\n", ":2:1: Unexpected 'debugger'"},
		{biome, "biome.json", `{"formatter": {"enabled": false}}`, "a.js", "\ndebugger;\n", ":2:1: This is an unexpected use of the debugger"},
		{prettier, ".prettierrc", "{}", "a.js", "f( )\n", ":1:1: This file is not formatted"},
	} {
		t.Run(c.of.Name, func(t *testing.T) {
			t.Parallel()
			program := testkit.Need(t, c.of.Name)
			project := files{
				"web/package.json": fmt.Sprintf(`{"devDependencies": {%q: "1"}}`, c.of.library), "web/my ui/" + c.config: c.text,
				"web/my ui/" + c.file: c.bad, "web/node_modules/.bin/.keep": "",
			}
			b := newBench(t, project)
			testkit.Must(t, os.Symlink(program, filepath.Join(b.session.Root, "web/node_modules/.bin", c.of.Name)))
			aimed := read(t, project).toolChecks(c.of, []string{"web/my ui/" + c.file, "web/my ui/missing.js"})
			output, passed := b.run(aimed[len(aimed)-1].Script)
			if passed || !strings.HasPrefix(output, "my ui/"+c.file+c.want) || strings.Count(output, "\n") != 1 {
				t.Errorf("passed: %v, with\n%s", passed, output)
			}
		})
	}
}
