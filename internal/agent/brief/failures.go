package brief

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// maxComplaints is how many failed assertions of one test are shown. More are mostly more of the same.
const maxComplaints = 3

// failing is the failures of one top-level test, or one failure of another kind.
type failing struct {
	failures []gate.Failure
	// test is nil unless they are of a Go test that was found.
	test *Decl
	// rows are those of its table that are known to fail.
	rows []int
	text string
	// complaint is the start of the first thing that a Go test said.
	complaint string
}

func (g *failing) id() gate.Test { return gate.Test{Dir: g.failures[0].Dir, Name: g.failures[0].Test} }

// group puts the subtests of a test together, and the compile errors, and says of each group what went wrong.
func (c *Code) group(failures []gate.Failure, room int) (groups []*failing) {
	// Beside a real failure, a test that seemed to hang is more likely slow.
	if slices.ContainsFunc(failures, func(f gate.Failure) bool { return !f.Hung }) {
		failures = slices.DeleteFunc(slices.Clone(failures), func(f gate.Failure) bool { return f.Hung })
	}
	for _, f := range failures {
		i := slices.IndexFunc(groups, func(g *failing) bool {
			first := g.failures[0]
			return f.Build && first.Build || f.Test != "" && f.Dir == first.Dir && f.TopTest() == first.TopTest()
		})
		if i < 0 {
			i, groups = len(groups), append(groups, &failing{})
		}
		groups[i].failures = append(groups[i].failures, f)
	}
	const described = 6
	for _, g := range groups[:min(len(groups), described)] {
		c.describe(g, room)
	}
	return groups
}

func (c *Code) describe(g *failing, room int) {
	first := g.failures[0]
	switch {
	case first.Build:
		errs := phrase.Each(g.failures, func(f gate.Failure) string { return f.Output })
		g.text = "This does not compile:\n" + phrase.Fence("", gate.Trim(strings.Join(errs, "\n"), room))
		return
	case first.Test != "":
		for _, file := range c.Package(first.Dir) {
			if d := file.Find(first.TopTest()); d != nil && IsGoTest(file.Path) {
				g.test = d
				g.text = c.describeTest(g, room)
				return
			}
		}
	}
	g.text = safetext.Line(first.Name(), 300) + " fails"
	if first.Test != "" && c.File(first.Dir) != nil {
		g.text += ", in " + first.Dir
	}
	if output := gate.Trim(first.Output, room); output != "" {
		g.text += ":\n" + phrase.Fence("", output)
	}
	// Tests in other languages are not parsed, so the line that failed is shown with a few before it.
	for _, place := range c.Places(first) {
		if !c.Product(place.File.Path) && place.text() != "" {
			lines := strings.Split(place.File.Text, "\n")[max(0, place.Line-4):place.Line]
			g.text += fmt.Sprintf("\nIn %s:\n%s", place.File.Path, phrase.Fence("", phrase.Clip(strings.Join(lines, "\n"), wholeTest)))
			break
		}
	}
}

func (c *Code) describeTest(g *failing, room int) string {
	test, failures := g.test, g.failures
	var complaints []complaint
	var names []string
	var clue strings.Builder
	for _, f := range failures {
		if len(complaints) < maxComplaints {
			own := c.complaints(f)
			own = own[:min(len(own), max(1, maxComplaints/len(failures)))]
			complaints, names = append(complaints, own...), append(names, f.Test)
			for _, said := range own {
				clue.WriteString(f.Test + "\n" + said.text + "\n")
			}
		}
	}
	if len(complaints) > 0 {
		g.complaint = safetext.Line(complaints[0].text, 300)
	}
	e := newExcerpt(test.File, clue.String(), room)
	for _, row := range g.rows[:min(len(g.rows), maxComplaints)] {
		e.rows = append(e.rows, tableOf(test).rows.Elts[row])
	}
	var elsewhere []string
	for _, said := range complaints {
		if said.File == test.File && test.File.At(said.Line) != nil {
			e.explain(test.File.At(said.Line), said.Line, said.text)
		} else {
			elsewhere = append(elsewhere, said.text)
		}
	}
	if !e.keep[test.File.line(test.Node.Pos())] {
		e.explain(test, 0, "")
	}
	text := fmt.Sprintf("%s fails, in %s:\n", safetext.Line(strings.Join(names, ", "), 300), test.File.Path)
	if len(elsewhere) > 0 {
		text += phrase.Fence("", strings.Join(elsewhere, "\n")) + "\n"
	}
	return text + phrase.Fence("go", e.String())
}

// tell describes as many groups as fit, and names the rest.
func tell(groups []*failing, room int) string {
	var parts, rest []string
	for i, g := range groups {
		if g.text != "" && (i == 0 || len(g.text) <= room) {
			parts, room = append(parts, g.text), room-len(g.text)
		} else {
			rest = append(rest, strings.Split(g.failures[0].Name(), "/")[0])
		}
	}
	if len(rest) > 0 {
		parts = append(parts, fmt.Sprintf("Failing too (%d): %s", len(rest), safetext.Line(strings.Join(rest, ", "), 300)))
	}
	return phrase.Blocks(parts...)
}
