package venv

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/mm/internal/testing/testkit"
)

type files = testkit.Files

// box is a checkout with mm-venv, and an index that is a folder of wheels.
type box struct {
	t                     *testing.T
	checkout, home, index string
}

func newBox(t *testing.T, f files) box {
	t.Helper()
	t.Parallel()
	testkit.Need(t, "python3")
	if os.Getenv("PYTHON_WHEELS") == "" {
		testkit.Missing(t, "PYTHON_WHEELS names no folder of wheels")
	}
	b := box{t, t.TempDir(), t.TempDir(), t.TempDir()}
	testkit.Write(t, b.checkout, f)
	self, err := os.Executable()
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink(self, filepath.Join(b.home, Program)))
	testkit.Must(t, os.CopyFS(b.index, os.DirFS(os.Getenv("PYTHON_WHEELS"))))
	b.publish("1")
	b.publish("2")
	return b
}

// publish adds a version of the package dep, which has a module and a program.
func (b box) publish(version string) {
	file, err := os.Create(filepath.Join(b.index, "dep-"+version+"-py3-none-any.whl"))
	testkit.Must(b.t, err)
	defer file.Close()
	info, wheel := "dep-"+version+".dist-info/", zip.NewWriter(file)
	testkit.Must(b.t, wheel.AddFS(fstest.MapFS{
		"dep.py":                  {Data: []byte("def main():\n    import app\n    print(app.name, " + version + ")\n")},
		info + "METADATA":         {Data: []byte("Metadata-Version: 2.1\nName: dep\nVersion: " + version + "\n")},
		info + "WHEEL":            {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")},
		info + "entry_points.txt": {Data: []byte("[console_scripts]\ndep = dep:main\n")},
		info + "RECORD":           {},
	}))
	testkit.Must(b.t, wheel.Close())
}

func (b box) run(args ...string) (string, error) {
	cmd := exec.CommandContext(b.t.Context(), args[0], args[1:]...)
	cmd.Dir = b.checkout
	cmd.Env = append(cmd.Environ(), HomeVar+"="+b.home, CheckoutVar+"="+b.checkout, "PYTHONDONTWRITEBYTECODE=1",
		"PIP_NO_INDEX=1", "PIP_FIND_LINKS="+b.index, "UV_NO_CACHE=1", "POETRY_CACHE_DIR="+b.home)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (b box) says(want string, args ...string) {
	b.t.Helper()
	if out, _ := b.run(append([]string{filepath.Join(b.home, Program)}, args...)...); !strings.Contains(out, want) || want == "" && out != "" {
		b.t.Fatalf("%q printed %q, want %q", args, out, want)
	}
}

const app = "[project]\nname = 'app'\nversion = '1'\ndescription = ''\nrequires-python = '>=3.8'\n"

func TestWhatWasDownloadedInstallsWithNoIndex(t *testing.T) {
	b := newBox(t, files{
		"pyproject.toml": app + "scripts = {own = 'dep:main'}\noptional-dependencies = {test = ['dep']}\n" +
			"[build-system]\nrequires = ['flit_core']\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py":          "from flit_core.buildapi import *\nopen('built', 'w').close()\n",
		"src/app/__init__.py": "name = 'app'\n",
	})
	b.says("", "--download")
	if exists(filepath.Join(b.checkout, "built")) {
		t.Error("the download ran the project's code")
	}
	testkit.Must(t, os.RemoveAll(b.index))
	b.says("app 2\n", "dep")
	b.says("app 2\n", "own")
}

func TestAChangedRequirementIsInstalled(t *testing.T) {
	b := newBox(t, files{"requirements.txt": "dep==1", "app.py": "name = 'app'\n"})
	b.says("app 1\n", "dep")
	testkit.Write(t, b.checkout, files{"requirements.txt": ""})
	b.says("No module named 'dep'", "python", "-c", "import dep")
	testkit.Write(t, b.checkout, files{"pyproject.toml": "[project]\nrequires-python = '>=9'"})
	b.says("needs Python >=9, which the worker lacks", "--install")
}

func TestPipIsNeededOnlyToInstall(t *testing.T) {
	b, bare := newBox(t, files{"requirements.txt": "dep"}), t.TempDir()
	b.says("", "--probe")
	if out, err := b.run("python3", "-m", "venv", "--without-pip", bare); err != nil {
		t.Fatal(out)
	}
	lacksPip := func(args ...string) bool {
		out, err := b.run(append([]string{"env", "PATH=" + bare + "/bin", filepath.Join(b.home, Program), "--probe"}, args...)...)
		return err != nil && strings.Contains(out, "python3 has no pip")
	}
	if !lacksPip() {
		t.Error("a requirement needs no pip")
	}
	testkit.Write(t, b.checkout, files{"requirements.txt": ""})
	if lacksPip() || !lacksPip("pytest") {
		t.Error("with no requirements, only pytest should need pip")
	}
}

func TestUvsLockfileDecides(t *testing.T) {
	testkit.Need(t, "uv")
	b := newBox(t, files{"pyproject.toml": app + "[dependency-groups]\ntest = ['dep>=1']\n", "app.py": "name = 'app'\n"})
	if out, err := b.run("uv", "lock", "--no-index", "--find-links", b.index, "--resolution", "lowest"); err != nil {
		t.Fatal(out)
	}
	b.says("app 1\n", "dep")
}

func TestPoetrysLockfileDecides(t *testing.T) {
	testkit.Need(t, "poetry")
	b := newBox(t, files{
		"pyproject.toml": "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.8'\n[tool.poetry.group.dev.dependencies]\ndep = '*'\n",
		"poetry.lock": `[[package]]
name = "dep"
version = "1"
optional = false
python-versions = "*"
groups = ["dev"]
files = []

[metadata]
lock-version = "2.1"
python-versions = "^3.8"
content-hash = "87f65d0d22798541777ef77446f5b4cd18afbe95fa20a5777ec36d4ce9dd59b4"
`,
		"app.py": "name = 'app'\n",
	})
	b.says("app 1\n", "dep")
}
