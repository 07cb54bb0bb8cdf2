package python

import (
	"maps"
	"slices"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/testing/testkit"
	"example.com/mm/internal/text/phrase"
)

// These are found by type assertion, which a changed signature would fail in silence.
var (
	_ ecosystem.Aiming = projects{}
	_ ecosystem.Pinned = projects{}
)

type files = testkit.Files

const (
	forPytest   = "def test_a():\n    assert 1\n"
	forUnittest = "import unittest\n\nclass TestA(unittest.TestCase):\n    def test_a(self):\n        self.assertTrue(1)\n"
)

func projectsOf(t *testing.T, f files) projects {
	t.Helper()
	all := fstest.MapFS{}
	for name, text := range f {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	tree, err := ecosystem.ListTree(all)
	testkit.Must(t, err)
	return read(tree)
}

func testCommands(checks []ecosystem.Check) []string {
	checks = slices.DeleteFunc(checks, func(c ecosystem.Check) bool { return c.Installs })
	return phrase.Each(checks, func(c ecosystem.Check) string { return c.Command })
}

func TestDefaultChecks(t *testing.T) {
	const run = "mm-venv python "
	for name, c := range map[string]struct {
		files files
		want  []string
	}{
		"no tests":            {files{"pyproject.toml": "", "a.py": "", "test_data.py": "rows = []"}, nil},
		"only a test":         {files{"test_a.py": forPytest}, []string{run + "-m pytest"}},
		"a folder of tests":   {files{"my app/tests/unit/test_a.py": forPytest}, []string{"cd './my app' && " + run + "-m pytest"}},
		"unittest, a package": {files{"tests/__init__.py": "", "tests/test_a.py": forUnittest}, []string{run + "-m unittest"}},
		"unittest, a folder":  {files{"tests/test_a.py": forUnittest}, []string{run + "-m unittest discover -s ./tests"}},
		"unittest misses one": {files{"setup.cfg": "", "tests/test_a.py": forUnittest, "tests/b/test_b.py": forUnittest}, []string{run + "-m pytest"}},
		"pytest is listed":    {files{"requirements.txt": "pytest", "test_a.py": forUnittest}, []string{run + "-m pytest"}},
		"pytest misses it":    {files{"tests.py": forPytest}, []string{run + "-m pytest ./tests.py"}},
		"Django":              {files{"requirements.txt": "", "manage.py": "DJANGO_SETTINGS_MODULE", "a/tests.py": forUnittest}, []string{run + "manage.py test"}},
		"a folder of requirements": {
			files{"api/requirements/base.txt": "", "api/shop/test_a.py": forPytest}, []string{"cd ./api && " + run + "-m pytest"},
		},
		"samples": {
			files{"examples/a/pyproject.toml": "", "examples/a/test_a.py": forPytest, "testdata/test_a.py": forPytest, ".venv/test_a.py": forPytest}, nil,
		},
		"one inside another": {
			files{"pyproject.toml": "", "tests/requirements.txt": "", "tests/test_a.py": forPytest, "b/pyproject.toml": "", "b/test_b.py": forPytest},
			[]string{run + "-m pytest --ignore ./b", "cd ./b && " + run + "-m pytest"},
		},
	} {
		p := projectsOf(t, c.files)
		if got := testCommands(p.Checks(p)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRemovingTheTestsRemovesNoCheck(t *testing.T) {
	base := projectsOf(t, files{"a.py": "", "test_a.py": forPytest})
	if got := projectsOf(t, files{"a.py": ""}).Checks(base); !slices.Equal(got, base.Checks(base)) {
		t.Errorf("got %+v", got)
	}
}

func TestAim(t *testing.T) {
	p := projectsOf(t, files{
		"tool.py": "", "ml/pyproject.toml": "[tool.ruff]", "ml/f.py": "", "ml/user.py": "from f import g", "ml/tests/data/bad.py": "(",
		"examples/requirements.txt": "", "examples/e.py": "", "examples/test_e.py": forPytest,
	})
	for changed, want := range map[string][]string{
		"README.md":            nil,
		"ml/tests/data/bad.py": nil,
		"tool.py":              {"python compile tool.py .", "python imports tool.py .", "python names tool.py ."},
		"ml/f.py": {
			"python compile ml/f.py ml", "python ruff ml/f.py ml", "python imports ml/f.py ml", "python names ml/f.py ml",
		},
		"ml/g.py":           {"python imports ml/user.py ml", "python names ml/user.py ml"},
		"ml/pyproject.toml": {"python install ml"},
		"examples/e.py": {
			"python compile examples/e.py examples", "python imports examples/e.py examples", "python names examples/e.py examples",
			"python install examples", "python test examples",
		},
	} {
		aimed := p.Aim(p, ecosystem.Change{Files: []string{changed}})
		if got := phrase.Each(aimed, func(a ecosystem.Aimed) string { return a.ID }); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", changed, got, want)
		}
	}
}

func TestALibraryMayReplaceADeletedModule(t *testing.T) {
	p := projectsOf(t, files{"requirements.txt": "PyYAML\nsix\npsutil", "a.py": ""})
	got := p.deleted(p.of("a.py"), []string{"a.py", "b/c.py", "six.py", "src/yaml/loader.py", "util.py"})
	if !slices.Equal(got, []string{"util.py", "b/c.py"}) {
		t.Errorf("got %q", got)
	}
}

func TestFlake8WalksToTheChangedFiles(t *testing.T) {
	p := projectsOf(t, files{"setup.py": "import setuptools", ".flake8": ""}).of("a.py")
	got := testCommands(p.linters([]string{"a/migrations/b.py", "c, [d].py"}))
	if want := "flake8 --format=default --filename './a/migrations/b.py,./c???d].py' ."; !slices.Equal(got, []string{want}) {
		t.Errorf("got %q", got)
	}
}

func TestWeakenedSettings(t *testing.T) {
	const table, section = "[tool.pytest.ini_options]\n", "[pytest]\naddopts = -m 'not slow' -q"
	for _, c := range []struct {
		file, was, is string
		want          bool
	}{
		{"pyproject.toml", "", table + "addopts = '--deselect test_a.py::test_a'", true},
		{"pyproject.toml", "", "[tool.pytest]\naddopts = ['-kfast']", true},
		{"pyproject.toml", "", table + "addopts = '-p helper'", true},
		{"pyproject.toml", "", table + "addopts = '-p pytester -ra --cov=a --color=yes'", false},
		{"pyproject.toml", table + "filterwarnings = ['error']", table, true},
		{"setup.cfg", "", "[tool:pytest]\naddopts =\n  -q\n  --ignore=tests", true},
		{"tox.ini", section, "[pytest]\naddopts = -m 'not slow and not db' -q", true},
		{"tox.ini", section, section + " -ra", false},
	} {
		tree := files{"test_a.py": forPytest, "helper.py": "", c.file: c.was}
		later := maps.Clone(tree)
		later[c.file] = c.is
		if got := projectsOf(t, tree).Weakened(projectsOf(t, later), []string{c.file}); len(got) > 0 != c.want {
			t.Errorf("%s as %q: got %v", c.file, c.is, got)
		}
	}
}
