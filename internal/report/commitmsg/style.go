package commitmsg

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/safetext"
)

var (
	conventional = lazy.Regexp(`(?i)^(feat|fix|docs|test|refactor|perf|build|ci|chore|style|revert)(?:\(([\w./, -]{1,24})\))?!?: +`)
	areaPrefix   = lazy.Regexp(`^([\w./-]+)(?:, ?[\w./-]+)*: +`)
	// automatic subjects are written by git, forges and bots, in no project's style.
	automatic = lazy.Regexp(`^(?:Merge |Revert "|Bump \S+ from |Initial commit|(?:build|chore)\(deps(?:-dev)?\): )`)
	dangling  = lazy.Regexp(`(?i)(?:[ ,;:(—–-]+(?:a|an|and|as|at|by|for|from|in|instead|is|of|on|or|so|that|the|to|when|with))*[ ,;:(—–-]*$`)
	clause    = lazy.Regexp(`, | \(| [—–-] |: | (?:so|because|by|instead of|rather than|which|and|to avoid|to prevent) `)
)

// style is how most of a repository's subjects are written.
type style struct {
	conventional, scoped, area, lower, period bool
	// areas are the prefixes and scopes that it has used.
	areas []string
}

func styleOf(history []string) style {
	var s style
	var total, conventionals, scopes, areas, lowers, periods int
	for _, subject := range history {
		if subject = strings.TrimSpace(subject); subject == "" || automatic().MatchString(subject) {
			continue
		}
		total++
		if m := conventional().FindStringSubmatch(subject); m != nil {
			conventionals++
			if subject = subject[len(m[0]):]; m[2] != "" {
				scopes++
				s.areas = append(s.areas, m[2])
			}
		} else if m := areaPrefix().FindStringSubmatch(subject); m != nil {
			areas++
			subject, s.areas = subject[len(m[0]):], append(s.areas, m[1])
		}
		if first, _ := utf8.DecodeRuneInString(subject); unicode.IsLower(first) {
			lowers++
		}
		if strings.HasSuffix(subject, ".") {
			periods++
		}
	}
	prefixed := 2*(conventionals+areas) > total
	s.conventional, s.area = prefixed && conventionals > areas, prefixed && conventionals <= areas
	s.scoped, s.lower, s.period = 2*scopes > conventionals, 2*lowers > total, 2*periods > total
	return s
}

// apply returns the subject, and whether it holds all of the summary.
func (s style) apply(sum summary, files []File) (subject string, whole bool) {
	var prefix, suffix string
	switch area := s.areaOf(withoutTests(files)); {
	case s.conventional:
		prefix = cmp.Or(sum.kind, kindOf(sum.text, files))
		if scope := cmp.Or(sum.scope, path.Base(area)); s.scoped && scope != "." && scope != prefix {
			prefix += "(" + scope + ")"
		}
		prefix += ": "
		if rest, ok := strings.CutPrefix(sum.text, "fix "); ok && strings.HasPrefix(prefix, "fix") {
			sum.text = "correct " + rest
		}
	case s.area:
		if m := areaPrefix().FindStringSubmatch(sum.text); m != nil && len(m[1]) <= 24 {
			area, sum.text = m[1], sum.text[len(m[0]):]
		}
		prefix = cmp.Or(area, "all") + ": "
	}
	if word, _, _ := strings.Cut(sum.text, " "); sum.kind == "fix" && !s.conventional && verbs()[word] == "" {
		sum.text = "fix " + sum.text
	}
	if s.period {
		suffix = "."
	}
	text := safetext.Inert(safetext.Line(prefix+s.recase(sum.text), maxText))
	subject = cut(text, width-len(suffix))
	return subject + suffix, subject == text
}

// recase touches only a verb: any other word may be a name from the code.
func (s style) recase(text string) string {
	if word, _, _ := strings.Cut(text, " "); verbs()[word] != "" && !s.lower {
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return text
}

// areaOf names where the files are, with a name from the history if one fits.
func (s style) areaOf(files []File) string {
	dir := commonDir(files)
	candidates := []string{dir, path.Base(dir)}
	if len(files) == 1 {
		base := path.Base(files[0].Path)
		candidates = append(candidates, base, strings.TrimSuffix(base, path.Ext(base)))
	}
	for parent := path.Dir(dir); parent != "." && parent != "/"; parent = path.Dir(parent) {
		candidates = append(candidates, parent, path.Base(parent))
	}
	for _, name := range candidates {
		if name != "." && len(name) <= 30 && slices.Contains(s.areas, name) {
			return name
		}
	}
	switch {
	case dir == "." && len(files) == 1 && s.area:
		dir = candidates[3]
	case len(dir) > 24 || !slices.ContainsFunc(s.areas, func(area string) bool { return strings.Contains(area, "/") }):
		dir = path.Base(dir)
	}
	if dir == "." || len(dir) > 24 || !areaPrefix().MatchString(dir+": ") {
		return ""
	}
	return dir
}

// kindOf picks a conventional type. Release tools act on feat and fix, so a
// change that says neither is a chore.
func kindOf(text string, files []File) string {
	switch {
	case all(files, testFile()):
		return "test"
	case all(files, docFile()):
		return "docs"
	case all(files, ciFile()):
		return "ci"
	case all(files, depsFile()):
		return "build"
	}
	verb, _, _ := strings.Cut(text, " ")
	switch verb {
	case "fix", "correct", "repair", "resolve", "prevent", "avoid", "handle", "guard", "stop", "reject", "ensure", "return", "restore":
		return "fix"
	case "add", "implement", "introduce", "support", "allow", "create", "enable", "expose", "accept":
		return "feat"
	case "refactor", "rename", "move", "extract", "simplify", "replace", "inline", "split", "restructure", "deduplicate":
		return "refactor"
	case "speed", "optimise", "optimize":
		return "perf"
	case "document":
		return "docs"
	}
	return "chore"
}

// cut ends a long subject with a whole clause if it can, else with a word and "…".
func cut(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	room := len(string(runes[:limit]))
	for _, at := range slices.Backward(clause().FindAllStringIndex(text, -1)) {
		if start := text[:at[0]]; at[0] <= room && at[0] >= room*2/5 && strings.Count(start, "(") == strings.Count(start, ")") {
			return dangling().ReplaceAllString(start, "")
		}
	}
	start := string(runes[:limit-1])
	if i := strings.LastIndex(start, " "); i > len(start)/2 {
		start = dangling().ReplaceAllString(start[:i], "")
	}
	return start + "…"
}
