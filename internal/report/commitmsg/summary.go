package commitmsg

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"example.com/mm/internal/text/lazy"
)

// summary says what a change does, before the repository's style is put on it.
// Telling a summary from chatter is a heuristic, for English. When in doubt it
// says no, since the change itself always gives a subject that is true.
type summary struct {
	// kind and scope are set if the text came with a conventional prefix.
	kind, scope string
	text        string
	// partial means that the line held more than text.
	partial bool
}

// verbs maps each form of a verb that can start a subject to its imperative.
var verbs = sync.OnceValue(func() map[string]string {
	return conjugate(`accept add adjust align allow apply avoid bound bump cache call cap catch change check clamp
clarify clean clear close combine compare compute configure convert copy correct count cover create declare decode
deduplicate default define delete deprecate describe detect disable document drop emit enable encode enforce ensure escape
exclude explain export expose extend extract fix flush format generate guard handle hide ignore implement import improve
include increase initialise initialize inline introduce keep limit load lock log lower make mark mention merge migrate modernise
modernize modify move normalise normalize optimise optimize parse patch pin preserve prevent print propagate protect raise
read reduce refactor reformat refuse regenerate register reject release remove rename reorder repair replace report require
reset resolve restore restructure retry return reuse revert reword rework rewrite round sanitize send set show simplify skip sort
speed split stop store strip support swap switch tidy treat trim turn unify update upgrade use validate wrap write`,
		map[string]string{
			"made": "make", "wrote": "write", "written": "write", "rewrote": "rewrite", "rewritten": "rewrite",
			"kept": "keep", "caught": "catch", "hid": "hide", "sent": "send", "sped": "speed",
		})
})

// conjugate makes more forms than English has; the wrong ones never come up.
func conjugate(list string, forms map[string]string) map[string]string {
	for verb := range strings.FieldsSeq(list) {
		stem, last := verb[:len(verb)-1], verb[len(verb)-1:]
		for _, form := range []string{verb, verb + "s", verb + "es", verb + "d", verb + "ed", verb + last + "ed", stem + "ies", stem + "ied"} {
			forms[form] = verb
		}
	}
	return forms
}

var (
	decoration = lazy.Regexp("^[^\\pL\\pN`\"'.(/_]+|\\*\\*|`")
	// opener is what comes before the point, in an answer or a request.
	opener = lazy.Regexp(`(?i)^(?:(?:(?:all )?done|ok|okay|sure|great|perfect|summary|subject|title|change|commit message|task|todo)\s*[:.,!—–-]+` +
		`|please,?|(?:can|could|would) you|i (?:want|need|would like) you to|(?:we|you) (?:need to|should)|let['’]s` +
		`|(?:i|we)(?:['’]ve| have)?|this (?:change|commit|patch)|successfully|now|just)\s+`)
	sentenceEnd = lazy.Regexp(`[.!?;]\s|[。！？]`)
	// claim is a clause about the checks, which only the gate may speak of.
	claim = lazy.Regexp(`(?i)(?:^|,? +(?:and|so that|so|to make|making) +|, +| [—–-] +| \()(?:\S+ +){0,3}?` +
		`(?:\S*tests?|test\S+|checks?|suite|build|everything|ci) +(?:(?:now|all|are|is|should|will|still|suite) +)*(?:pass(?:es|ed|ing)?|succeed(?:s|ed)?|green|works?)\b.*$`)
	// chatter starts a line that speaks of the work, not of the change.
	chatter = lazy.Regexp(`(?i)^(?:here|there|it|that|this|the|all|no|nothing|everything|i|am|was|will|would|could|couldn['’]t|can|cannot|can['’]t|` +
		`did|didn['’]t|do|don['’]t|ran|found|looked|checked|read|verified|tried|let|sorry|unfortunately|unable|failed)\b`)
	// markup is what is left of a tool call or of a model's control tokens.
	markup     = lazy.Regexp(`\{"|</|<\||^<`)
	secondVerb = lazy.Regexp(`(,| and) (\w+ed|made|wrote|rewrote|kept) (an?|the|its|\w*[A-Z_.]\S*|tests?) `)

	// filler words say nothing of what a change is.
	filler = strings.Fields(`a all an and any as asked been broken bug bugs build change changes check checks ci code complete completed correctly
done error errors everything failing failure failures file files fix for green has have in is issue issues it necessary needed now of pass passes passing
please problem problems project repo repository request requested some successfully suite summary task test tests that the them these thing things this to unit up work works your`)
)

