package guided

import (
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

// reply is a model's answer, taken apart.
type reply struct {
	// before and after are the prose around all the blocks.
	before, after string
	blocks        []block
	// prose counts the bytes outside the blocks.
	prose int
}

// block is the text of one fenced block.
type block struct {
	text   string
	closed bool
}

var fenceLine = lazy.Regexp("^(?:[^`]*[.:] )?[ \t]*(`{3,}|~{3,})[ \t]*([^`\\s]*)[^`]*$")

// parseReply finds the blocks in an answer. If they may hold fences of their own,
// as a README does, a block goes on past each pair of those.
func parseReply(text string, nested bool) (r reply) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for at := 0; at < len(lines); at++ {
		opening := fenceLine().FindStringSubmatchIndex(lines[at])
		if opening == nil {
			r.after, r.prose = r.after+lines[at]+"\n", r.prose+len(lines[at])
			continue
		}
		if r.blocks == nil {
			r.before = r.after + lines[at][:opening[2]]
		}
		end := closing(lines, at, lines[at][opening[2]:opening[3]], nested)
		r.blocks = append(r.blocks, block{strings.Join(lines[at+1:end], "\n") + "\n", end < len(lines)})
		r.after, at = "", end
	}
	return r
}

// closing returns the line that ends the block which opens at a line, or the count of lines if none does.
func closing(lines []string, at int, fence string, nested bool) int {
	end, inside := len(lines), false
	for i := at + 1; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if !strings.HasPrefix(line, fence) {
			continue
		}
		switch bare := strings.Trim(line, fence[:1]) == ""; {
		case bare && !nested:
			return i
		case !nested:
		case inside && !bare: // so the fence before this one opened nothing
			return end
		case bare && !inside:
			end, inside = i, true
		default:
			end, inside = len(lines), !inside
		}
	}
	return end
}

// unnamedBlocks counts the blocks in Markdown that name no language. Such a fence may as well have been the answer's last.
func unnamedBlocks(text string) (n int) {
	for i, fence := range anyFence().FindAllStringSubmatch(text, -1) {
		if i%2 == 0 && strings.TrimSpace(fence[1]) == "" {
			n++
		}
	}
	return n
}

var anyFence = lazy.Regexp("(?m)^[ \t]*`{3,}([^`\n]*)$")

// goCode returns the blocks that are declarations of Go, each as a file.
func (r reply) goCode() (files []*brief.File) {
	for _, b := range r.blocks {
		file := parseGo(b.text)
		// Of a block that was stopped, the functions before the last are whole.
		if last := strings.LastIndex(b.text, "\nfunc "); file.Syntax == nil && !b.closed && last > 0 && b.repeats() {
			file = parseGo(b.text[:last])
		}
		if file.Syntax != nil && len(file.Decls) > 0 {
			files = append(files, file)
		}
	}
	return files
}

func parseGo(text string) *brief.File {
	if file := brief.Parse("answer.go", text); file.Syntax != nil {
		return file
	}
	return brief.Parse("answer.go", "package "+noPackage+"\n\n"+text)
}

var funcLine = lazy.Regexp(`(?m)^func .*\{\n`)

// repeats reports whether a block starts one of its functions a second time, as a model does that will not end.
func (b block) repeats() bool {
	heads := slices.DeleteFunc(funcLine().FindAllString(b.text, -1), func(head string) bool { return strings.HasPrefix(head, "func init(") })
	return len(heads) > 1 && slices.Contains(heads[:len(heads)-1], heads[len(heads)-1])
}

// circles reports whether the answer is in a block that repeats itself.
func (r reply) circles() bool {
	return len(r.blocks) > 0 && !r.blocks[len(r.blocks)-1].closed && r.blocks[len(r.blocks)-1].repeats()
}

// noPackage is the package of a block that names none.
const noPackage = "_"

// whole returns the longest block that was finished, or "".
func (r reply) whole() (text string) {
	for _, b := range r.blocks {
		if b.closed && len(b.text) > len(text) && strings.TrimSpace(b.text) != "" {
			text = b.text
		}
	}
	return text
}

var (
	leadIn      = lazy.Regexp(`(?i)(?:^|[.\n]\s*)(?:here(?:'s| is| are)|the (?:corrected|fixed|updated)\b|(?:corrected|fixed) )[^.\n]*:?\s*$`)
	causeHeader = lazy.Regexp(`(?i)^[#*\s]*(?:cause|bug|explanation)[*:\s]*:[*\s]*`)
)

// cause is what the model said before its code, less the words that only announce that.
func (r reply) cause() string {
	said := causeHeader().ReplaceAllString(strings.TrimSpace(r.before), "")
	if at := leadIn().FindStringIndex(said); at != nil {
		said = strings.TrimSpace(said[:min(at[0]+1, len(said))*min(at[0], 1)])
	}
	return safetext.Line(said, 600)
}
