package python

import (
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/mm/internal/ecosystem/testrun"
	"example.com/mm/internal/testing/testkit"
)

// ran is what a script did in a session.
type ran struct {
	testrun.Report
	output string
	passed bool
}

func runIn(t *testing.T, f files, s testrun.Session, script string) ran {
	t.Helper()
	testkit.Need(t, "pytest")
	traits := Ecosystem{}.Traits()
	s.Root, s.Bin, s.Reports = t.TempDir(), t.TempDir(), t.TempDir()
	testkit.Write(t, s.Root, f)
	testkit.Must(t, testrun.Install(s.Bin, traits.StandIns))
	testkit.Must(t, os.CopyFS(s.Bin, traits.Helpers))
	args, env := s.Command(traits.Assignments, []string{"bash", "-c", script})
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = s.Root, append(os.Environ(), append(env, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")...)
	out, failure := cmd.CombinedOutput()
	reports, err := s.Collect()
	testkit.Must(t, err)
	r := ran{testrun.Report{Suites: map[string]*testrun.Suite{}, Coverage: map[string]testrun.Coverage{}}, string(out), failure == nil}
	for _, report := range reports {
		maps.Copy(r.Suites, report.Suites)
		for name, c := range report.Coverage {
			if len(c.Run) >= len(r.Coverage[name].Run) {
				r.Coverage[name] = c
			}
		}
	}
	return r
}

// statuses lists each test as "suite name status", and each suite that did not build.
func (r ran) statuses() (all []string) {
	for file, suite := range r.Suites {
		if suite.Unbuilt {
			all = append(all, file+" unbuilt")
		}
		for name, status := range suite.Tests {
			all = append(all, file+" "+name+" "+string(status))
		}
	}
	slices.Sort(all)
	return all
}

var mixed = files{
	"tests/__init__.py":    "",
	"tests/test_broken.py": "import missing\n",
	"tests/inner.py":       forUnittest,
	"tests/test_a.py": `import subprocess, sys, unittest

class A(unittest.TestCase):
    def test_starts_a_runner(self):
        subprocess.run([sys.executable, "-m", "unittest", "tests.inner"], check=True)
        unittest.main("tests.inner", argv=["inner"], exit=False)

    def test_fails(self):
        with self.subTest(1):
            self.assertEqual(1, 2)

    @unittest.skip("later")
    def test_skips(self):
        pass
`,
}

func TestBothRunnersReportAlike(t *testing.T) {
	want := []string{
		"tests/test_a.py A::test_fails fail", "tests/test_a.py A::test_skips skip", "tests/test_a.py A::test_starts_a_runner pass",
		"tests/test_broken.py unbuilt",
	}
	for _, command := range []string{"PYTHONPATH=. pytest --continue-on-collection-errors", "python3 -m unittest"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := runIn(t, mixed, testrun.Session{}, command)
			if got := r.statuses(); r.passed || !slices.Equal(got, want) {
				t.Fatalf("got %q\n%s", got, r.output)
			}
			if !strings.Contains(r.Suites["tests/test_a.py"].Output["A::test_fails"], "1 != 2") || !strings.Contains(r.Suites["tests/test_broken.py"].BuildOutput, "missing") {
				t.Errorf("the reports do not say why: %+v", r.Suites)
			}
			r = runIn(t, mixed, testrun.Session{Only: []string{"A::test_fails"}, Known: []string{"A::test_fails"}}, command+" tests/test_a.py")
			if got := r.statuses(); !r.passed || !slices.Equal(got, want[:1]) {
				t.Errorf("with one known failure alone: got %q\n%s", got, r.output)
			}
		})
	}
}

func TestPytestsOwnCases(t *testing.T) {
	t.Parallel()
	r := runIn(t, files{"b/conftest.py": "import missing\n", "a/test_a.py": `import pytest

@pytest.fixture
def spoilt():
    yield
    raise OSError

def test_teardown(spoilt): pass

@pytest.mark.parametrize("x", [__file__, repr(object())])
def test_names(x): pass

@pytest.mark.xfail
def test_expected(): assert 0
`}, testrun.Session{}, "(cd a; pytest); pytest b")
	want := []string{
		"a/test_a.py test_expected skip", "a/test_a.py test_names[<object object at 0x>] pass", "a/test_a.py test_names[a|test_a.py] pass",
		"a/test_a.py test_teardown fail", "b/conftest.py unbuilt",
	}
	if got := r.statuses(); !slices.Equal(got, want) {
		t.Errorf("got %q\n%s", got, r.output)
	}
}

