package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// poetry is the table tool.poetry.
type poetry struct {
	Name         string
	PackageMode  *bool `toml:"package-mode"`
	Packages     []any
	Dependencies poetryDependencies
	Dev          poetryDependencies `toml:"dev-dependencies"`
	Group        map[string]struct{ Dependencies poetryDependencies }
	Extras       map[string][]string
}

// LacksModule reports whether Poetry is to build the project, and would find nothing under its name.
// Many applications are so, and are installed with --no-root.
func (p *Project) LacksModule() bool {
	table, module := p.pyproject.Tool.Poetry, strings.ReplaceAll(p.name(), "-", "_")
	if !strings.HasPrefix(p.Backend().Name, "poetry.") || table != nil && (len(table.Packages) > 0 || table.isApplication()) {
		return false
	}
	return !slices.ContainsFunc([]string{module, module + ".py", "src/" + module, "src/" + module + ".py"}, p.Has)
}

func (t *poetry) isApplication() bool { return t.PackageMode != nil && !*t.PackageMode }

// poetryDependencies map a name to a version, a table, or a list of tables.
type poetryDependencies map[string]any

// lines writes for pip those that are not optional, and the optional ones that are named.
func (d poetryDependencies) lines(optional ...string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		choices, ok := d[name].([]any)
		if !ok {
			choices = []any{d[name]}
		}
		for _, choice := range choices {
			table, ok := choice.(map[string]any)
			if !ok {
				table = map[string]any{"version": choice}
			}
			if name != "python" && (table["optional"] != true || slices.Contains(optional, name)) {
				lines = append(lines, poetryLine(name, table))
			}
		}
	}
	return lines
}

func poetryLine(name string, table map[string]any) string {
	text := func(key string) string {
		s, _ := table[key].(string)
		return s
	}
	if extras, _ := table["extras"].([]any); len(extras) > 0 {
		name += "[" + strings.Join(stringsIn(extras), ",") + "]"
	}
	line := name + Range(text("version")).specifier()
	switch {
	case text("path") != "":
		return "./" + text("path")
	case text("git") != "":
		line = name + " @ git+" + text("git") + strings.TrimSuffix("@"+cmp.Or(text("rev"), text("tag"), text("branch")), "@")
	case text("url") != "":
		line = name + " @ " + text("url")
	}
	conditions := []string{text("markers"), Range(text("python")).marker()}
	if platform := text("platform"); platform != "" {
		conditions = append(conditions, "sys_platform == '"+platform+"'")
	}
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) > 0 {
		line += " ; (" + strings.Join(conditions, ") and (") + ")"
	}
	return line
}

func stringsIn(list []any) (texts []string) {
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}
