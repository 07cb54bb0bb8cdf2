package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"

	"example.com/mm/internal/agent/approval"
	"example.com/mm/internal/agent/elision"
	"example.com/mm/internal/agent/workdir"
	"example.com/mm/internal/text/safetext"
)

const maxEdits = 100

type edit struct {
	old, new string
	all      bool
}

var editsParam = param{
	name: "edits", aliases: []string{"edit", "changes", "replacements"}, required: true,
	schema: `{"type":"array","items":` + string(schemaOf(editParams)) + `}`,
	set:    into(asEdits, func(a *arguments) *[]edit { return &a.edits }),
}

var editParams = []param{
	{name: "old", aliases: []string{"oldstring", "oldstr", "oldtext", "oldcontent", "search", "find", "from", "before", "original"}, schema: stringSchema, required: true,
		set: into(asText, func(a *arguments) *string { return &a.edit.old })},
	{name: "new", aliases: []string{"newstring", "newstr", "newtext", "newcontent", "replace", "replacement", "to", "after"}, schema: stringSchema, required: true,
		set: into(asString, func(a *arguments) *string { return &a.edit.new })},
	replaceAllParam,
}

// replaceAllParam is declared, since a server that holds the model to the schema would not let it be written otherwise.
var replaceAllParam = param{name: "replace_all", aliases: []string{"all"}, schema: `{"type":"boolean"}`,
	set: into(asBool, func(a *arguments) *bool { return &a.edit.all })}

var editTool = definition{
	name:    "edit_file",
	aliases: []string{"edit", "multiedit", "strreplace", "replace", "replaceinfile", "searchreplace"},
	description: "Replace text in a file. Copy each old exactly from the file, with enough lines to match only once. " +
		"All edits apply, or none.",
	params: []param{pathParam(true), editsParam},
	writes: true,
	run:    (*Set).editFile,
}

func (s *Set) editFile(ctx context.Context, args arguments) (string, error) {
	if args.path == "" {
		return "", errNoPath
	}
	if len(args.edits) > maxEdits {
		return "", fmt.Errorf("one call takes at most %d edits", maxEdits)
	}
	name, err := s.dir.Writable(args.path)
	if err != nil {
		return "", err
	}
	before, encoding, err := s.dir.ReadText(name)
	if errors.Is(err, fs.ErrNotExist) && len(args.edits) == 1 && args.edits[0].old == "" {
		return s.writeFile(ctx, arguments{path: args.path, content: args.edits[0].new})
	}
	if err != nil {
		return "", s.suggest(name, err)
	}
	after, notes, err := s.editAsShown(before, args.edits)
	if err != nil {
		// The error quotes lines of the file.
		if refused := approval.Read(ctx, name); refused != nil {
			return "", refused
		}
		return "", fmt.Errorf("%s was not changed.\n%w", name, err)
	}
	if after == before {
		return "", fmt.Errorf("%s was not changed: the edits put back the text that is there. Read it, and make new differ from old", name)
	}
	if err := refusePlaceholder(name, before, after); err != nil {
		return "", err
	}
	if err := approval.Apply(ctx, s.dir, approval.Change{Kind: approval.Edit, Path: name, Before: before, After: after}); err != nil {
		return "", err
	}
	if err := s.dir.WriteText(name, after, encoding); err != nil {
		return "", err
	}
	warning := s.errorNote(ctx, revision{name: name, before: before, after: after})
	return fmt.Sprintf("Edited %s: %s.%s", name, strings.Join(notes, "; "), warning), nil
}

// editAsShown applies edits that may have been copied from the file with its secrets masked.
func (s *Set) editAsShown(before string, edits []edit) (after string, notes []string, err error) {
	text := before
	if slices.ContainsFunc(edits, func(e edit) bool { return strings.Contains(e.old, safetext.Mask) }) {
		text = s.env.Redact(before)
	}
	if after, notes, err = applyEdits(text, edits); err != nil {
		return "", nil, err
	}
	after, err = s.env.Unmask(before, after)
	return after, notes, err
}

func refusePlaceholder(name, before, after string) error {
	line, found := elision.Find(before, after)
	if !found {
		return nil
	}
	return fmt.Errorf("%s was not changed: %q is a placeholder, and the code that it stands for would be deleted. "+
		"Write that code out in full, or replace only the lines that change. To delete the code, leave the placeholder out", name, line)
}

