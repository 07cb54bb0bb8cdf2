// Package manifest reads what a Python project says of itself, and decides what its tests need installed. It runs nothing.
package manifest

import (
	"bytes"
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"gopkg.in/ini.v1"

	"example.com/mm/internal/text/lazy"
)

// The files that describe a project.
const (
	Pyproject  = "pyproject.toml"
	SetupPy    = "setup.py"
	SetupCfg   = "setup.cfg"
	ToxIni     = "tox.ini"
	UvLock     = "uv.lock"
	PoetryLock = "poetry.lock"
)

// Names are those of the files that describe a project or pin its dependencies.
var Names = []string{
	Pyproject, SetupPy, SetupCfg, UvLock, PoetryLock, "requirements.txt",
	"requirements-test.txt", "requirements_test.txt", "requirements-tests.txt", "test-requirements.txt", "test_requirements.txt",
	"requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt", "dev_requirements.txt",
}

// inFolder are the requirements files that make a project of the folder above their own.
var inFolder = []string{baseRequirements, commonRequirements, localRequirements}

const (
	baseRequirements   = "requirements/base.txt"
	commonRequirements = "requirements/common.txt"
	localRequirements  = "requirements/local.txt"
)

// Paths are those of all manifests, below their project's folder.
var Paths = slices.Concat(Names, inFolder)

// DirOf returns the folder of the project that a file describes, if it is a manifest.
func DirOf(file string) (dir string, ok bool) {
	dir, name := path.Dir(file), path.Base(file)
	if slices.Contains(inFolder, path.Join(path.Base(dir), name)) {
		return path.Dir(dir), true
	}
	return dir, slices.Contains(Names, name)
}

// Project is a folder with whatever manifests it has. One that is broken reads as empty: its tool says what is wrong.
type Project struct {
	// Dir is its folder in the checkout, "." for the root.
	Dir string

	files     fs.FS
	pyproject pyproject
	setupCfg  *ini.File
	setupPy   string
}

type pyproject struct {
	BuildSystem *struct {
		Requires    []string
		Backend     string   `toml:"build-backend"`
		BackendPath []string `toml:"backend-path"`
	} `toml:"build-system"`
	Project *struct {
		Name                  string
		Python                string `toml:"requires-python"`
		Dependencies, Dynamic []string
		Extras                map[string][]string `toml:"optional-dependencies"`
	}
	// Groups hold requirements, and tables that include another group.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry *poetry
		Uv     struct {
			Package   *bool
			Dev       []string `toml:"dev-dependencies"`
			Workspace struct{ Members, Exclude []string }
		}
		Pdm struct {
			Groups map[string][]string `toml:"dev-dependencies"`
		}
		Hatch struct {
			Envs map[string]struct {
				Dependencies []string
				More         []string `toml:"extra-dependencies"`
			}
		}
		Pytest map[string]any
		Ruff   *struct{}
	}
}

// Read reads the project in a folder.
func Read(files fs.FS, dir string) *Project {
	p := &Project{Dir: dir, files: files}
	_ = toml.Unmarshal(p.File(Pyproject), &p.pyproject)
	p.setupCfg, p.setupPy = ParseINI(p.File(SetupCfg)), string(p.File(SetupPy))
	return p
}

// Around returns the project that a folder lies in. With no manifest above it, that is the folder itself.
func Around(files fs.FS, dir string) *Project {
	for up := dir; ; up = path.Dir(up) {
		if p := Read(files, up); p.Exists() {
			return p
		} else if up == "." {
			return Read(files, dir)
		}
	}
}

// File returns the content of one of the project's files, or nil.
func (p *Project) File(name string) []byte {
	text, _ := fs.ReadFile(p.files, path.Join(p.Dir, name))
	return bytes.TrimPrefix(text, []byte("\ufeff"))
}

// Has reports whether the project has such a file or folder.
func (p *Project) Has(name string) bool {
	_, err := fs.Stat(p.files, path.Join(p.Dir, name))
	return err == nil
}

// Exists reports whether the folder has a manifest. Requirements in a folder of tests, or in a package, are those of the project around it.
func (p *Project) Exists() bool {
	isPart := p.Dir != "." && (p.Has("__init__.py") || slices.Contains(testNames, path.Base(p.Dir)))
	return p.Has(Pyproject) || p.usesSetuptools() ||
		!isPart && slices.ContainsFunc(Paths, func(name string) bool { return name != SetupPy && p.Has(name) })
}

var callsSetup = lazy.Regexp(`(?m)^\s*(from|import) +(setuptools|distutils|skbuild)\b`)

