package safetext

import (
	"math"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// allowMark, on a line, says that what looks like a secret there is none.
const allowMark = "gitleaks:allow"

// How far a rule looks behind its keyword, ahead of it on its line, and ahead over several lines.
const lookBehind, lookAhead, lookBelow = 256, 4 << 10, 16 << 10

// byShape finds what looks like a secret. The path, if there is one, is that of the file that the text is.
func byShape(path, text string) (found []Found) {
	if len(text) < minSecret {
		return nil
	}
	set := rules()
	for r, windows := range set.windows(text) {
		if r.Path.source != "" && !r.Path.matches(path) {
			continue
		}
		for _, window := range windows {
			found = append(found, set.search(r, path, text, window)...)
		}
	}
	return found
}

// windows returns, for each rule, the parts of a text that are near one of its keywords.
func (set *ruleSet) windows(text string) map[*rule][]span {
	windows := map[*rule][]span{}
	// Few lines have anything that could be a secret, and that is found out once for each.
	var line span
	worthwhile := false
	for i := 0; i+1 < len(text); i++ {
		for _, k := range set.groups[set.first[int(lower(text[i]))<<8|int(lower(text[i+1]))]] {
			if len(text)-i < len(k.text) || !k.is(text[i:i+len(k.text)]) {
				continue
			}
			if i >= line.end || line.end-line.start > lookAhead && i >= line.start+lookAhead/2 {
				line = statementAt(text, i)
				worthwhile = mayHoldSecret(text[line.start:line.end])
			}
			window := line
			if k.rule.tall {
				window = span{max(i-lookBehind, 0), min(i+lookBelow, len(text))}
			} else if !worthwhile && k.rule.fits == nil {
				continue
			}
			if known := windows[k.rule]; len(known) > 0 && window.start < known[len(known)-1].end {
				known[len(known)-1].end = max(known[len(known)-1].end, window.end)
			} else {
				windows[k.rule] = append(known, window)
			}
		}
	}
	return windows
}

func (k keyword) is(text string) bool {
	return text == k.text || k.rule.fits == nil && strings.EqualFold(text, k.text)
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

// lineAt returns the line around an offset, as far as a rule looks.
func lineAt(text string, at int) span {
	from, to := max(at-lookBehind, 0), min(at+lookAhead, len(text))
	if i := strings.IndexByte(text[at:to], '\n'); i >= 0 {
		to = at + i
	}
	return span{from + strings.LastIndexByte(text[from:at], '\n') + 1, to}
}

// statementAt is lineAt, with the next line too if a formatter may have put a value there.
func statementAt(text string, at int) span {
	line := lineAt(text, at)
	if s := strings.TrimRight(text[at:line.end], " \t\r"); line.end < len(text) && s != "" && strings.Contains("=:>|", s[len(s)-1:]) {
		line.end = lineAt(text, line.end+1).end
	}
	return line
}

// mayHoldSecret reports whether a text has a word that a machine may have made up: a short one with
// a digit or one of base64's signs, or a long one of letters. It spares the rules most of ordinary code.
func mayHoldSecret(text string) bool {
	const short, long = 10, 16
	length, letters, mixed := 0, 0, false
	for i := range len(text) {
		switch c := lower(text[i]); {
		case 'a' <= c && c <= 'z':
			length, letters = length+1, letters+1
		case '0' <= c && c <= '9', c == '+', c == '=', c == '/', c == '~':
			length, letters, mixed = length+1, 0, true
		case c == '_', c == '-', c == '.':
			length, letters = length+1, 0
		default:
			length, letters, mixed = 0, 0, false
		}
		if mixed && length >= short || letters >= long {
			return true
		}
	}
	return false
}

func (set *ruleSet) search(r *rule, path, text string, window span) (found []Found) {
	for _, at := range r.Regex.compiled().FindAllStringSubmatchIndex(text[window.start:window.end], -1) {
		group := r.SecretGroup
		for i := 1; group == 0 && 2*i < len(at); i++ {
			if at[2*i+1] > at[2*i] {
				group = i
			}
		}
		if at[2*group] < 0 {
			continue
		}
		start, secret := window.start+at[0], span{window.start + at[2*group], window.start + at[2*group+1]}
		line := lineAt(text, start)
		if r.named {
			start = line.start + len(strings.TrimRightFunc(text[line.start:start], inName))
		}
		m := match{path: path, line: text[line.start:line.end], whole: text[start : window.start+at[1]], secret: text[secret.start:secret.end]}
		if !set.counts(r, m) {
			continue
		}
		parts := []span{secret}
		if r.ID == privateKey {
			parts = payload(text, secret)
		}
		for _, part := range parts {
			found = append(found, Found{span: part, Grade: r.grade, What: r.ID})
		}
	}
	return found
}

func inName(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '-'
}

// counts reports whether a match is a secret, by all that its rule and the whole set except.
func (set *ruleSet) counts(r *rule, m match) bool {
	switch {
	case strings.Contains(m.line, allowMark):
		return false
	case r.ID == privateKey:
		return true
	case strings.Contains(m.secret, Mask), entropy(m.secret) <= r.Entropy, r.fits != nil && !r.fits(m):
		return false
	}
	return !slices.ContainsFunc(r.Allowlists, func(a allowlist) bool { return a.allows(m) }) && !set.Allowlist.allows(m)
}

// entropy is Shannon's, in bits for each byte.
func entropy(text string) (bits float64) {
	var counts [256]int
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, n := range counts {
		if share := float64(n) / float64(len(text)); n > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}

var base64Run = lazy.Regexp(`[A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+`)

// payload returns the lines of base64 that follow a private key's heading, however they are quoted.
// Each gets a mask of its own, so that a file keeps its line numbers.
func payload(text string, body span) (lines []span) {
	const headers, between = 300, 40
	reach := headers
	for _, at := range base64Run().FindAllStringIndex(text[body.start:body.end], -1) {
		if at[0] > reach {
			break
		}
		if len(lines) > 0 || isKeyLine(text[body.start+at[0]:body.start+at[1]]) {
			lines, reach = append(lines, span{body.start + at[0], body.start + at[1]}), at[1]+between
		}
	}
	return lines
}

// isKeyLine tells base64 from a long name or a URL by its share of capitals.
func isKeyLine(text string) bool {
	capitals := 0
	for i := range len(text) {
		if lower(text[i]) != text[i] {
			capitals++
		}
	}
	return len(text) >= minKeyLine && 4*capitals >= len(text)
}
