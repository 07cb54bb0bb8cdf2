package gotypes

import (
	"bytes"
	"encoding/json"
	"go/token"
	"go/types"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"

	"example.com/mm/internal/text/lazy"
)

// api is the export data of packages, by import path.
type api map[string][]byte

// writeAPI prints the api of those packages that compile.
func writeAPI(out io.Writer, dirs []string) error {
	l, err := load(dirs, false)
	if err != nil {
		return err
	}
	all := api{}
	for _, p := range l.roots {
		var data bytes.Buffer
		if p.Name != "" && len(l.complaints(p)) == 0 && gcexportdata.Write(&data, p.Fset, p.Types) == nil {
			all[p.PkgPath] = data.Bytes()
		}
	}
	return json.NewEncoder(out).Encode(all)
}

// Break is a change to a package after which code that imports it may not compile.
type Break struct {
	// Package is the package's name, and Name is F or T.M.
	Package, Name string
	// How is apidiff's account, such as "removed".
	How string
}

// Breaks compares what "api" printed for two trees. It passes over a package that either lacks.
func Breaks(old, now []byte) (breaks []Break) {
	var was, is api
	if json.Unmarshal(old, &was) != nil || json.Unmarshal(now, &is) != nil {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(was)) {
		breaks = append(breaks, compare(path, was[path], is[path])...)
	}
	return breaks
}

// decoration is what apidiff writes around the names in (*T[P]).M.
var decoration = lazy.Regexp(`[(*)]|\[.*\]|, method set of .*`)

func compare(path string, old, now []byte) (breaks []Break) {
	// The data comes from the sandbox, and both libraries panic at what they do not expect.
	defer func() { _ = recover() }()
	was, err := gcexportdata.Read(bytes.NewReader(old), token.NewFileSet(), map[string]*types.Package{}, path)
	if err != nil {
		return nil
	}
	is, err := gcexportdata.Read(bytes.NewReader(now), token.NewFileSet(), map[string]*types.Package{}, path)
	if err != nil {
		return nil
	}
	for _, change := range apidiff.Changes(was, is).Changes {
		name, how, _ := strings.Cut(change.Message, ": ")
		b := Break{was.Name(), decoration().ReplaceAllString(name, ""), how}
		// A constant's new value, such as a version, is seldom a break.
		if !change.Compatible && !strings.HasPrefix(how, "value changed") && !slices.Contains(breaks, b) {
			breaks = append(breaks, b)
		}
	}
	return breaks
}
