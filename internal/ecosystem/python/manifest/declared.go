package manifest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// dependencies returns what the project needs to run, as far as that can be read without running setup.py.
func (p *Project) dependencies() []string {
	if project := p.pyproject.Project; project != nil && project.Dependencies != nil {
		return project.Dependencies
	}
	if poetry := p.pyproject.Tool.Poetry; poetry != nil {
		return poetry.Dependencies.lines()
	}
	return append(cfgLines(value(p.setupCfg, "options", "install_requires")), p.setupList("install_requires")...)
}

// isDynamic reports whether only a build can tell all that the project needs.
func (p *Project) isDynamic() bool {
	if project := p.pyproject.Project; project != nil {
		return p.IsPackage() && slices.ContainsFunc(project.Dynamic, func(key string) bool { return strings.HasSuffix(key, "dependencies") })
	}
	return p.usesSetuptools()
}

func cfgLines(text string) []string {
	if name, ok := strings.CutPrefix(strings.TrimSpace(text), "file:"); ok {
		return []string{"-r " + strings.TrimSpace(name)}
	}
	return Lines(text)
}

const stringLiteral = `"[^"\n]*"|'[^'\n]*'`

var (
	// namedList matches a list of nothing but strings, with the argument or the key that it is given to.
	namedList    = lazy.Regexp(`(?:(\w+)\s*=|["']([\w-]+)["']\s*:)\s*\[((?:\s|,|#.*\n|` + stringLiteral + `)*)\]`)
	stringInList = lazy.Regexp(`#.*|` + stringLiteral)
)

// setupList returns the strings that setup.py gives to a name, if it does so in one place.
func (p *Project) setupList(name string) (items []string) {
	lists := slices.DeleteFunc(namedList().FindAllStringSubmatch(p.setupPy, -1), func(m []string) bool { return m[1]+m[2] != name })
	if len(lists) != 1 {
		return nil
	}
	for _, item := range stringInList().FindAllString(lists[0][3], -1) {
		if item[0] != '#' {
			items = append(items, item[1:len(item)-1])
		}
	}
	return items
}

func (p *Project) extras() map[string][]string {
	extras := map[string][]string{}
	for _, name := range slices.Concat(testNames, devNames) {
		if strings.Contains(p.setupPy, "extras_require") && regexp.MustCompile(`["']`+name+`["']\s*:`).MatchString(p.setupPy) {
			extras[name] = p.setupList(name)
		}
	}
	for name, text := range settings(p.setupCfg, "options.extras_require") {
		extras[name] = cfgLines(text)
	}
	if poetry := p.pyproject.Tool.Poetry; poetry != nil {
		for name, members := range poetry.Extras {
			extras[name] = poetry.Dependencies.lines(members...)
		}
	}
	if project := p.pyproject.Project; project != nil {
		maps.Copy(extras, project.Extras)
	}
	return extras
}

// groups returns the dependency groups, with those of uv, Poetry and PDM.
func (p *Project) groups() map[string][]string {
	groups, tool := map[string][]string{}, p.pyproject.Tool
	maps.Copy(groups, tool.Pdm.Groups)
	for name := range p.pyproject.Groups {
		groups[name] = p.group(name, map[string]bool{})
	}
	dev := tool.Uv.Dev
	if tool.Poetry != nil {
		dev = append(tool.Poetry.Dev.lines(), dev...)
		for name, group := range tool.Poetry.Group {
			groups[name] = append(groups[name], group.Dependencies.lines()...)
		}
	}
	if len(dev) > 0 {
		groups["dev"] = append(groups["dev"], dev...)
	}
	return groups
}

func (p *Project) group(name string, seen map[string]bool) []string {
	if seen[name] {
		return nil
	}
	seen[name] = true
	lines := stringsIn(p.pyproject.Groups[name])
	for _, entry := range p.pyproject.Groups[name] {
		table, _ := entry.(map[string]any)
		if included, ok := table["include-group"].(string); ok {
			lines = append(lines, p.group(included, seen)...)
		}
	}
	return lines
}

// hatchEnv returns what Hatch's environments of these names add.
func (p *Project) hatchEnv(names ...string) (lines []string) {
	for _, name := range names {
		env := p.pyproject.Tool.Hatch.Envs[name]
		lines = slices.Concat(lines, env.Dependencies, env.More)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "{") })
}

// toxCondition matches a line that holds only in some of tox's environments, or that has a substitution.
var toxCondition = lazy.Regexp(`^[\w.,!{} -]+:\s|\{`)

// tox returns the lines of a setting that hold in all of tox's test environments.
func (p *Project) tox(key string) []string {
	text := value(ParseINI(p.File(ToxIni)), "testenv", key)
	text = strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".").Replace(text)
	return slices.DeleteFunc(Lines(text), toxCondition().MatchString)
}

// toxExtras has those of only some test environments too, since tests skip without them.
func (p *Project) toxExtras() (extras []string) {
	for _, line := range Lines(value(ParseINI(p.File(ToxIni)), "testenv", "extras")) {
		extras = append(extras, list(line[strings.LastIndexByte(line, ':')+1:])...)
	}
	return slices.DeleteFunc(extras, func(name string) bool { return strings.HasPrefix(name, "doc") })
}

// Libraries returns the names of all packages that the project asks for, for any purpose.
func (p *Project) Libraries() (names []string) {
	lines := p.dependencies()
	for _, sets := range []map[string][]string{p.extras(), p.groups()} {
		lines = slices.Concat(lines, slices.Concat(slices.Collect(maps.Values(sets))...))
	}
	for _, line := range slices.Concat(lines, p.resolved().Requirements) {
		if name := NameOf(line); name != "" && name != p.name() {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
