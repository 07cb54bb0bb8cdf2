// Package brief writes a model's first message. It finds out all that needs no
// judgement: what fails and on which lines, which code is likeliest to be at
// fault, and what the repository holds.
package brief

import (
	"cmp"
	"fmt"
	"go/ast"
	"path"
	"slices"
	"strings"

	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// Input is what a briefing is made from.
type Input struct {
	Code    *Code
	Request string
	// Part, if set, is the file or folder that the request is to be done for.
	Part string
	// Facts are lines about the job, and After is what follows the request.
	Facts []string
	After string
	// Wanted, if set, tells a model with tools whether a change or an answer is wanted.
	Wanted string
	// Window is the model's context window, in tokens.
	Window int
	// Checks are the commands that will judge the job.
	Checks []string
	// Failures are those that the job is to fix, and Others those that it may leave.
	Failures, Others []gate.Failure
	// Cover, if set, is called when coverage could tell suspects apart, with test files to use in place of the tree's own.
	Cover func(files map[string][]byte, rows map[gate.Test]int) gate.Spectrum
}

// Brief is what was found.
type Brief struct {
	Input
	// Suspects are the code that is shown, the likeliest first.
	Suspects []Suspect
	// Unshown are the next ones, for which there was no room.
	Unshown []Suspect
	failing string
	groups  []*failing
}

// CodeRoom returns how many bytes of code a message holds for a window. It is
// what a small model reads in half a minute, and grows only for large windows.
func CodeRoom(window int) int {
	return min(window*3/8, max(6000, min(window/10, 12000)))
}

// maxDoc is the longest comment that is shown with any suspect but the first.
const maxDoc = 300

// New finds what a model should be told.
func New(in Input) *Brief {
	b := &Brief{Input: in}
	room, names := CodeRoom(in.Window), IntentOf(in.Request).Names()
	var r *ranking
	switch {
	case len(in.Failures) > 0:
		groups := in.Code.group(in.Failures, room/5)
		r = in.Code.newRanking()
		r.byFailures(groups)
		r.byNames(names)
		if in.Cover != nil && len(slices.DeleteFunc(r.suspects(), func(s Suspect) bool { return !s.IsFunc() })) > 1 {
			spectrum := in.Cover(rowByRow(groups))
			r.bySpectrum(spectrum)
			for _, g := range groups {
				if g.rows = spectrum.Rows[g.id()]; g.rows != nil {
					in.Code.describe(g, room/5)
				}
			}
		}
		r.bySize()
		b.failing, b.groups = tell(groups, room/4), groups
	case len(names) > 0:
		r = in.Code.newRanking(names...)
		r.byNames(names)
		room /= 2
	default:
		return b
	}
	suspects := r.suspects()
	if len(in.Failures) == 0 {
		suspects = slices.DeleteFunc(suspects, func(s Suspect) bool { return !b.inPart(s.File.Path) })
	}
	b.choose(suspects, room)
	return b
}

// choose takes the likeliest suspects that fit.
func (b *Brief) choose(all []Suspect, room int) {
	const most = 12
	for _, s := range all {
		size := len(shown(s.Decl, len(b.Suspects) == 0))
		if size > room && len(b.Suspects) == 0 {
			size = len(s.Code())
		}
		switch {
		case s.Score < all[0].Score/8:
			return
		case size <= room && len(b.Suspects) < most:
			b.Suspects, room = append(b.Suspects, s), room-size
		case (s.IsFunc() || s.Node == nil) && len(b.Unshown) < 5:
			b.Unshown = append(b.Unshown, s)
		}
	}
}

// Complaint returns, on one line, what the failing Go test that is most like a suspect said first, or "" if none fails.
func (b *Brief) Complaint(d *Decl) (complaint string) {
	best := -1.0
	for _, g := range b.groups {
		if g.complaint == "" {
			continue
		}
		score := likeness(d, g)
		if d.Node != nil && slices.Contains(identifier().FindAllString(g.text, -1), d.bare()[0]) {
			score += byCall
		}
		if score > best {
			best, complaint = score, g.complaint
		}
	}
	return complaint
}

// Only returns the briefing on one suspect, with those that it uses, as far as there is room.
func (b *Brief) Only(focus *Decl, room int) *Brief {
	only := *b
	only.Suspects = []Suspect{{Decl: focus}}
	if focus.Node == nil {
		return &only
	}
	used := Idents(focus.Node)
	for _, s := range b.Suspects {
		if size := len(shown(s.Decl, false)); s.Decl != focus && size <= room && slices.ContainsFunc(s.bare(), func(name string) bool { return slices.Contains(used, name) }) {
			only.Suspects, room = append(only.Suspects, s), room-size
		}
	}
	return &only
}

func shown(d *Decl, first bool) string {
	if doc := d.Start - d.Doc; doc <= maxDoc || first && doc <= 5*maxDoc {
		return d.File.Text[d.Doc:d.End]
	}
	return d.Code()
}

// Text is the first message for a model that has tools.
func (b *Brief) Text() string {
	room := min(b.Window/8, 8000)
	files := b.namedFiles()
	suspects := slices.DeleteFunc(slices.Clone(b.Suspects), func(s Suspect) bool { return slices.Contains(files, s.File) })
	whole := phrase.Each(files, Show)
	unshown := phrase.Each(b.Unshown, func(s Suspect) string {
		if s.Node == nil {
			return s.Name()
		}
		return fmt.Sprintf("%s (%s:%d)", s.Name(), s.File.Path, s.File.line(s.Node.Pos()))
	})
	code := showAll(suspects)
	if len(unshown) > 0 {
		code = phrase.Blocks(code, "Not shown, and worth a look: "+strings.Join(unshown, ", "))
	}
	return b.message(strings.TrimSpace(b.Code.Map(room, room)+"\n"+b.Wanted), phrase.Blocks(code, phrase.Blocks(whole...)))
}

// Around is the message for a model that is led, with the code that it is to work on. It spends little on the map.
func (b *Brief) Around(code string) string {
	return b.message(b.Code.Map(200, min(b.Window/8, 8000)), code)
}

// Shown returns the suspects as a model sees them.
func (b *Brief) Shown() string { return showAll(b.Suspects) }

func (b *Brief) message(repoMap, code string) string {
	facts := append([]string{repoMap}, b.Facts...)
	for _, check := range b.Checks {
		if !slices.ContainsFunc(b.Facts, func(fact string) bool { return strings.HasSuffix(fact, ": "+check) }) {
			facts = append(facts, "Check: "+check)
		}
	}
	others := ""
	if len(b.Others) > 0 {
		const room = 600
		others = tell(b.Code.group(slices.DeleteFunc(slices.Clone(b.Others), func(f gate.Failure) bool { return f.Hung }), room), room)
	}
	if others != "" {
		others = "The checks were run, and this fails already. Leave it as it is, unless the request is about it.\n" + others
	}
	return phrase.Paragraphs(strings.Join(facts, "\n"), others, b.failing, code, "The request:\n"+b.Request, b.After)
}

// showAll writes declarations file by file, in the order that they have there.
func showAll(suspects []Suspect) string {
	var blocks []string
	for i, s := range suspects {
		if slices.ContainsFunc(suspects[:i], func(earlier Suspect) bool { return earlier.File == s.File }) {
			continue
		}
		same := slices.DeleteFunc(slices.Clone(suspects), func(other Suspect) bool { return other.File != s.File })
		if slices.ContainsFunc(same, func(s Suspect) bool { return s.Node == nil }) {
			blocks = append(blocks, Show(s.File))
			continue
		}
		slices.SortFunc(same, func(a, b Suspect) int { return a.Start - b.Start })
		texts := phrase.Each(same, func(d Suspect) string { return shown(d.Decl, d == suspects[0]) })
		blocks = append(blocks, "From "+safetext.Line(s.File.Path, 300)+":\n"+phrase.Fence("go", phrase.Blocks(texts...)))
	}
	return phrase.Blocks(blocks...)
}

// ShowHead returns a function as a model sees it, less its body.
func ShowHead(d *Decl) string {
	head := shown(d, true)
	if f, ok := d.Node.(*ast.FuncDecl); ok && f.Body != nil {
		head = head[:len(head)-(d.End-d.File.Offset(f.Body.Pos()))]
	}
	return "From " + safetext.Line(d.File.Path, 300) + ":\n" + phrase.Fence("go", strings.TrimSpace(head))
}

// Show returns a whole file as a model sees it.
func Show(file *File) string {
	return "The file " + safetext.Line(file.Path, 300) + ":\n" + phrase.Fence(Language(file.Path), file.Text)
}

// Language returns the word that marks a block of a file's code.
func Language(name string) string {
	return cmp.Or(extension().FindString(strings.TrimPrefix(path.Ext(name), ".")), "text")
}

var (
	extension = lazy.Regexp(`^\w+$`)
	pathLike  = lazy.Regexp(`[\pL\pN_./-]*[./][\pL\pN_./-]+|\b[A-Z]{4,}\b|\b[A-Z]\w+file\b`)
)

// Named returns the text files that some text names. A bare README stands for README.md too.
func (c *Code) Named(text string) (files []*File) {
	for _, word := range pathLike().FindAllString(text, 200) {
		name := path.Clean(strings.TrimRight(word, "."))
		if file := cmp.Or(c.locate(name, ""), c.File(name+".md")); file != nil && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// namedFiles returns the small files that the request names, since small models edit such a file unread.
// For a question that names none, the README often has the answer.
func (b *Brief) namedFiles() (files []*File) {
	named := b.Code.Named(b.Request)
	if len(named) == 0 && len(b.Suspects) == 0 && !IntentOf(b.Request).Change() {
		named = b.Code.Named("README")
	}
	room := CodeRoom(b.Window) / 2
	if own := b.PartFiles(); len(own) > 0 {
		named, room = append(own, b.Code.Named(b.Request)...), 2*CodeRoom(b.Window)
	}
	for _, file := range named {
		if len(file.Text) <= room && !slices.Contains(files, file) && strings.TrimSpace(file.Text) != "" {
			files, room = append(files, file), room-len(file.Text)
		}
	}
	return files
}
