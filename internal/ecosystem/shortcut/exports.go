package shortcut

import (
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

// export is a name that a file offers.
type export struct {
	// owner is the type of a member.
	owner, name string
}

func (e export) String() string { return strings.TrimPrefix(e.owner+"."+e.name, ".") }

// top returns the name by which it is imported.
func (e export) top() string {
	name, _, _ := strings.Cut(e.String(), ".")
	return name
}

// exports has the declarations of each name, or the statement that lists it.
type exports map[export][]*statement

func (f *file) exports() exports {
	if f.offered != nil {
		return f.offered
	}
	f.offered = exports{}
	listed, limit := map[string]*statement{}, set{}
	for _, s := range f.top {
		switch text := s.withMarks(s.text()); {
		case s.forTests:
		case matches(f.API.Limits, text):
			for _, name := range s.listed() {
				listed[name], limit[name] = s, true
			}
		case matches(f.API.Lists, stem(f.path)+": "+text):
			for _, name := range s.listed() {
				listed[name] = s
			}
		}
	}
	f.declare(f.top, "", func(s *statement, name string) bool {
		return listed[name] != nil || len(limit) == 0 && f.API.IsPublic("", s.withMarks(s.head()), name)
	})
	for name, s := range listed {
		if e := (export{name: name}); f.offered[e] == nil && !strings.HasPrefix(name, "_") {
			f.offered[e] = []*statement{s}
		}
	}
	return f.offered
}

func (f *file) declare(block []*statement, prefix string, isPublic func(*statement, string) bool) {
	hidden := set{}
	for _, s := range block {
		name := s.name
		if name == "" {
			name = group(f.Value, "name", s.head())
		}
		e := export{prefix, name}
		switch {
		case s.forTests:
		case name == "" && prefix == "" && s.at(s.from).is("if", "else", "try"):
			f.declare(slices.DeleteFunc(slices.Clone(s.body), func(s *statement) bool { return s.name == "" }), "", isPublic)
		case name == "":
		case s.role == holder && matches(f.API.Reopens, s.head()):
			if !hidden[name] {
				f.declareMembers(s, e)
			}
		case !isPublic(s, name):
			hidden[name] = true
		default:
			f.offered[e] = append(f.offered[e], s)
			f.declareMembers(s, e)
		}
	}
}

func (f *file) declareMembers(s *statement, e export) {
	if s.role != holder {
		return
	}
	head := s.withMarks(s.head())
	f.declare(s.body, e.String(), func(member *statement, name string) bool {
		return f.API.IsPublic(head, member.withMarks(member.head()), name)
	})
	if s.block == 0 || f.API.Field == "" {
		return
	}
	for _, item := range f.cut(f.inside(s.block), ",") {
		if name := group(f.API.Field, "name", f.show(item, "")); name != "" {
			f.offered[export{e.String(), name}] = []*statement{{file: f, span: item, marked: item.from, parent: s, name: name}}
		}
	}
}

// listed returns the names in a list such as `a, b as c`, `x::{a, y::b}`, `{a: f, b() {}}` or `["a"]`.
func (s *statement) listed() (names []string) {
	var read func(list span)
	read = func(list span) {
		for _, item := range s.cut(list, ",") {
			name, last := "", s.at(item.to-1)
			for i, t := range s.level(item) {
				if t.is(":", "(") && list != s.span {
					break
				} else if t.opens() && (list == s.span || s.at(i-1).is("::")) && !s.at(i-1).is("require") {
					read(s.inside(i))
					name = ""
					break
				} else if t.kind == word || t.kind == quoted && list != s.span {
					name = strings.Trim(t.text, `"`)
				}
			}
			if name != "" && name != "self" && !last.is("*") {
				names = append(names, name)
			}
		}
	}
	read(s.span)
	return names
}

// unpublished matches the paths of code that is not there to be imported.
const unpublished = `(^|/)(internal|impl|private|examples?|samples?|demos?|docs?|scripts?|tools|bench\w*|bin|fuzz|migrations)/`

// isReachable reports whether users can import a name that a file exports.
func (c *comparison) isReachable(in *side, name, top string) bool {
	entries := c.Idioms.API.Entries(in.Tree, name)
	if len(entries) == 0 || matches(unpublished, strings.Replace(name, "com/example/", "", 1)) {
		return false
	}
	seen := set{}
	var reaches func(name string) bool
	reaches = func(name string) bool {
		if slices.Contains(entries, name) {
			return true
		}
		seen[name] = true
		return slices.ContainsFunc(slices.Concat(c.parents(in, name), entries), func(parent string) bool {
			return !seen[parent] && c.file(in, parent).passesOn(c.moduleOf(name), top) && reaches(parent)
		})
	}
	return reaches(name)
}

// parents returns the files that speak for the folders above one.
func (c *comparison) parents(in *side, name string) (parents []string) {
	for _, dir := range ecosystem.Above(name) {
		for _, extension := range c.Extensions {
			for _, index := range append([]string{"../" + path.Base(dir)}, c.Idioms.API.Indexes...) {
				if parent := path.Join(dir, index) + extension; in.Has(parent) {
					parents = append(parents, parent)
				}
			}
		}
	}
	return parents
}

func (c *comparison) moduleOf(name string) string {
	if slices.Contains(c.Idioms.API.Indexes, stem(name)) {
		return path.Base(path.Dir(name))
	}
	return stem(name)
}

// passesOn reports whether a file exports a name of a module's, or all of them.
func (f *file) passesOn(module, name string) bool {
	return slices.ContainsFunc(f.top, func(s *statement) bool {
		text := s.withMarks(s.text())
		if !slices.Contains(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(` "/.`, r) }), module) {
			return false
		}
		return matches(f.API.Forwards, text) || f.exports()[export{name: name}] != nil
	})
}
