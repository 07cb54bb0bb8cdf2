package outfit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/mm/internal/config"
	"example.com/mm/internal/phrase"
	"example.com/mm/internal/safetext"
)

// The prompt runs from what changes least to what changes most: the profile,
// the repository, the job. A model server's prefix cache then serves the most.

// rulesFiles are tried in this order when the config names none.
var rulesFiles = []string{"AGENTS.md", "GEMINI.md", "QWEN.md", "CLAUDE.md"}

const (
	maxRulesFile = 1 << 20
	// maxRules is how much of a rules file the model is given, in bytes.
	maxRules = 16 << 10
	// maxListing is about how much of the first message lists files, in bytes.
	maxListing = 600
	// maxNamed is how much of the first message shows files that the request names, in bytes.
	maxNamed = 3000
)

func (k *Kit) rules() string {
	workspace := k.root.FS()
	names := rulesFiles
	if name := k.place.Job.AgentsMd.Path; name != "" {
		names = []string{path.Clean(name)}
	}
	for _, name := range names {
		name = cmp.Or(FindName(workspace, name), name)
		text, err := ReadText(workspace, name, maxRulesFile)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			k.place.Warn(fmt.Sprintf("the rules in %s are not used: %v", name, err))
		case text != "":
			if len(text) > maxRules {
				k.place.Warn(fmt.Sprintf("%s is over %d KiB, so the model gets its start and its end", name, maxRules>>10))
			}
			return fmt.Sprintf("The project's own rules, from %s:\n\n%s", name, phrase.Clip(text, maxRules))
		}
	}
	return ""
}

// FindName returns the first of the names that the top folder has, as it is spelt there, or "".
func FindName(fsys fs.FS, names ...string) string {
	entries, _ := fs.ReadDir(fsys, ".") // what could be read is enough
	for _, name := range names {
		for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
			if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return same(e.Name(), name) }); i >= 0 {
				return entries[i].Name()
			}
		}
	}
	return ""
}

// ReadText returns a file's text with plain line ends, and no space around it.
func ReadText(workspace fs.FS, name string, limit int) (string, error) {
	text, err := readFile(workspace, name, limit)
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), err
}

func readFile(workspace fs.FS, name string, limit int) (string, error) {
	// Opening a pipe that setup left under this name would never return.
	if info, err := fs.Stat(workspace, name); err != nil || !info.Mode().IsRegular() {
		return "", cmp.Or(err, fmt.Errorf("%s is not a plain file", name))
	}
	file, err := workspace.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return config.ReadText(name, file, limit)
}

// FirstMessage is the request, after what would otherwise cost the model a turn to find out.
func (k *Kit) FirstMessage(facts []string, request string, after ...string) string {
	workspace := k.root.FS()
	facts = append([]string{listing(workspace)}, facts...)
	return phrase.Paragraphs(strings.Join(facts, "\n"), namedFiles(workspace, request), "The request:\n"+request, phrase.Paragraphs(after...))
}

// Demands tells the model, a line each, what is asked of a change.
func Demands(v config.Validate) (facts []string) {
	for _, check := range slices.Concat(v.Checks, v.Require) {
		facts = append(facts, "This must pass afterwards: "+check)
	}
	if v.RequireTests {
		facts = append(facts, "A change to code must come with a test.")
	}
	return facts
}

// namedFiles shows the small files that a request names. Small models edit such a file unread.
func namedFiles(workspace fs.FS, request string) string {
	var shown, names []string
	room := maxNamed
	for _, word := range pathLike.FindAllString(request, 200) {
		name := path.Clean(strings.TrimRight(word, "."))
		if slices.Contains(names, name) {
			continue
		}
		names = append(names, name)
		if text, err := ReadText(workspace, name, room); err == nil && text != "" {
			shown = append(shown, fmt.Sprintf("<file path=%q>\n%s\n</file>", name, text))
			room -= len(text)
		}
	}
	return phrase.Paragraphs(shown...)
}

var pathLike = regexp.MustCompile(`[\pL\pN_./-]*[./][\pL\pN_./-]+`)

// listing names the files at the top of the workspace.
func listing(workspace fs.FS) string {
	entries, _ := fs.ReadDir(workspace, ".") // what could be read is enough
	var names []string
	size := 0
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if size += len(name); size > maxListing {
			names = append(names, "and more")
			break
		}
		if name != ".git/" {
			names = append(names, safetext.Line(name, maxListing))
		}
	}
	if len(names) == 0 {
		return "The checkout is empty."
	}
	return "The checkout holds: " + strings.Join(names, ", ")
}