// applyEdits makes each edit on the result of the one before. Models also write
// edits that all refer to the file as they read it, so that is tried second.
func applyEdits(text string, edits []edit) (result string, notes []string, err error) {
	var failures []error
	result = text
	for i, e := range edits {
		v := newView(result)
		changes, note, err := v.locate(e)
		if err == nil && len(result)+len(changes)*len(e.new) > 2*workdir.MaxFile {
			err = errors.New("the file would grow too large")
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("edit %d of %d: %w", i+1, len(edits), err))
			continue
		}
		result, notes = v.apply(changes), append(notes, note)
	}
	if len(failures) == 0 {
		return result, notes, nil
	}
	if result, notes, ok := applyTogether(text, edits); ok {
		return result, notes, nil
	}
	if len(failures) < len(edits) {
		failures = append(failures, errors.New("the other edits are fine: send them again with the fixed ones"))
	}
	return "", nil, errors.Join(failures...)
}

func applyTogether(text string, edits []edit) (result string, notes []string, ok bool) {
	v := newView(text)
	var all []change
	for _, e := range edits {
		changes, note, err := v.locate(e)
		if err != nil || e.all {
			return "", nil, false
		}
		all, notes = append(all, changes...), append(notes, note)
	}
	slices.SortFunc(all, func(a, b change) int { return cmp.Compare(a.start, b.start) })
	for i := 1; i < len(all); i++ {
		if all[i].start < all[i-1].end {
			return "", nil, false
		}
	}
	return v.apply(all), notes, true
}

// change replaces a span of a view's text.
type change struct {
	start, end int
	text       string
}

// view is a file as the model sees it, with "\n" for every line end. It
// remembers the real ends, so that a change leaves all others as they are.
type view struct {
	raw, text string
	// crlf has the offset in text of each "\n" that stands for "\r\n".
	crlf []int
}

func newView(raw string) view {
	if !strings.Contains(raw, "\n") {
		return view{raw: raw, text: strings.ReplaceAll(raw, "\r", "\n")}
	}
	v := view{raw: raw, text: strings.ReplaceAll(raw, "\r\n", "\n")}
	offset := 0
	for line := range strings.Lines(raw) {
		offset += len(line)
		if strings.HasSuffix(line, "\r\n") {
			offset--
			v.crlf = append(v.crlf, offset-1)
		}
	}
	return v
}

func (v view) rawOffset(offset int) int { return offset + sort.SearchInts(v.crlf, offset) }

func (v view) lineAt(offset int) int { return 1 + strings.Count(v.text[:offset], "\n") }

// lineEnd returns the real end of the line at offset, or of the one before an unended last line.
func (v view) lineEnd(offset int) string {
	i := strings.IndexByte(v.text[offset:], '\n')
	if i >= 0 {
		i += offset
	} else if i = strings.LastIndexByte(v.text, '\n'); i < 0 {
		return "\n"
	}
	return v.raw[v.rawOffset(i):v.rawOffset(i+1)]
}

// apply makes changes that are in order and do not overlap.
func (v view) apply(changes []change) string {
	var result strings.Builder
	done := 0
	for _, c := range changes {
		result.WriteString(v.raw[done:v.rawOffset(c.start)])
		result.WriteString(v.withLineEnds(c))
		done = v.rawOffset(c.end)
	}
	return result.String() + v.raw[done:]
}

// withLineEnds returns a change's text for the file. A line that the change
// only repeats keeps its own end; any other ends like the line that it replaces.
func (v view) withLineEnds(c change) string {
	if !strings.Contains(c.text, "\n") {
		return c.text
	}
	starts := map[string][]int{}
	offset := c.start
	for line := range strings.Lines(v.text[c.start:c.end]) {
		starts[line] = append(starts[line], offset)
		offset += len(line)
	}
	var result strings.Builder
	offset = c.start
	for line := range strings.Lines(c.text) {
		at := offset
		if same := starts[line]; len(same) > 0 {
			at, starts[line] = same[0], same[1:]
		}
		offset = at + strings.IndexByte(v.text[at:c.end], '\n') + 1
		if offset == c.end {
			offset = at
		}
		if body, ended := strings.CutSuffix(line, "\n"); ended {
			line = body + v.lineEnd(at)
		}
		result.WriteString(line)
	}
	return result.String()
}