func TestCoverage(t *testing.T) {
	t.Parallel()
	r := runIn(t, files{
		"a.py": `"""Text."""
from __future__ import annotations

def sign(x):
    """More."""
    if x < 0:
        return -1
    return (
        1)

class B:
    def unused(self):
        return 2
`,
		"child.py": "x = 1\n", "unseen.py": "x = 1\n", "script.py": "if __name__ == '__main__':\n    x = 1\n",
		"test_a.py": `import a, subprocess, sys, unittest

class A(unittest.TestCase):
    def test_a(self):
        self.assertEqual((a.sign(2), a.__doc__, a.sign.__doc__, sys.gettrace()), (1, "Text.", "More.", None))
        subprocess.run([sys.executable, "-m", "child"], check=True)
`,
	}, testrun.Session{Cover: []string{"a.py", "child.py", "unseen.py", "script.py", "main.go"}}, "python3 -W error -m unittest")
	want := map[string]testrun.Coverage{
		"a.py": {Run: []int{4, 6, 8, 9, 11, 12}, Missed: []int{7, 13}, Funcs: []testrun.Func{
			{Name: "sign", Line: 4, From: 6, To: 9}, {Name: "B.unused", Line: 12, From: 13, To: 13},
		}},
		"child.py":  {Run: []int{1}, Missed: []int{}, Funcs: []testrun.Func{}},
		"unseen.py": {Run: []int{}, Missed: []int{1}, Funcs: []testrun.Func{}},
	}
	if !r.passed || !reflect.DeepEqual(r.Coverage, want) {
		t.Errorf("got %+v\n%s", r.Coverage, r.output)
	}
}

func TestUndefinedNames(t *testing.T) {
	t.Parallel()
	r := runIn(t, files{
		"src/p/__init__.py": "", "src/p/lib.py": "def kept(): pass\n", "src/p/lazy.py": "def __getattr__(name): return 1\n",
		"src/p/a.py": `import os
from p.lib import kept, renamed
from .gone import x
from . import lib
from .lazy import anything
from json import whatever
try:
    from ._version import version
    text = unicode
except (ImportError, NameError):
    pass

def f(arg: "Later"):
    global made
    made = [n for n in arg if (last := n)]
    return os, made, last, __file__, len, typo
`,
	}, testrun.Session{}, bothKinds("./src/p/a.py ./missing.py"))
	want := "src/p/a.py:2:1: ImportError: src/p/lib.py does not define renamed\nsrc/p/a.py:3:1: ImportError: there is no module gone\n" +
		"src/p/a.py:16: undefined name typo\n"
	if r.passed || r.output != want {
		t.Errorf("got:\n%s", r.output)
	}
}

func bothKinds(names string) string {
	return `for kind in --fatal ''; do python3 -I "$MM_BIN/mm_python/mm_names.py" ` + names + ` $kind; done`
}

func TestImportsOfMissingModules(t *testing.T) {
	t.Parallel()
	r := runIn(t, files{
		"p/__init__.py": "from . import old\n", "space/kept.py": "", "config.json": "", "grown/__init__.py": "", "src/moved.py": "",
		"six.py": "import sys\nsys.modules['six.moves'] = sys\n", "space/celery.py": "", "space/tasks.py": "from celery import task\n",
		"cli.py": `from util import f
import os, p.never
import config
from space import kept, old
import grown, moved, six.moves, space.kept, requests.auth
import p._speedups
def later():
    import util
`,
	}, testrun.Session{}, bothKinds("cli.py p/__init__.py space/tasks.py util.py config.py space/old.py p/old.py grown.py moved.py"))
	const want = `cli.py:1:1: ImportError: there is no module util
cli.py:2:1: ImportError: there is no module p.never
cli.py:3:1: ImportError: there is no module config
cli.py:4:1: ImportError: there is no module space.old
p/__init__.py:1:1: ImportError: there is no module old
cli.py:6: there is no module p._speedups
cli.py:8: there is no module util
space/tasks.py:1: space/celery.py does not define task
`
	if r.passed || r.output != want {
		t.Errorf("got:\n%s", r.output)
	}
}
