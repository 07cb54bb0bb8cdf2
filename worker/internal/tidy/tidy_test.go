package tidy

import (
	"testing"
	"testing/fstest"
)

func TestScratch(t *testing.T) {
	base := fstest.MapFS{"samples/monday.log": {}}
	const request = "Create wc-lite, and add an example.log for it."
	for _, c := range []struct{ name, content, want string }{
		{"wc-lite", "\x7fELF\x02\x01", "a build product"},
		{"bin/tool", "\xcf\xfa\xed\xfe", "a build product"},
		{"tool.EXE", "MZ\x90", "a build product"},
		{"profile", "mode: atomic\nx.go:1.1,2.2 1 1\n", "a coverage report or profile"},
		{"coverage.html", "<html>", "a coverage report or profile"},
		{"server.log", "started", "a log"},
		{"pkg/stats.go.bak", "package stats", "a backup or temporary file"},
		{"stats.go~", "package stats", "a backup or temporary file"},
		{"run.sh", "#!/bin/sh", ""},
		{"MZ.md", "MZ is a name", ""},
		{"log.go", "package log", ""},
		{"logo.png", "\x89PNG", ""},
		{"parser/testdata/crash.log", "boom", ""},
		{"testdata/hello", "\x7fELF", ""},
		{"example.log", "named in the request", ""},
		{"samples/tuesday.log", "beside its kind", ""},
	} {
		result := fstest.MapFS{c.name: {Data: []byte(c.content)}}
		if got := NewSorter(base, result, request).Scratch(c.name); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestGofmt(t *testing.T) {
	const neat, sloppy = "package a\n\nvar x = 1\n", "package a\nvar x=1\n"
	for _, c := range []struct{ why, name, before, after, want string }{
		{"a new file", "a.go", "", sloppy, neat},
		{"a file that was neat", "a.go", neat, sloppy, neat},
		{"a file that did not parse", "a.go", "package a\nfunc {", sloppy, neat},
		{"a file that was sloppy", "a.go", sloppy, sloppy + "var y=2\n", ""},
		{"a file with CRLF", "a.go", "package a\r\n", sloppy, ""},
		{"a neat file", "a.go", "", neat, ""},
		{"broken syntax", "a.go", "", "package a\nfunc {", ""},
		{"test data", "x/testdata/a.go", "", sloppy, ""},
		{"another language", "a.txt", "", sloppy, ""},
	} {
		before := fstest.MapFS{}
		if c.before != "" {
			before[c.name] = &fstest.MapFile{Data: []byte(c.before)}
		}
		if got := Gofmt(before, fstest.MapFS{c.name: {Data: []byte(c.after)}}, c.name); string(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.why, got, c.want)
		}
	}
}