func (p *Project) usesSetuptools() bool {
	return callsSetup().MatchString(p.setupPy) || p.Has(SetupPy) && p.name() != "" || value(p.setupCfg, "metadata", "name") != ""
}

// IsPackage reports whether the project itself is built and installed. An application only has its dependencies installed.
func (p *Project) IsPackage() bool {
	if p.LacksModule() {
		return false
	}
	tool := p.pyproject.Tool
	if tool.Uv.Package != nil {
		return *tool.Uv.Package
	}
	if tool.Poetry != nil && tool.Poetry.PackageMode != nil {
		return *tool.Poetry.PackageMode
	}
	return p.pyproject.BuildSystem != nil && p.name() != "" || p.usesSetuptools()
}

// name is empty if only setup.py knows it.
func (p *Project) name() string {
	name := value(p.setupCfg, "metadata", "name")
	if poetry := p.pyproject.Tool.Poetry; poetry != nil {
		name = cmp.Or(poetry.Name, name)
	}
	if project := p.pyproject.Project; project != nil {
		name = cmp.Or(project.Name, name)
	}
	return NameOf(name)
}

// Home returns the project whose environment this one uses: the root of its uv workspace, or itself.
func (p *Project) Home() *Project {
	for dir := p.Dir; dir != "."; {
		dir = path.Dir(dir)
		root := Read(p.files, dir)
		matches := func(pattern string) bool { return doublestar.MatchUnvalidated(path.Join(dir, pattern), p.Dir) }
		workspace := root.pyproject.Tool.Uv.Workspace
		if root.Has(UvLock) && slices.ContainsFunc(workspace.Members, matches) && !slices.ContainsFunc(workspace.Exclude, matches) {
			return root
		}
	}
	return p
}

// Backend is how a package is built, as PEP 517 describes.
type Backend struct {
	Name           string
	Path, Requires []string
}

// Backend returns the project's, with what the usual ones ask for only once they are building an editable wheel.
func (p *Project) Backend() Backend {
	b := Backend{Name: "setuptools.build_meta:__legacy__", Requires: []string{"setuptools"}}
	if system := p.pyproject.BuildSystem; system != nil {
		b = Backend{cmp.Or(system.Backend, b.Name), system.BackendPath, slices.Clone(system.Requires)}
	}
	if strings.HasPrefix(b.Name, "hatchling") || strings.HasPrefix(b.Name, "pdm") {
		b.Requires = append(b.Requires, "editables")
	}
	b.Requires = append(b.Requires, p.setupList("setup_requires")...)
	return b
}

var pythonRequires = lazy.Regexp(`python_requires\s*=\s*["']([^"']+)["']`)

// Python returns the versions of Python that the project can use, or "" for any.
func (p *Project) Python() Range {
	if project := p.pyproject.Project; project != nil && project.Python != "" {
		return Range(project.Python)
	}
	if poetry := p.pyproject.Tool.Poetry; poetry != nil {
		version, _ := poetry.Dependencies["python"].(string)
		return Range(version)
	}
	if m := pythonRequires().FindStringSubmatch(p.setupPy); m != nil {
		return Range(m[1])
	}
	return Range(value(p.setupCfg, "options", "python_requires"))
}

var minorVersion = lazy.Regexp(`^\s*(3\.\d+)`)

// Preferred returns the minor version that .python-version names, or "" for any.
func (p *Project) Preferred() Range {
	if m := minorVersion().FindSubmatch(p.File(".python-version")); m != nil {
		return Range("==" + string(m[1]) + ".*")
	}
	return ""
}

var blankOrComment = lazy.Regexp(`(?m)^[ \t]*([#;].*)?\r?\n`)

// ParseINI reads a file as Python's configparser does. One that is broken is empty.
func ParseINI(text []byte) *ini.File {
	options := ini.LoadOptions{
		AllowPythonMultilineValues: true, IgnoreInlineComment: true, IgnoreContinuation: true, SkipUnrecognizableLines: true,
		PreserveSurroundedQuote: true, ReaderBufferSize: len(text),
	}
	// The library would end a value at such a line.
	file, err := ini.LoadSources(options, blankOrComment().ReplaceAll(text, nil))
	if err != nil {
		return ini.Empty()
	}
	return file
}

func value(file *ini.File, section, key string) string {
	return strings.TrimSpace(settings(file, section)[key])
}

func settings(file *ini.File, section string) map[string]string {
	if found, err := file.GetSection(section); err == nil {
		return found.KeysHash()
	}
	return nil
}
