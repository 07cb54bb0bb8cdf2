package npm

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/text/lazy"
)

// tool is a compiler or a linter that a project installs. scripts/js/lint.cjs runs it, by its Name.
type tool struct {
	ecosystem.Linter
	library string
	// key is the field of a manifest that can hold its settings.
	key string
}

var (
	babel    = &tool{ecosystem.Linter{Name: "babel", Config: `^(\.babelrc(\.\w+)?|babel\.config\.\w+)$`}, "@babel/core", "babel"}
	tsc      = &tool{ecosystem.Linter{Name: "tsc", Config: `^tsconfig\.json$`}, "typescript", ""}
	eslint   = &tool{ecosystem.Linter{Name: "eslint", Config: `^(\.eslintrc(\.\w+)?|eslint\.config\.\w+)$`}, "eslint", "eslintConfig"}
	biome    = &tool{ecosystem.Linter{Name: "biome", Config: `^biome\.jsonc?$`}, "@biomejs/biome", ""}
	prettier = &tool{ecosystem.Linter{Name: "prettier", Config: `^(\.prettierrc(\.\w+)?|prettier\.config\.\w+)$`}, "prettier", "prettier"}

	tools = []*tool{babel, tsc, eslint, biome, prettier}
)

// settings maps each folder that has settings for a tool to their text.
func (t packages) settings(of *tool) map[string][]byte {
	found, config := map[string][]byte{}, regexp.MustCompile(string(of.Config))
	for _, name := range t.Files {
		if base := path.Base(name); base == manifestName && of.key != "" {
			var fields map[string]json.RawMessage
			if json.Unmarshal(t.Read(name), &fields) == nil && fields[of.key] != nil {
				found[path.Dir(name)] = fields[of.key]
			}
		} else if config.MatchString(base) {
			found[path.Dir(name)] = t.Read(name)
		}
	}
	return found
}

// toolChecks runs a tool on those of some files whose project installs it and has settings for it, once for each folder of settings.
func (t packages) toolChecks(of *tool, files []string) (aimed []ecosystem.Aimed) {
	type place struct{ owner, folder string }
	if len(files) == 0 || len(t.all(func(p pkg) bool { return p.uses(of.library) })) == 0 {
		return nil
	}
	settings, groups := t.settings(of), map[place][]string{}
	for _, name := range files {
		home, _ := t.nearest(name, pkg.isProject)
		owner, ok := t.nearest(name, func(p pkg) bool { return p.uses(of.library) && p.root == home.root })
		dirs := ecosystem.Above(name)
		at := slices.IndexFunc(dirs, func(dir string) bool { return settings[dir] != nil })
		switch {
		case !ok:
		case of == babel:
			if t.needsBabel(name) {
				groups[place{owner.dir, owner.dir}] = append(groups[place{owner.dir, owner.dir}], name)
			}
		case at >= 0 && ecosystem.Within(owner.root, dirs[at]+"/") && (of != tsc || isTyped(name, settings[dirs[at]])):
			groups[place{owner.dir, dirs[at]}] = append(groups[place{owner.dir, dirs[at]}], name)
		}
	}
	byPath := func(a, b place) int { return strings.Compare(a.folder+" "+a.owner, b.folder+" "+b.owner) }
	for _, at := range slices.SortedFunc(maps.Keys(groups), byPath) {
		aimed = append(aimed, t.toolChecksIn(of, t.byDir[at.owner], at.folder, groups[at])...)
	}
	return aimed
}

// toolChecksIn returns the install of the package that has a tool, and the tool's runs in one folder.
func (t packages) toolChecksIn(of *tool, owner pkg, folder string, files []string) (aimed []ecosystem.Aimed) {
	name, node := of.Name, "node"
	vue := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !isVue(file) })
	if of == tsc {
		name, files = t.typeCheck(owner, folder)
	}
	if len(files) == 0 {
		return nil
	}
	if t.managerOf(owner.root) == withBerry {
		node = "yarn node"
	}
	for _, c := range t.install(owner.root) {
		aimed = append(aimed, ecosystem.Aimed{Check: c})
	}
	for some := range slices.Chunk(files, maxFiles) {
		args := ecosystem.ShellWords(append([]string{name, owner.root, folder}, some...))
		a := ecosystem.Aimed{Check: t.check(owner, name, node+` "$MM_BIN/js/lint.cjs" `+args)}
		a.ID, a.Command = name+" "+some[0], name+" "+listed(some)
		switch of {
		case babel:
			a.Builds, a.Files = true, some
		case tsc:
			a.Builds, a.Lints, a.Files = true, ecosystem.Configured, vue
			if name == "tsc" && len(files) == 1 && t.testsCheckTypes(owner, files[0]) {
				a.Unless = t.check(owner, "test", "").ID
			}
		default:
			a.Linter, a.Lints = name, ecosystem.Configured
		}
		aimed = append(aimed, a)
	}
	return aimed
}

