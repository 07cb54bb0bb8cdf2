package brief

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/mm/internal/gate"
	"example.com/mm/internal/text/lazy"
)

// Place is a line of a file that some output names.
type Place struct {
	File *File
	Line int
}

var placeIn = lazy.Regexp(`([\pL\pN_@+./-]+\.\w+)(?::(\d+)|", line (\d+)|\((\d+),)?`)

// Places returns the places in the repository that a failure names, in order.
func (c *Code) Places(f gate.Failure) (places []Place) {
	const most = 400
	for _, match := range placeIn().FindAllStringSubmatch(strings.ReplaceAll(f.Output, "file://", ""), most) {
		line, _ := strconv.Atoi(match[2] + match[3] + match[4])
		if file := c.locate(match[1], f.Dir); file != nil && !slices.Contains(places, Place{file, line}) {
			places = append(places, Place{file, line})
		}
	}
	return places
}

// ErrorAt returns where in the repository a compile error is. For any other failure, ok is false.
func (c *Code) ErrorAt(f gate.Failure) (at Place, ok bool) {
	if !f.Build {
		return at, false
	}
	places := c.Places(f)
	if len(places) == 0 {
		return at, false
	}
	return places[0], true
}

// locate finds a file by a path from a suite's folder or any above it, or from some folder that is not known.
func (c *Code) locate(name, dir string) *File {
	if name = path.Clean(name); path.IsAbs(name) {
		return nil // the gate has taken the checkout's folder off the repository's own files
	}
	for folder, below := path.Clean(dir), ""; folder != below; folder, below = path.Dir(folder), folder {
		if _, ok := slices.BinarySearch(c.Paths, path.Join(folder, name)); ok {
			return c.File(path.Join(folder, name))
		}
	}
	found := ""
	for _, whole := range c.Paths {
		if strings.HasSuffix(whole, "/"+name) {
			if found != "" {
				return nil
			}
			found = whole
		}
	}
	return c.File(found)
}

// complaint is one thing that a Go test reported.
type complaint struct {
	Place
	text string
}

const (
	maxComplaint = 400
	maxFrames    = 4
)

var (
	logged    = lazy.Regexp(`^\s*([\w.-]+\.go):(\d+): ?(.*)`)
	crashed   = lazy.Regexp(`(?m)^(?:panic: |fatal error: |runtime: goroutine stack exceeds)`)
	recovered = lazy.Regexp(` \[recovered.*`)
	// Testify's report has these parts too, which repeat what is known.
	repeated = lazy.Regexp(`(?s)Error Trace:.*?\tError: +|\n\s*Diff:\n.*?(\n\s*\tTest: |$)|\s*\tTest: +\t[^\n]*`)
	padding  = lazy.Regexp(` *\t`)
	testLine = lazy.Regexp(`(?m)^\s*(--- FAIL: .*|FAIL\b.*|exit status \d+)$`)
)

// complaints takes apart what a Go test printed. Those with no place have the zero Place.
func (c *Code) complaints(f gate.Failure) (all []complaint) {
	said, crash := f.Output, ""
	if at := crashed().FindStringIndex(said); at != nil {
		said, crash = said[:at[0]], said[at[0]:]
	}
	all = []complaint{{}}
	for line := range strings.Lines(testLine().ReplaceAllString(said, "")) {
		if match := logged().FindStringSubmatch(line); match != nil && c.locate(match[1], f.Dir) != nil {
			number, _ := strconv.Atoi(match[2])
			all, line = append(all, complaint{Place: Place{c.locate(match[1], f.Dir), number}}), match[3]+"\n"
		}
		all[len(all)-1].text += line
	}
	for i := range all {
		all[i].text = condense(all[i].text)
	}
	if len(all) > 1 || all[0].text == "" {
		all = all[1:] // what a test prints by itself is seldom why it fails
	}
	if crash != "" {
		f.Output = crash
		all = append([]complaint{c.crash(f)}, all...)
	}
	return slices.Compact(all)
}

func condense(text string) string {
	text = repeated().ReplaceAllStringFunc(text, func(part string) string {
		if strings.HasSuffix(part, "\tTest: ") {
			return "\n\tTest: "
		}
		return ""
	})
	var lines []string
	for line := range strings.Lines(repeated().ReplaceAllString(text, "")) {
		if line = strings.TrimSpace(padding().ReplaceAllString(line, " ")); line != "" {
			lines = append(lines, strings.Replace(line, "actual  :", "actual:", 1))
		}
	}
	if line := strings.Join(lines, " "); len(line) < 160 && len(lines) <= 4 {
		return line
	}
	return strings.TrimSpace(gate.Trim(strings.Join(lines, "\n"), 2*maxComplaint))
}

// crash tells a panic or a hang by its cause and the repository's own frames, and places it in the test.
func (c *Code) crash(f gate.Failure) (told complaint) {
	told.text, _, _ = strings.Cut(f.Output, "\n")
	told.text = recovered().ReplaceAllString(told.text, "")
	if f.Hung {
		told.text = "it never returns"
	}
	frames := 0
	for _, place := range c.Places(f) {
		d := place.File.At(place.Line)
		switch {
		case d == nil || place.Line == 0:
		case IsGoTest(place.File.Path):
			if told.File == nil || strings.HasPrefix(f.Test+"/", d.Name()+"/") && told.File.At(told.Line) != d {
				told.Place = place
			}
		case frames < maxFrames:
			frames++
			told.text += "\nin " + d.Name() + ", at: " + place.text()
		}
	}
	return told
}

// text returns the line itself.
func (p Place) text() string {
	if lines := strings.Split(p.File.Text, "\n"); p.Line > 0 && p.Line <= len(lines) {
		return strings.TrimSpace(lines[p.Line-1])
	}
	return ""
}
