package manifest

import (
	"reflect"
	"slices"
	"testing"
	"testing/fstest"
)

type files = map[string]string

func projectOf(f files, dir string) *Project {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Read(tree, dir)
}

const library = "[build-system]\nrequires = ['flit_core']\n[project]\nname = 'My_Lib'\ndependencies = ['idna']\n"

var plans = map[string]struct {
	files files
	want  Plan
}{
	"nothing": {files{"test_a.py": ""}, Plan{}},
	"an extra for tests, which names another": {
		files{Pyproject: library + "[project.optional-dependencies]\ntest = ['pytest', 'my-lib[fast]']\nfast = ['orjson']\ndev = ['tox']", "requirements.txt": "sphinx"},
		Plan{Extras: []string{"test"}, Requirements: []string{"idna", "pytest", "orjson"}},
	},
	"the group dev, with a cycle": {
		files{Pyproject: library + "[dependency-groups]\ndev = ['tox', {include-group = 'lint'}]\nlint = ['ruff', {include-group = 'dev'}]\ndocs = ['sphinx']"},
		Plan{Requirements: []string{"idna", "tox", "ruff"}},
	},
	"files that include each other": {
		files{
			"requirements.txt": "flask>=3  # web\n-c pins.txt\n-e ./libs/a[x]\n", "pins.txt": "click<9", "requirements-dev.txt": "ipython",
			"requirements/test.txt": "-r ../requirements.txt\npytest \\\n  --hash=sha256:00\n",
			"libs/a/pyproject.toml": library + "[project.optional-dependencies]\nx = ['six']",
		},
		Plan{Requirements: []string{"flask>=3", "idna", "six", "pytest --hash=sha256:00"}, Constraints: []string{"click<9"}, Local: []string{"libs/a"}},
	},
	"a folder of requirements": {
		files{"requirements/base.txt": "django", "requirements/local.txt": "-r base.txt\npytest", "requirements/prod.txt": "uwsgi"},
		Plan{Requirements: []string{"django", "pytest"}},
	},
	"a folder of requirements, with some for tests": {
		files{"requirements/common.txt": "flask", "requirements/test.txt": "pytest", "requirements/local.txt": "ipython"},
		Plan{Requirements: []string{"flask", "pytest"}},
	},
	"setup.cfg and tox": {
		files{
			SetupCfg: "[metadata]\nname = a\n[options]\ninstall_requires =\n    six\n\n# old\n    idna; os_name == 'nt'\n[options.extras_require]\nyaml = pyyaml\n",
			ToxIni:   "[testenv]\nextras = full: yaml\ndeps =\n  mock\n  py27: enum34\n  {[base]deps}\n  -r{toxinidir}/ci.txt\n", "ci.txt": "pytest",
		},
		Plan{Extras: []string{"yaml"}, Requirements: []string{"six", "idna; os_name == 'nt'", "pyyaml", "mock", "pytest"}, Dynamic: true},
	},
	"setup.py": {
		files{SetupPy: "from setuptools import setup\nsetup(install_requires=['six',  # 'no'\n], extras_require={'tests': more})"},
		Plan{Extras: []string{"tests"}, Requirements: []string{"six"}, Dynamic: true},
	},
	"Poetry with no lockfile": {
		files{Pyproject: `[tool.poetry.dependencies]
python = "^3.9"
a = "^0.2.3"
b = {version = "~1.2", extras = ["x"], python = "<3.11"}
c = {version = "*", optional = true}
d = {git = "https://example.com/d", tag = "v1"}
[tool.poetry.group.dev.dependencies]
pytest = "8.1"`},
		Plan{Requirements: []string{"a>=0.2.3,<0.3", "b[x]>=1.2,<1.3 ; (python_version < '3.11')", "d @ git+https://example.com/d@v1", "pytest==8.1"}},
	},
	"uv's lockfile": {
		files{Pyproject: library + "[dependency-groups]\ndev = []\ntests = []\ndocs = []", UvLock: ""},
		Plan{Lock: UvLock, Groups: []string{"tests", "dev"}},
	},
	"Poetry's lockfile": {
		files{Pyproject: library + "[project.optional-dependencies]\ndev = ['pytest']", PoetryLock: ""},
		Plan{Lock: PoetryLock, Extras: []string{"dev"}},
	},
}

func TestPlan(t *testing.T) {
	for name, c := range plans {
		c.want.Local = append([]string{"."}, c.want.Local...)
		if got := projectOf(c.files, ".").Plan(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestAnExportNamesTheCheckoutsProjectsByPath(t *testing.T) {
	p := projectOf(files{"app/" + Pyproject: library, "app/pkgs/a/" + Pyproject: library, "lib/" + Pyproject: library}, "app")
	got := p.WithExport(Plan{Local: []string{"app"}}, "-e .\n-e ./pkgs/a\n    # via app\nlib @ ../lib ; os_name != 'nt'\nsix==1.0 \\\n    --hash=sha256:00\n")
	if want := (Plan{Local: []string{"app", "app/pkgs/a", "lib"}, Requirements: []string{"six==1.0 --hash=sha256:00"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAMemberUsesItsWorkspacesEnvironment(t *testing.T) {
	f := files{Pyproject: "[tool.uv.workspace]\nmembers = ['pkgs/*']\nexclude = ['pkgs/old']", UvLock: ""}
	for dir, want := range map[string]string{"pkgs/a": ".", "pkgs/old": "pkgs/old", "tools": "tools"} {
		if got := projectOf(f, dir).Home().Dir; got != want {
			t.Errorf("%s uses %s, want %s", dir, got, want)
		}
	}
}

func TestRange(t *testing.T) {
	for r, want := range map[Range]bool{
		"": true, ">=3.8": true, ">=3.12": false, ">=3.8, <3.11": false, ">3.11": true, "<=3.11": false, "==3.11.*": true, "~=3.9": true, "~=3.9.1": false,
		">=2.7, !=3.0.*, !=3.11.*": false, "^3.9": true, "~3.10": false, "~2.7 || ^3.5": true, ">=3.9 <4.0": true, "*": true, "3.11.7": true,
	} {
		if got := r.Allows(Version{3, 11, 7}); got != want {
			t.Errorf("%q allows 3.11.7: got %v", r, got)
		}
	}
}

func FuzzManifests(f *testing.F) {
	for _, c := range plans {
		for _, text := range c.files {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{Pyproject, SetupPy, SetupCfg, ToxIni, "requirements.txt"} {
			p := projectOf(files{name: text}, ".")
			_, _, _ = p.Pytest(), p.Backend(), p.Python().Allows(Version{3, 11})
			if plan := p.Plan(); plan.Local[0] != "." || slices.Contains(p.Libraries(), "") {
				t.Errorf("%s gives %+v and %q", name, plan, p.Libraries())
			}
		}
	})
}
