package maven

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"example.com/mm/internal/ecosystem/testrun"
)

const source = "m/src/test/java/p/ATest.java"

// reportOf reads a run that printed some output and wrote a report, beside the report of an earlier run.
func reportOf(output, cases string) testrun.Report {
	start := time.Now()
	disk := diskOf(files{
		"pom.xml": project("all"), "m/pom.xml": project("m"), source: "", "src/test/java/p/ATest.java": "",
		"m/target/surefire-reports/TEST-p.Old.xml": `<testsuite><testcase classname="p.Old" name="old"/></testsuite>`,
	})
	disk["m/target/surefire-reports/TEST-p.ATest.xml"] = &fstest.MapFile{
		Data: []byte(`<testsuite name="p.ATest" time="1,200.5">` + cases + "</testsuite>"), ModTime: start.Add(time.Second),
	}
	l := newLog("/w")
	for line := range strings.Lines(output) {
		l.read(line)
	}
	return findResults(disk, start).report(l)
}

func TestEachTestIsReadFromSurefiresReport(t *testing.T) {
	report := reportOf("", `
		<testcase classname="p.ATest" name="plain(Path)"><system-out>&#27;[1m`+"\x00"+`</system-out></testcase>
		<testcase classname="p.ATest" name="rows(String)[1]"/>
		<testcase classname="p.ATest" name="rows(String)[2]"><failure message="no">trace</failure></testcase>
		<testcase classname="p.ATest" name="given[a/b, p.Thing@1f2e](1)"/>
		<testcase classname="p.ATest$Inner" name="off"><skipped message="why"/></testcase>
		<testcase classname="A display name" name="throws"><error/></testcase>`)
	want := map[string]testrun.Status{
		"plain": "pass", "rows": "fail", "rows/[1]": "pass", "rows/[2]": "fail", "given": "pass", "given/[a|b, p.Thing](1)": "pass",
		"Inner.off": "skip", "throws": "fail",
	}
	s := report.Suites[source]
	if len(report.Suites) != 1 || !maps.Equal(s.Tests, want) || !s.Failed || s.Output["rows/[2]"] != "trace\n" || s.Seconds != 1200.5 {
		t.Errorf("got %+v in %v", s, report.Suites)
	}
}

func TestFailuresThatAreNoTests(t *testing.T) {
	goal := func(name string) string {
		return "[ERROR] Failed to execute goal g:plugin:1:" + name + " (default) on project m: no\n"
	}
	const (
		broken = "[\x1b[1;31mERROR\x1b[m] /w/" + source + ":[3,5] cannot find symbol\n  symbol: x\n"
		died   = "[ERROR] The forked VM terminated without properly saying goodbye.\n"
	)
	for name, c := range map[string]struct{ output, cases, failed, build string }{
		"the code":            {output: broken + goal("compile"), build: "failed"},
		"the tests' code":     {output: broken + goal("testCompile") + broken, failed: source, build: source + ":3:5: error: cannot find symbol\n  symbol: x\n"},
		"another plugin":      {output: goal("check"), failed: "m/pom.xml"},
		"a dependency":        {output: "[ERROR] Failed to execute goal on project m: no\n", failed: "m/pom.xml"},
		"an exit":             {output: died + "[ERROR] Crashed tests:\n[ERROR] q.BTest\n[ERROR] at x(y)\n", failed: "src/test/java/q/BTest.java"},
		"an exit in no class": {output: died, failed: "pom.xml"},
		"a class's setup":     {output: goal("test"), cases: `<testcase classname="p.ATest" name=""><error/></testcase>`, failed: source},
	} {
		report, build := reportOf(c.output, c.cases), ""
		if report.BuildFailed {
			build = "failed"
		}
		for _, s := range report.Suites {
			if build += s.BuildOutput; !s.Failed || len(s.Tests) > 0 {
				t.Errorf("%s: got %+v", name, s)
			}
		}
		if got := slices.Collect(maps.Keys(report.Suites)); strings.Join(got, " ") != c.failed || build != c.build {
			t.Errorf("%s: got %v and %q, want %s and %q", name, got, build, c.failed, c.build)
		}
	}
}

func TestChoosingTests(t *testing.T) {
	for _, c := range []struct{ suites, tests, want string }{
		{"", "a", ""},
		{source, "", "ATest,ATest$*"},
		{source + " B.kt", "b a/[1] a/[2]", "ATest#a*+b*,B#a*+b*"},
		{source, "a Inner.b", "ATest,ATest$*"},
		{source + " m/pom.xml", "a", ""},
	} {
		if got := choose(strings.Fields(c.suites), strings.Fields(c.tests)); got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add("[ERROR] Crashed tests:\n[ERROR] $\n", `<testcase name="(" classname="$"><failure>`)
	f.Add("[ERROR] /.java:[1] x\n y", `<testcase name="/[/"/>`)
	f.Fuzz(func(t *testing.T, output, cases string) {
		for _, s := range reportOf(output, cases).Suites {
			for name := range s.Tests {
				if name == "" || strings.Count(name, "/") > 1 {
					t.Errorf("a test has the name %q", name)
				}
			}
		}
	})
}