// isTyped reports whether a tsconfig.json may have a file checked.
func isTyped(file string, config []byte) bool {
	return isTypeScript(file) || isVue(file) || bytes.Contains(config, []byte(`"checkJs"`)) || bytes.Contains(config, []byte(`"allowJs"`))
}

func isVue(file string) bool { return path.Ext(file) == ".vue" }

func isTypeScript(file string) bool { return strings.Contains(path.Ext(file), "ts") }

var (
	// plainTsc matches a command that checks the folder's tsconfig.json.
	plainTsc = lazy.Regexp(`(?m)\btsc( (-b|--build|--noEmit|(-p|--project) (\./?|(\./)?tsconfig\.json)))*\s*(&&|$)`)
	// siblingConfig matches a reference to a tsconfig in the same folder, and noFiles a tsconfig that only refers to others.
	siblingConfig = lazy.Regexp(`"path"\s*:\s*"(?:\./)?([^/"]+\.json)"`)
	noFiles       = lazy.Regexp(`"files"\s*:\s*\[\s*\]`)
)

// typeCheck returns the program that checks the types in a folder, and its tsconfig files. There are none if the build does that.
func (t packages) typeCheck(owner pkg, folder string) (program string, configs []string) {
	config := path.Join(folder, "tsconfig.json")
	text := t.Read(config)
	if !noFiles().Match(text) || bytes.Contains(text, []byte(`"include"`)) {
		configs = append(configs, config)
	}
	for _, m := range siblingConfig().FindAllSubmatch(text, -1) {
		configs = append(configs, path.Join(folder, string(m[1])))
	}
	switch p := t.byDir[folder]; {
	case p.has("build") && plainTsc().MatchString(p.runs("build")):
		return "", nil
	case owner.uses("vue-tsc"):
		return "vue-tsc", configs
	case slices.ContainsFunc(t.Files, func(name string) bool { return ecosystem.Within(folder, name) && isComponent(name) }):
		return "", nil // tsc would complain of each import of one
	}
	return "tsc", configs
}

// wholeTsc matches a call of tsc that overrides nothing in a tsconfig, and the path that it names.
var wholeTsc = lazy.Regexp(`^tsc(?: --noEmit)?(?: (?:-p|--project) ([\w.][\w./-]*))?(?: --noEmit)?$`)

// testsCheckTypes reports whether a package's test script cannot pass unless tsc does on a tsconfig.
func (t packages) testsCheckTypes(p pkg, config string) bool {
	m := wholeTsc().FindStringSubmatch(p.firstCommand("test"))
	if m == nil || t.managerOf(p.root) != withNpm || bytes.Contains(t.Read(path.Join(p.root, ".npmrc")), []byte("shell")) {
		return false
	}
	named := path.Join(p.dir, m[1])
	return named == config || path.Join(named, "tsconfig.json") == config
}

var flowPragma = lazy.Regexp(`(?m)^\s*(//|/\*|\*).*@(no)?flow\b`)

// needsBabel reports whether a file may have Flow's types, or syntax that a Babel plugin adds.
func (t packages) needsBabel(file string) bool {
	if isTypeScript(file) {
		return false
	}
	_, hasBabel := t.nearest(file, func(p pkg) bool { return p.uses(babel.library) })
	_, extended := t.nearest(file, func(p pkg) bool {
		return t.Has(path.Join(p.dir, ".flowconfig")) || slices.ContainsFunc(slices.Collect(maps.Keys(p.dependencies())), addsSyntax().MatchString)
	})
	return hasBabel && extended || flowPragma().Match(t.Read(file))
}

var addsSyntax = lazy.Regexp(`^(react-native$|@babel/(preset-flow|plugin-(transform|syntax)-flow|` +
	`plugin-proposal-(pipeline|do-|function-bind|export-default|partial|throw|record)))`)
