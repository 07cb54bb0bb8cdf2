package worker

import (
	"cmp"
	"context"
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
	"example.com/mm/queue"
	"example.com/mm/tools"
)

// The prompt runs from what changes least to what changes most: the profile,
// the repository, the job. A model server's prefix cache then serves the most.

const resumedNote = "Your work was moved to a fresh checkout. Its files and commits are as you left them, " +
	"but nothing is staged, and stashes, other branches, ignored files, files outside it and running processes are gone."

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

func (j *job) systemPrompt(ctx context.Context, skills string, workspace fs.FS) string {
	return phrase.Paragraphs(j.config.SystemPrompt, skills, j.rules(ctx, workspace))
}

func (j *job) rules(ctx context.Context, workspace fs.FS) string {
	names := rulesFiles
	if name := j.config.AgentsMd.Path; name != "" {
		names = []string{path.Clean(name)}
	}
	for _, name := range names {
		name = cmp.Or(findName(workspace, name), name)
		text, err := readText(workspace, name, maxRulesFile)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			j.warn(ctx, fmt.Sprintf("the rules in %s are not used: %v", name, err))
		case text != "":
			if len(text) > maxRules {
				j.warn(ctx, fmt.Sprintf("%s is over %d KiB, so the model gets its start and its end", name, maxRules>>10))
			}
			return fmt.Sprintf("The project's own rules, from %s:\n\n%s", name, tools.Clip(text, maxRules))
		}
	}
	return ""
}

// findName returns the first of the names that the top folder has, as it is spelt there, or "".
func findName(fsys fs.FS, names ...string) string {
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

func readText(workspace fs.FS, name string, limit int) (string, error) {
	// Opening a pipe that setup left under this name would never return.
	if info, err := fs.Stat(workspace, name); err != nil || !info.Mode().IsRegular() {
		return "", cmp.Or(err, errors.New("it is not a plain file"))
	}
	file, err := workspace.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := config.ReadText(name, file, limit)
	return strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), err
}

// firstMessage is the request, after what would otherwise cost the model a turn to find out.
func (j *job) firstMessage(workspace fs.FS, failed string) string {
	facts := []string{listing(workspace)}
	if j.Spec.Uncommitted != nil {
		paths, _ := j.changedPaths(j.repo.Base().Tree, j.start.Tree) // collect reports a failure
		facts = append(facts, "The user's uncommitted changes are in: "+cmp.Or(safetext.Line(strings.Join(paths, ", "), maxListing), "no file"))
	}
	switch j.Spec.Expect {
	case queue.ExpectAnswer:
		facts = append(facts, "Only your answer is wanted; changes are thrown away.")
	case queue.ExpectChange:
		facts = append(facts, "A change to the files is wanted; words alone will not do.")
	}
	if j.Spec.Expect != queue.ExpectAnswer {
		for _, check := range slices.Concat(j.config.Validate.Checks, j.config.Validate.Require) {
			facts = append(facts, "This must pass afterwards: "+check)
		}
		if j.config.Validate.RequireTests {
			facts = append(facts, "A change to code must come with a test.")
		}
	}
	if j.Spec.Run != "" {
		facts = append(facts, "This command has been run to begin the work: "+j.Spec.Run)
	}
	background := j.Spec.Background
	if background != "" {
		background = "Background to that request:\n" + background
	}
	return phrase.Paragraphs(strings.Join(facts, "\n"), namedFiles(workspace, j.Spec.Request), "The request:\n"+j.Spec.Request, background, failed)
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
		if text, err := readText(workspace, name, room); err == nil && text != "" {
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
