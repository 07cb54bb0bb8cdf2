package gate

import (
	"slices"
	"testing"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/internal/testing/testkit"
)

func pythonProject(t *testing.T, base files) *project {
	t.Parallel()
	testkit.Need(t, "python3")
	base["test_a.py"] = "import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(1 + 1, 2)\n"
	return newProject(t, base)
}

func TestPythonUnderFixtures(t *testing.T) {
	p := pythonProject(t, files{"app/fixtures/seed.py": "A = 1\n", "app/fixtures/old.py": "def f(:\n"})
	finds(t, p.judge(t, Config{}, add("app/fixtures/seed.py", "def f(:\n")), verdict.Red, "build_failed")
	finds(t, p.judge(t, Config{}, put("app/fixtures/new.py", ")(\n"), add("app/fixtures/old.py", "B = 2\n")), verdict.Green)
}

func TestPythonImportsOfWhatIsGone(t *testing.T) {
	p := pythonProject(t, files{
		"util.py": "def f():\n    return 1\n", "cli.py": "from util import f\nimport pkg.never\n",
		"pkg/__init__.py": "", "pkg/part.py": "A = 1\n", "job.py": "from pkg import (\n    part,\n)\n",
	})
	finds(t, p.judge(t, Config{}, move("util.py", "helpers.py")), verdict.Red, "build_failed")
	finds(t, p.judge(t, Config{}, remove("pkg/part.py")), verdict.Red, "build_failed")
	finds(t, p.judge(t, Config{}, move("util.py", "helpers.py"), swap("cli.py", "util", "helpers")), verdict.Green)
}

func TestRuffKeepsItsExcludes(t *testing.T) {
	testkit.Need(t, "ruff")
	p := pythonProject(t, files{"ruff.toml": "exclude = ['migrations']\nlint.select = ['F']\n"})
	finds(t, p.judge(t, Config{}, put("app/migrations/m2.py", "import os\n")), verdict.Green)
	finds(t, p.judge(t, Config{}, put("app/m2.py", "import os\n")), verdict.Red, "lint_new")
}

func TestAPoetryProjectWithNoModuleOfItsName(t *testing.T) {
	const manifest = "[tool.poetry]\nname = 'my-shop'\nversion = '1'\n" +
		"[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n"
	t.Run("an application", func(t *testing.T) {
		p := pythonProject(t, files{"pyproject.toml": manifest, "app/__init__.py": ""})
		if j := p.judge(t, Config{}, add("app/__init__.py", "A = 1\n")); j.Verdict != verdict.Green || j.Evidence.Tests.Run != 1 {
			t.Errorf("got %s with %v", j.Verdict, j.Findings)
		}
	})
	t.Run("a package that lost it", func(t *testing.T) {
		p := pythonProject(t, files{"pyproject.toml": manifest, "my_shop/__init__.py": ""})
		expect(t, p.judge(t, Config{}, move("my_shop/", "app/")), verdict.Red, "build_failed mm-venv --package")
	})
}

func TestPythonLintersThatDoNotRunAreListed(t *testing.T) {
	p := pythonProject(t, files{"mypy.ini": "", ".pylintrc": ""})
	if got := p.judge(t, Config{}, put("a.py", "A = 1\n")).Evidence.LintersNotRun; !slices.Equal(got, []string{"mypy", "pylint"}) {
		t.Errorf("got %q", got)
	}
}
