package tidy

import (
	"bytes"
	"io/fs"
	"path"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// maxReferrer is the size of the largest file that is searched for references.
const maxReferrer = 1 << 20

var (
	// pathLike matches a file's name or path, or a pattern for some.
	pathLike = lazy.Regexp(`[\pL\pN_.*~/+@-]+`)
	// outputBefore matches the text before the name of a file that is written or removed, and so not needed.
	outputBefore = lazy.Regexp(`(?i)(?:(?:^|[\s\d&])>>?|\s-o|profile|\bout(?:put)?|log_?(?:file|path)|\blogs? to)[\s"'\x60=:]*$|` +
		`\b(?:rm|tee)\s[^|;&]*$|\b(?:create|openfile|write\w*|remove\w*|unlink\w*|filehandler)\([^,]*$|` +
		`\b(?:writes?|written|creates?|saves?|saved)(?: [\w ]*\bto)? ["'\x60]?$`)
)

// References are the paths that a change's new lines name.
type References struct {
	// paths has each as it is written, and as seen from its file's folder.
	paths    map[string]bool
	patterns []string
}

// FindReferences reads the lines that the named files have in result and not in base.
func FindReferences(base, result fs.FS, names []string) References {
	r := References{paths: map[string]bool{}}
	for _, name := range names {
		// An ignore file names what is not wanted.
		if matches(".*ignore", name) {
			continue
		}
		old := map[string]bool{}
		for line := range strings.Lines(text(base, name)) {
			old[strings.TrimSpace(line)] = true
		}
		for line := range strings.Lines(text(result, name)) {
			if !old[strings.TrimSpace(line)] {
				r.add(path.Dir(name), line)
			}
		}
	}
	return r
}

func (r *References) add(folder, line string) {
	const lookBack = 100
	for _, at := range pathLike().FindAllStringIndex(line, -1) {
		// Full stops and emphasis belong to the sentence.
		word := strings.TrimRight(line[at[0]:at[1]], ".*")
		word = strings.TrimPrefix(word, "**")
		isPattern := strings.Contains(word, "*") && strings.Contains(word, "/")
		if !isPattern && !hasScratchName(word) || outputBefore().MatchString(line[max(at[0]-lookBack, 0):at[0]]) {
			continue
		}
		for _, name := range []string{path.Join(".", word), path.Join(folder, word)} {
			if isPattern {
				r.patterns = append(r.patterns, name)
			} else {
				r.paths[name] = true
			}
		}
	}
}

// Need reports whether the change would be incomplete without a file of result.
// A program's name is in its README, which does not ask for its binary.
func (r References) Need(result fs.FS, name string) bool {
	if byContent(result, name) != "" {
		return false
	}
	for _, pattern := range r.patterns {
		if ok, _ := path.Match(pattern, name); ok {
			return true
		}
	}
	// Code often puts a path together from its parts.
	return r.paths[name] || r.paths[path.Base(name)]
}

func hasScratchName(name string) bool {
	for _, kind := range scratchNames {
		for _, pattern := range kind.patterns {
			if matches(pattern, name) {
				return true
			}
		}
	}
	return false
}

// text returns a file's content, or "" if it is missing, binary or too large.
func text(fsys fs.FS, name string) string {
	data := head(fsys, name, maxReferrer+1)
	if len(data) > maxReferrer || bytes.IndexByte(data, 0) >= 0 {
		return ""
	}
	return string(data)
}
