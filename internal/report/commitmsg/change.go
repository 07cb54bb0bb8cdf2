package commitmsg

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/patch"
	"example.com/mm/internal/text/phrase"
)

// declaration finds the name that a line of Go, Python, Rust or JavaScript declares.
var declaration = lazy.Regexp(`^(?:(?:pub(?:\(\w+\))?|export|default|async) +)*(?:func(?: \([^)]*\))?|type|def|class|fn|struct|enum|function) +(\w+)`)

// fromChange describes the change by its files, and their functions if they are few.
func fromChange(in Input) summary {
	files := withoutTests(in.Files)
	if len(files) == 0 {
		return summary{text: "record an empty change"}
	}
	verb := "update"
	if !slices.ContainsFunc(files, func(f File) bool { return f.Status != files[0].Status }) {
		switch files[0].Status {
		case "added":
			verb = "add"
		case "deleted":
			verb = "remove"
		}
	}
	bases := phrase.Each(files, func(file File) string { return path.Base(file.Path) })
	what := fmt.Sprintf("%d files", len(files))
	if dir := commonDir(files); dir != "." && len(dir) < 30 {
		what += " in " + dir
	}
	if len(files) == 1 && len(files[0].Path) < 30 {
		what = files[0].Path
	} else if listed := and(bases); len(files) == 1 || len(files) <= 3 && len(listed) < 48 && len(slices.Compact(bases)) == len(files) {
		what = listed
	}
	if verb == "update" && len(files) == 1 {
		if names, added := touched(in.Patch, files[0].Path); len(names) > 0 && len(names) <= 3 && len(and(names)+what) < 50 {
			if added {
				return summary{text: "add " + and(names) + " to " + what}
			}
			what = and(names) + " in " + what
		}
	}
	return summary{text: verb + " " + what}
}

func and(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// touched returns the declarations of a file that the patch changes, and whether all are new.
func touched(diff []byte, file string) (names []string, added bool) {
	// A hunk's header names the declaration before its first line, so the
	// context that follows may enter another.
	current, old, inFile := "", map[string]bool{}, false
	for line := range patch.Lines(string(diff)) {
		if line.Kind == patch.File {
			inFile = line.Text == file
		}
		if !inFile || line.Kind == patch.File || line.Kind == patch.Note {
			continue
		}
		text := line.Text
		if line.Kind == patch.Hunk {
			_, text, _ = strings.Cut(text, " @@ ")
			current = ""
		}
		if m := declaration().FindStringSubmatch(text); m != nil {
			current = m[1]
			old[current] = old[current] || line.Kind != patch.Added
		} else if text != "" && !strings.ContainsAny(text[:1], " \t\r\n})") {
			current = ""
		}
		changed := line.Kind == patch.Added || line.Kind == patch.Deleted
		if changed && current != "" && strings.TrimSpace(text) != "" && !slices.Contains(names, current) {
			names = append(names, current)
		}
		if strings.TrimSpace(text) == "}" && text[0] == '}' {
			current = ""
		}
	}
	return names, !slices.ContainsFunc(names, func(name string) bool { return old[name] })
}

var (
	testFile = lazy.Regexp(`_test\.\w+$|\.(?:test|spec)\.\w+$|(?:^|/)(?:tests?|testdata|__tests__)/|(?:^|/)test_[^/]*$`)
	docFile  = lazy.Regexp(`(?i)\.(?:md|rst|adoc)$|^docs?/|^(?:readme|license|licence)[^/]*$`)
	ciFile   = lazy.Regexp(`^\.\w+/(?:workflows|ci)/|^\.ci/|^\.\w+-ci\.yml$`)
	depsFile = lazy.Regexp(`(?:^|/)(?:go\.(?:mod|sum|work)|Cargo\.(?:toml|lock)|package(?:-lock)?\.json)$`)
)

// withoutTests leaves out tests, unless there is nothing else.
func withoutTests(files []File) []File {
	if all(files, testFile()) {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool { return testFile().MatchString(f.Path) })
}

func all(files []File, pattern *regexp.Regexp) bool {
	return len(files) > 0 && !slices.ContainsFunc(files, func(f File) bool { return !pattern.MatchString(f.Path) })
}

// commonDir returns the deepest folder that holds all the files: "." for the root.
func commonDir(files []File) string {
	if len(files) == 0 {
		return "."
	}
	dir := path.Dir(files[0].Path)
	for _, file := range files {
		for dir != "." && dir != "/" && !strings.HasPrefix(file.Path, dir+"/") {
			dir = path.Dir(dir)
		}
	}
	return dir
}
