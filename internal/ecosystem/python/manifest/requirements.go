package manifest

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

var (
	leadingName = lazy.Regexp(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[([^\]]*)\])?\s*($|[<>=!~;@( ])`)
	separators  = lazy.Regexp(`[-_.]+`)
	comment     = lazy.Regexp(`(^|\s)#.*`)
	include     = lazy.Regexp(`^(-r|--requirement|-c|--constraint)[ =]*(\S+)$`)
	localPath   = lazy.Regexp(`^(?:(?:-e|--editable)[ =]*)?(?:[\w.-]+(?:\[[^\]]*\])? *@ *)?(?:file:(?://)?)?(\.[^\[;]*?|[\w-]+/[^\[;:]*?) *(?:\[([^\]]*)\])? *(;.*)?$`)
)

// NameOf returns the normalized name of the package that a requirement asks for, or "" if it names none.
func NameOf(line string) string {
	if m := leadingName().FindStringSubmatch(line); m != nil {
		return separators().ReplaceAllString(strings.ToLower(m[1]), "-")
	}
	return ""
}

// Lines splits the text of a requirements file into its entries.
func Lines(text string) (lines []string) {
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		if line = strings.Join(strings.Fields(comment().ReplaceAllString(line, "")), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// LocalOf returns the folder of the project that a requirement names by its path, with the extras that it asks for.
func (p *Project) LocalOf(line string) (dir string, extras []string, ok bool) {
	m := localPath().FindStringSubmatch(line)
	if m == nil || !p.Has(path.Join(m[1], Pyproject)) && !p.Has(path.Join(m[1], SetupPy)) {
		return "", nil, false
	}
	return path.Join(p.Dir, m[1]), list(m[2]), true
}

func list(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// gatherer follows requirements through the files, extras and projects that they name.
type gatherer struct {
	Plan
	seen map[string]bool
}

func (g *gatherer) first(key ...string) bool {
	joined := strings.Join(key, "\x00")
	was := g.seen[joined]
	g.seen[joined] = true
	return !was
}

// project adds a project of the checkout.
func (g *gatherer) project(p *Project, extras []string) {
	if g.first("project", p.Dir) {
		g.Local = append(g.Local, p.Dir)
		g.Dynamic = g.Dynamic || p.isDynamic()
		g.add(p, ".", p.dependencies())
	}
	for _, extra := range extras {
		if g.first("extra", p.Dir, extra) {
			g.add(p, ".", p.extras()[extra])
		}
	}
}

// file adds a requirements file of a project.
func (g *gatherer) file(p *Project, name string) {
	if g.first("file", p.Dir, name) {
		g.add(p, path.Dir(name), Lines(string(p.File(name))))
	}
}

// add takes lines that stand in a folder of a project.
func (g *gatherer) add(p *Project, folder string, lines []string) {
	for _, line := range lines {
		if m := include().FindStringSubmatch(line); m != nil && p.Has(path.Join(folder, m[2])) {
			if name := path.Join(folder, m[2]); strings.Contains(m[1], "-r") {
				g.file(p, name)
			} else {
				g.Constraints = append(g.Constraints, Lines(string(p.File(name)))...)
			}
		} else if dir, extras, ok := p.LocalOf(line); ok {
			g.project(Read(p.files, dir), extras)
		} else if name := NameOf(line); name != "" && name == p.name() {
			g.project(p, list(leadingName().FindStringSubmatch(line)[2]))
		} else if !slices.Contains(g.Requirements, line) {
			g.Requirements = append(g.Requirements, line)
		}
	}
}