// skipPreamble drops opening lines that say nothing, such as "Done." or "## Summary".
func skipPreamble(answer string) string {
	for {
		line, rest, more := strings.Cut(answer, "\n")
		if !more || telling(line) > 0 || len(line) > 20 || strings.Contains(line, "```") {
			return answer
		}
		answer = rest
	}
}

// fromAnswer takes the answer's first line if it sums up the change.
func fromAnswer(line string) (summary, bool) {
	s := firstSentence(line)
	if cut := claim().ReplaceAllString(s.text, ""); cut != s.text {
		s.text, s.partial = cut, true
	}
	if chatter().MatchString(s.text) && s.kind == "" || markup().MatchString(line) || strings.HasSuffix(strings.TrimSpace(line), "?") {
		return s, false
	}
	return s.finish(strings.HasSuffix(s.text, ":"))
}

// fromRequest takes the request's first sentence if it names a particular change.
func fromRequest(request string) (summary, bool) {
	line, _, _ := strings.Cut(request, "\n")
	s := firstSentence(line)
	s.text = claim().ReplaceAllString(s.text, "")
	if word, _, _ := strings.Cut(strings.ToLower(s.text), " "); verbs()[word] != word && s.kind == "" {
		return s, false
	}
	return s.finish(true)
}

func firstSentence(line string) summary {
	var s summary
	text := strings.Join(strings.Fields(decoration().ReplaceAllString(line, "")), " ")
	for opener().MatchString(text) {
		text = opener().ReplaceAllString(text, "")
	}
	if m := conventional().FindStringSubmatch(text); m != nil {
		s.kind, s.scope, text = strings.ToLower(m[1]), m[2], text[len(m[0]):]
	}
	for _, at := range sentenceEnd().FindAllStringIndex(text, -1) {
		if !strings.HasSuffix(text[:at[0]], "e.g") && !strings.HasSuffix(text[:at[0]], "i.e") {
			text, s.partial = text[:at[0]], at[1] < len(text)
			break
		}
	}
	s.text = text
	return s
}

// finish makes the text imperative, and says whether it is worth being a subject.
func (s summary) finish(needsVerb bool) (summary, bool) {
	if !strings.HasSuffix(s.text, "./...") {
		s.text = strings.TrimRight(s.text, ".!?:,; ")
	}
	first, rest, _ := strings.Cut(s.text, " ")
	verb, isVerb := verbs()[strings.ToLower(first)]
	if isVerb {
		if !strings.EqualFold(verb, first) {
			rest = secondVerb().ReplaceAllStringFunc(rest, imperativeClause)
		}
		s.text = verb + " " + rest
		return s, telling(rest) > 0
	}
	// Without a known verb, it takes a real sentence. Some scripts have no spaces.
	unspaced := len(s.text) > 2*utf8.RuneCountInString(s.text) && utf8.RuneCountInString(s.text) >= 8
	return s, s.kind != "" && telling(s.text) > 0 || !needsVerb && (telling(s.text) >= 3 || unspaced)
}

func imperativeClause(clause string) string {
	m := secondVerb().FindStringSubmatch(clause)
	if verb, ok := verbs()[m[2]]; ok {
		return m[1] + " " + verb + " " + m[3] + " "
	}
	return clause
}

// telling counts the words that are not filler, nor just a number.
func telling(text string) (n int) {
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		if word = strings.TrimFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }); word != "" && !slices.Contains(filler, word) {
			n++
		}
	}
	return n
}
