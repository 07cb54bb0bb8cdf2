package report

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// Text is the part of a pull request that both mm and people write.
//
// A description starts with mm's status line, which ends in a hidden mark. The details follow, between two more
// marks. The marks hold digests of what mm wrote, so that it knows its own words with no memory of them.
type Text struct {
	Title, Body string
	Draft       bool
}

// Revision is what mm has to say of a pull request.
type Revision struct {
	Standing Standing
	// Title and Details are set for a new change.
	Title, Details string
	// StaysDraft is set if the config wants even a green pull request to be a draft.
	StaysDraft bool
}

// Marks is what a description's hidden mark says.
type Marks struct {
	// Short is set if the change is less than was asked for, until a person marks the pull request as ready.
	Short bool
	// Closed is set if mm has closed it.
	Closed bool

	line, title string
	// draft is the title's digest from when mm made it a draft, or lifted once a person has undone that.
	draft string
}

const (
	lifted, none = "lifted", "-"
	detailsBegin = "<!-- mm:details -->\n\n"
)

var (
	statusLine = lazy.Regexp(`(?m)^(.*)<!-- mm:status line=(\w+) title=(\w+) draft=(\S+)( short)?( closed)? -->(.*)$\n*`)
	detailsEnd = lazy.Regexp(`\n\n<!-- mm:end (\w+) -->`)
	// earlier takes the claim out of a status line that a person has made their own.
	earlier = strings.NewReplacer("✅ **Green", "**Earlier green", "⚠️ **This is a draft.**", "**Earlier:**", "❌ **Do not merge.**", "**Earlier:**")
)

func digest(text string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

func (m Marks) String() string {
	flags := ""
	if m.Short {
		flags += " short"
	}
	if m.Closed {
		flags += " closed"
	}
	return fmt.Sprintf("<!-- mm:status line=%s title=%s draft=%s%s -->", m.line, m.title, m.draft, flags)
}

// MarksOf reads a pull request's marks.
func MarksOf(t Text) Marks {
	m, _, _, _ := split(t)
	return m
}

// split takes a description apart: mm's own status line, and the text around that. A line that a person has edited is part of the latter.
func split(t Text) (m Marks, line, before, after string) {
	body := strings.ReplaceAll(t.Body, "\r\n", "\n")
	at := statusLine().FindStringSubmatchIndex(body)
	if at == nil {
		m = Marks{Short: t.Draft && strings.Contains(body, "the work may be incomplete"), title: "0", draft: none}
		return m, "", "", earlier.Replace(strings.TrimPrefix(body, green+"\n\n"))
	}
	group := func(i int) string { return body[max(at[2*i], 0):max(at[2*i+1], 0)] }
	m = Marks{Short: group(5) != "" && t.Draft, Closed: group(6) != "", line: group(2), title: group(3), draft: group(4)}
	line, before, after = strings.TrimSpace(group(1)), body[:at[0]], phrase.Blocks(strings.TrimSpace(group(7)), body[at[1]:])
	if digest(line) != m.line {
		line, after = "", phrase.Blocks(earlier.Replace(line), after)
	}
	return m, line, before, after
}

// Revise returns a pull request's text with a revision, and with all that a person has written or set.
func Revise(old Text, r Revision) Text {
	m, line, before, after := split(old)
	now, fresh := old, r.Details != ""
	if r.Title != "" && (old.Title == "" || digest(old.Title) == m.title) {
		now.Title = safetext.Line(r.Title, maxTitle)
		m.title = digest(now.Title)
	}
	if fresh {
		m.Short, after = r.Standing.Short, withDetails(after, r.Details)
	}
	now.Draft, m.draft = draftOf(old, now.Title, m.draft, r)
	// While work is left undone, the line that first said so says it best.
	if fresh || !r.Standing.Short || !strings.HasPrefix(line, draftLead) {
		line = r.Standing.line
	}
	m.line, m.Short, m.Closed = digest(line), m.Short && now.Draft, m.Closed || r.Standing.closed
	now.Body = before + phrase.Blocks(line+" "+m.String(), after)
	if strings.TrimSpace(now.Body) == strings.TrimSpace(strings.ReplaceAll(old.Body, "\r\n", "\n")) {
		now.Body = old.Body
	}
	return now
}

// draftOf decides whether a pull request is a draft, and whose. mm lifts only its own, and not once a person has changed the title,
// which is where some forges keep a draft. One that a person has lifted, it sets again only for a new change or a broken one.
func draftOf(old Text, title, owner string, r Revision) (draft bool, newOwner string) {
	ours := old.Draft && owner == digest(old.Title)
	switch {
	case r.StaysDraft && (ours || old.Body == ""):
		return true, none
	case !r.Standing.draft:
		return old.Draft && !ours, none
	case old.Draft && !ours:
		return true, none
	case !old.Draft && owner != none && !r.Standing.broken && r.Details == "":
		return false, lifted
	}
	return true, digest(title)
}

// withDetails replaces the details that mm wrote. If a person has edited them they stay, after the new ones.
func withDetails(text, details string) string {
	block := detailsBegin + details + "\n\n<!-- mm:end " + digest(details) + " -->"
	if from := strings.Index(text, detailsBegin); from >= 0 {
		rest := text[from+len(detailsBegin):]
		for _, end := range detailsEnd().FindAllStringSubmatchIndex(rest, -1) {
			if digest(rest[:end[0]]) == rest[end[2]:end[3]] {
				return fitted(text[:from], block, rest[end[1]:])
			}
		}
	}
	if text == "" {
		return block
	}
	return fitted("", block, "\n\n"+text)
}

// fitted leaves the details out sooner than let a forge refuse the description, or cut a person's part of it.
func fitted(before, details, after string) string {
	if len([]rune(before+details+after)) > maxDescription {
		details = ""
	}
	return before + details + after
}
