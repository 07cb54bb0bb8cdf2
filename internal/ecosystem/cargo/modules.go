package cargo

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/testtext"
	"example.com/mm/internal/text/lazy"
)

// reach says when cargo compiles a file.
type reach int

const (
	// never is for a file that no module declares.
	never reach = iota
	// sometimes is with some feature, on some system, or as a benchmark.
	sometimes
	// inTests is whenever it builds the tests.
	inTests
	always
)

// modules finds the files of crates as the compiler does, by following `mod` from the root of each target.
type modules struct {
	*ecosystem.Tree
	reached map[string]reach
	// named are the paths and patterns in the strings of those files.
	named []string
}

func (m *modules) addCrate(c *crate) {
	if c.Package == nil {
		return
	}
	root := func(file string, r reach) {
		file = path.Join(c.dir, file)
		m.addFile(c, file, path.Dir(file), r)
	}
	root(cmp.Or(c.Lib.Path, "src/lib.rs"), always)
	if c.Package.Build != false {
		root(cmp.Or(plain(c.Package.Build), "build.rs"), always)
	}
	for _, kind := range []struct {
		roots  string
		listed []cargoTarget
		auto   *bool
		reach  reach
	}{
		{"src/{main.rs,bin/*.rs,bin/*/main.rs}", c.Bin, c.Package.Autobins, always},
		{"tests/{*.rs,*/main.rs}", c.Test, c.Package.Autotests, inTests},
		{"examples/{*.rs,*/main.rs}", c.Example, c.Package.Autoexamples, inTests},
		{"benches/{*.rs,*/main.rs}", c.Bench, c.Package.Autobenches, sometimes},
	} {
		for _, file := range m.Files {
			if !isRust(file) || !ecosystem.Within(c.dir, file) {
				continue
			}
			file = ecosystem.Below(c.dir, file)
			usual := doublestar.MatchUnvalidated(kind.roots, file)
			switch at := slices.IndexFunc(kind.listed, func(t cargoTarget) bool { return t.startsAt(file, usual) }); {
			case at >= 0 && len(kind.listed[at].RequiredFeatures) > 0:
				root(file, sometimes)
			case at >= 0 || usual && !isOff(kind.auto):
				root(file, kind.reach)
			}
		}
	}
}

// startsAt reports whether a file is a target's root. usual says that cargo looks there for targets of its kind.
func (t cargoTarget) startsAt(file string, usual bool) bool {
	if t.Path != "" {
		return path.Clean(t.Path) == file
	}
	return usual && (file == "src/main.rs" || path.Base(strings.TrimSuffix(strings.TrimSuffix(file, "/main.rs"), ".rs")) == t.Name)
}

var (
	pathString    = lazy.Regexp(`"([\w.*/-]*(?:\.rs|\w/[\w*][\w.*/-]*))"`)
	pathAttribute = lazy.Regexp(`\bpath\s*=\s*"([^"]*)"`)
	declaration   = lazy.Regexp(`\bmod\s+(?:r#)?(\w+)\s*([;{])`)
)

// addFile takes a file whose modules are in the folder dir.
func (m *modules) addFile(c *crate, file, dir string, r reach) {
	if !m.Has(file) || m.reached[file] >= r {
		return
	}
	v := syntax.Scan(string(m.Read(file)))
	for n := len(inner().FindString(v.Code)); n > 0; n = len(inner().FindString(v.Code)) {
		r, v = min(r, reachUnder(v.Code[:n])), v.Slice(n, len(v.Code))
	}
	if m.reached[file] >= r {
		return
	}
	m.reached[file] = r
	for _, text := range pathString().FindAllStringSubmatch(v.Text, -1) {
		m.named = append(m.named, path.Join(c.dir, text[1]), path.Join(path.Dir(file), text[1]))
	}
	m.addItems(c, v, path.Dir(file), dir, r)
}

// addItems follows the modules that some code declares. Their files are in dir, and a path attribute starts at from.
func (m *modules) addItems(c *crate, v testtext.View, from, dir string, outer reach) {
	for strings.TrimSpace(v.Code) != "" {
		marks, body, rest := cutItem(v)
		v = rest
		declared := declaration().FindStringSubmatch(body.Code)
		if declared == nil {
			continue
		}
		r, name := min(outer, reachUnder(marks.Code)), declared[1]
		inside := body.Slice(min(strings.IndexAny(body.Code, "{")+1, len(body.Code)-1), len(body.Code)-1)
		paths := pathAttribute().FindAllStringSubmatch(marks.Text, -1)
		switch head := heading().FindStringSubmatch(body.Code); {
		case head == nil || head[1] != "mod": // a macro, which may well choose by the system
			m.addItems(c, inside, from, dir, min(r, sometimes))
		case declared[2] == "{":
			m.addItems(c, inside, path.Join(dir, name), path.Join(dir, name), r)
		default:
			m.addModule(c, path.Join(dir, name), from, paths, r, strings.Contains(marks.Code, "cfg_attr"))
		}
	}
}

// addModule takes the files of a module: those that its path attributes name, or else the usual one.
func (m *modules) addModule(c *crate, usual, from string, paths [][]string, r reach, conditional bool) {
	if len(paths) > 0 && conditional {
		r = min(r, sometimes)
	}
	for _, attribute := range paths {
		file := path.Join(from, attribute[1])
		m.addFile(c, file, path.Dir(file), r)
	}
	if len(paths) == 0 || conditional {
		m.addFile(c, usual+".rs", usual, r)
		m.addFile(c, usual+"/mod.rs", usual, r)
	}
}

// reachUnder says when code with these attributes is compiled.
func reachUnder(marks string) reach {
	switch all := strings.Count(marks, "[cfg("); {
	case all == 0:
		return always
	case all == strings.Count(marks, "[cfg(test)]"):
		return inTests
	}
	return sometimes
}

// reachOf also knows the files that code names by their path or folder, as include! and tests of compile errors do.
func (m *modules) reachOf(file string) reach {
	names := func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, file) || strings.HasPrefix(file, pattern+"/")
	}
	if m.reached[file] == never && slices.ContainsFunc(m.named, names) {
		return inTests
	}
	return m.reached[file]
}
