package shortcut

import (
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
)

type parameter struct {
	name, kind string
	// optional says that a call may leave it out, rest that it takes any number, and byName that a call must name it.
	optional, rest, byName bool
}

func (s *statement) signature() (parameters []parameter) {
	list, _ := s.parameters()
	byName := false
	for _, item := range list {
		text := s.show(span{s.afterMarks(item.from), item.to}, "{")
		p := parameter{name: group(s.API.Parameter, "name", text), kind: plainType(group(s.API.Parameter, "type", text)), byName: byName}
		p.rest = s.at(item.from).is("*", "**") || strings.Contains(" "+text, " ... ") && !strings.HasSuffix(text, "...")
		p.optional = p.rest || matches(s.API.Optional, text)
		byName = byName || s.at(item.from).is("*")
		if text != "*" && text != "/" {
			parameters = append(parameters, p)
		}
	}
	return parameters
}

// plainType leaves out lifetimes and the packages of names.
func plainType(text string) string {
	return strings.TrimSpace(compiled(` <( ' \w+ ,?)+ ?>|' \w+ (, )?|\w+ (::|\.) `).ReplaceAllString(text, ""))
}

// accepts reports whether the calls of an old function fit this one.
func (s *statement) accepts(old *statement) bool {
	was, is := old.signature(), s.signature()
	if slices.ContainsFunc(is[min(len(was), len(is)):], func(p parameter) bool { return !p.optional }) && s.API.Arguments != ecosystem.ByName {
		return false
	}
	switch s.API.Arguments {
	case ecosystem.ByType:
		result := func(s *statement) string { return plainType(group(s.Function, "result", s.head())) }
		for i, p := range was {
			if i >= len(is) || !s.widens(p.kind, is[i].kind) {
				return false
			}
		}
		return result(old) == "" || s.widens(result(old), result(s))
	case ecosystem.ByPosition:
		for i, p := range was {
			if now := index(is, p.name); now >= 0 && now != i || i >= len(is) && !hasRest(is) {
				return false
			}
		}
		return true
	}
	return fitsByName(was, is)
}

func (s *statement) widens(old, now string) bool {
	return old == now || matches(s.API.Widens, old+" to "+now)
}

func index(list []parameter, name string) int {
	return slices.IndexFunc(list, func(p parameter) bool { return name != "" && p.name == name })
}

func hasRest(list []parameter) bool {
	return slices.ContainsFunc(list, func(p parameter) bool { return p.rest })
}

// byPosition is how many optional parameters, counted from the first of all, a call may well give by position.
const byPosition = 3

// fitsByName allows a required parameter a new name, since few calls name one.
func fitsByName(was, is []parameter) bool {
	isRenamed := func(i int) bool {
		return i < min(len(was), len(is)) && !was[i].optional && !was[i].byName && !is[i].byName && index(is, was[i].name) < 0 && index(was, is[i].name) < 0
	}
	for i, p := range was {
		now := index(is, p.name)
		switch {
		case p.rest || isRenamed(i) || now < 0 && hasRest(is):
		case now < 0, p.optional && !is[now].optional, !p.byName && (!p.optional || i < byPosition) && (now != i || is[now].byName):
			return false
		}
	}
	for i, p := range is {
		if !p.optional && index(was, p.name) < 0 && !isRenamed(i) && !hasRest(was) {
			return false
		}
	}
	return true
}
