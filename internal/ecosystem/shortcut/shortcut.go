// Package shortcut finds work that only looks done: code that was dropped, stubbed or fitted to
// the tests, tests that cannot fail, a broken API and edited generated files. It reads the two
// trees and runs nothing. What it knows of a language is in ecosystem.Idioms.
package shortcut

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// maxSource is the size above which a file is taken for data or a bundle, and not read as code.
const maxSource = 2 << 20

// Find returns remarks on what a change brings and its base lacks.
func Find(change ecosystem.Change) (remarks []ecosystem.Remark) {
	var edits []edit
	for _, name := range change.Files {
		if known.IsVendored(name) {
			continue
		}
		e := edit{name, change.Base.Read(name), change.Result.Read(name)}
		if bytes.IndexByte(e.old, 0) < 0 && bytes.IndexByte(e.now, 0) < 0 {
			edits = append(edits, e)
		}
	}
	remarks = editedGenerated(change, edits)
	edits = slices.DeleteFunc(edits, func(e edit) bool { return generatedHeader(e.old) != "" || generatedHeader(e.now) != "" })
	remarks = append(remarks, droppedCode(change, edits)...)
	for _, traits := range known.Traits() {
		if traits.Idioms != nil {
			c := read(change, traits, edits)
			remarks = slices.Concat(remarks, c.specialCases(), c.stubs(), c.hollowTests(), c.brokenAPI())
		}
	}
	return remarks
}

// edit is the two versions of a changed file. One that does not exist is empty.
type edit struct {
	path     string
	old, now []byte
}

// comparison is the part of a change that is in one language.
type comparison struct {
	ecosystem.Change
	ecosystem.Traits
	asked request
	// old and now are the changed files of the base and of the result.
	old, now *side
	gains    map[string]exports
}

type side struct {
	*ecosystem.Tree
	changed []*file
	// functions has those of the changed files, by name.
	functions map[string][]*statement
	// statements has the whole text of their functions and tests, and titles the names.
	statements, titles set
	// sources and parsed have the files that were read so far.
	sources map[string][]byte
	parsed  map[string]*file
}

func read(change ecosystem.Change, traits ecosystem.Traits, edits []edit) *comparison {
	c := &comparison{Change: change, Traits: traits, asked: newRequest(change.Asked)}
	c.old = newSide(change.Base)
	c.now = newSide(change.Result)
	for _, e := range edits {
		if c.reads(e.path) && max(len(e.old), len(e.now)) <= maxSource {
			c.old.add(parse(e.path, e.old, c.Idioms, c.IsTest(e.path)))
			c.now.add(parse(e.path, e.now, c.Idioms, c.IsTest(e.path)))
		}
	}
	return c
}

// notOwn matches the paths of source files that are a test's input, a template, or the output of a build.
const notOwn = `(^|/)(testdata|_*fixtures?_*|templates?|dist|third[-_]party)/|[.-]min\.\w+$`

func (c *comparison) reads(name string) bool {
	return known.LanguageOf(name).Idioms == c.Idioms && !matches(notOwn, name) && !known.IsVendored(name)
}

func (s *side) add(f *file) {
	s.changed, s.parsed[f.path] = append(s.changed, f), f
	for _, st := range f.all {
		if st.role == function {
			s.functions[st.name] = append(s.functions[st.name], st)
		}
		if st.isUnit() {
			s.statements[st.whole()] = true
			s.titles[st.title()] = true
		}
	}
}

// file returns any file of a side, changed or not.
func (c *comparison) file(s *side, name string) *file {
	if s.parsed[name] == nil {
		source := s.Read(name)
		if len(source) > maxSource {
			source = nil
		}
		s.parsed[name] = parse(name, source, c.Idioms, c.IsTest(name))
	}
	return s.parsed[name]
}

// isUnit reports whether it may be a function or a test.
func (s *statement) isUnit() bool {
	return s.role == function || s.forTests && s.at(s.from+1).is("(", ".") && (s.at(s.from+2).kind == quoted || s.at(s.from+4).kind == quoted || s.block > 0)
}

// without returns the functions and tests that another side lacks in this form.
func (s *side) without(other *side) (units []*statement) {
	for _, f := range s.changed {
		for _, st := range f.all {
			if st.isUnit() && !other.statements[st.whole()] {
				units = append(units, st)
			}
		}
	}
	return units
}

// finding is a fault of one side. It is the same as one of the other side's if it has its name or its content.
type finding struct {
	at                    *statement
	name, content, detail string
}

// brought looks at both sides, and remarks on what only the result has.
func (c *comparison) brought(kind ecosystem.RemarkKind, look func(this, other *side) []finding) (remarks []ecosystem.Remark) {
	found := look(c.now, c.old)
	if len(found) == 0 {
		return nil
	}
	old := look(c.old, c.now)
	names, contents := map[string]int{}, map[string]int{}
	for _, f := range old {
		names[f.name]++
	}
	found = slices.DeleteFunc(found, func(f finding) bool { return take(names, f.name) })
	for _, f := range old {
		if take(names, f.name) {
			contents[f.content]++
		}
	}
	for _, f := range found {
		if !take(contents, f.content) {
			remarks = append(remarks, f.at.remark(kind, f.detail))
		}
	}
	return remarks
}

func take(counts map[string]int, key string) bool {
	if counts[key] == 0 {
		return false
	}
	counts[key]--
	return true
}

func (s *statement) remark(kind ecosystem.RemarkKind, detail string) ecosystem.Remark {
	return ecosystem.Remark{Kind: kind, Subject: s.path, Detail: fmt.Sprintf("Line %d: %s.", s.line(), detail)}
}

// content returns the text of its body.
func (s *statement) content() string { return s.show(s.inside(s.block), "") }

// maxNear bounds how many files are read in one search beyond the change.
const maxNear = 200

// near returns the files of the language that pass a test and hold a text, of those whose paths are most like one.
func (c *comparison) near(s *side, origin, text string, wanted func(name string) bool) (files []*file) {
	names := slices.DeleteFunc(slices.Clone(s.Files), func(name string) bool {
		return !slices.Contains(c.Extensions, path.Ext(name)) || !wanted(name) || !c.reads(name)
	})
	likeness := func(name string) (n int) {
		for n < min(len(name), len(origin)) && name[n] == origin[n] {
			n++
		}
		if _, changed := slices.BinarySearch(c.Files, name); changed || strings.Contains(path.Base(name), stem(origin)) {
			n += len(origin)
		}
		return n
	}
	if len(names) > maxNear {
		slices.SortStableFunc(names, func(a, b string) int { return likeness(b) - likeness(a) })
	}
	for _, name := range names[:min(len(names), maxNear)] {
		if s.sources[name] == nil {
			s.sources[name] = s.Read(name)
		}
		if bytes.Contains(s.sources[name], []byte(text)) {
			files = append(files, c.file(s, name))
		}
	}
	return files
}

func newSide(tree *ecosystem.Tree) *side {
	return &side{Tree: tree, functions: map[string][]*statement{}, statements: set{}, titles: set{}, sources: map[string][]byte{}, parsed: map[string]*file{}}
}
