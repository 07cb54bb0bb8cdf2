package guided

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mm/internal/agent/brief"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
	"example.com/mm/internal/text/safetext"
)

// way is one way to ask for a repair.
type way struct {
	// task takes the suspect's name, what kind of thing it is, and the failure's message.
	task string
	// wide shows all the suspects. Otherwise there is one, since a small model strays to whatever it sees.
	wide bool
	// ofTest needs a function, and a Go test that fails with a message.
	ofTest bool
	// blind hides the function's body. A model that sees a body describes that, and misses what it lacks.
	blind bool
}

const giveCode = "%[2]s, whole, in one code block, and nothing else."

// ways take turns, so that a model which answers one the same way each time gets another chance.
var ways = []way{
	{wide: true, task: "The fault is likely in %[1]s. Say in one short sentence what is wrong there. Then give the corrected " + giveCode},
	{ofTest: true, task: "The test fails with:\n%[3]s\n%[1]s does not handle the test's input. Say in one sentence what that input is, and what must happen with it. Then give the corrected " + giveCode},
	{ofTest: true, blind: true, task: "Say in one sentence how %[1]s must work, so that this test passes. Give no code."},
	{task: "%[1]s does not do what is expected of it. Write it anew, so that it does. Give the new " + giveCode},
}

// informed follows a blind turn, and takes what the model said there in place of the failure's message.
var informed = way{task: "This is how %[1]s must work:\n%[3]s\nChange %[1]s so that it does that. Give the changed " + giveCode}

// course chooses what to ask for next, on one briefing.
type course struct {
	brief *brief.Brief
	// asked counts the turns that each suspect has had, and last is the suspect of the latest.
	asked []int
	last  int
	// purpose is the model's answer to a blind turn, until the next turn takes it.
	purpose string
}

func newCourse(b *brief.Brief) *course { return &course{brief: b, asked: make([]int, len(b.Suspects))} }

// turn is one request for a repair.
type turn struct {
	way
	brief   *brief.Brief
	focus   *brief.Decl
	purpose string
}

// next returns a turn. For a model whose last reply held no code, it is one that asks for code.
func (c *course) next(silent bool) turn {
	t := turn{way: informed, brief: c.brief, purpose: c.purpose}
	c.purpose = ""
	if t.purpose == "" {
		c.last = c.likeliest()
		t.way = c.nextWay()
		if t.blind && silent {
			t.way = c.nextWay()
		}
	}
	switch t.focus = c.brief.Suspects[c.last].Decl; {
	case t.blind:
		t.brief = c.brief.Only(t.focus, 0)
	case !t.wide:
		t.brief = c.brief.Only(t.focus, maxUsed)
	}
	return t
}

// maxUsed is how many bytes of the code that it uses are shown with one suspect.
const maxUsed = 600

// brisk is how many bytes a small model writes in half a minute.
const brisk = 1500

// likeliest chooses a suspect: the first at first, and then each the more often, the higher it ranks and the sooner it is written.
func (c *course) likeliest() (best int) {
	weight := func(i int) float64 {
		s := c.brief.Suspects[i]
		return s.Score * s.Score / float64((1+i)*(1+c.asked[i])*max(brisk, len(s.Code())))
	}
	for i := range c.asked {
		if c.asked[0] > 0 && weight(i) > weight(best) {
			best = i
		}
	}
	return best
}

// nextWay counts a turn of the latest suspect. All but the first were seen in the wide request for that one, and start after it.
func (c *course) nextWay() way {
	focus := c.brief.Suspects[c.last].Decl
	fit := slices.DeleteFunc(slices.Clone(ways), func(w way) bool { return w.ofTest && (!focus.IsFunc() || c.brief.Complaint(focus) == "") })
	c.asked[c.last]++
	return fit[(c.asked[c.last]-1+min(c.last, 1))%len(fit)]
}

// learn keeps, of the answer to a blind turn, the first paragraph that is more than a heading or a refusal.
func (c *course) learn(answer reply) {
	const fewestWords = 6
	for said := range strings.SplitSeq(cmp.Or(answer.before, answer.after), "\n\n") {
		if len(strings.Fields(said)) >= fewestWords && !strings.HasSuffix(strings.TrimRight(said, "* \n"), ":") {
			c.purpose = safetext.Line(said, maxPurpose)
			return
		}
	}
}

// shun leaves the latest suspect until the others have had their turns.
func (c *course) shun() { c.asked[c.last] += 3 * len(ways) }

// A model may write maxProse bytes around its code, maxChatter after code that will do,
// and maxPurpose where no code is wanted. More costs time and brings nothing.
const maxProse, maxChatter, maxPurpose = 800, 12, 350

var announcesFix = lazy.Regexp(`(?i)\b(?:corrected|fixed|updated|revised)\b.*\s*$`)

func holdsFence(d *brief.Decl) bool { return d.Node == nil && strings.Contains(d.Code(), "```") }

func (t turn) question(repeats int) Question {
	what := "declaration"
	if t.focus.Node == nil {
		what = "file"
	} else if t.focus.IsFunc() {
		what = "function"
	}
	subject, code := t.focus.Name(), t.brief.Shown()
	if t.blind {
		subject, code = "the purpose of "+subject, brief.ShowHead(t.focus)
	}
	said := phrase.Fence("", cmp.Or(t.purpose, t.brief.Complaint(t.focus)))
	return Question{Subject: subject, Briefing: t.brief.Around(code), Task: fmt.Sprintf(t.task, t.focus.Name(), what, said), Repeats: repeats, Enough: t.enough}
}

func (t turn) enough(text string) bool {
	answer := parseReply(text, false)
	if t.blind && answer.prose > maxPurpose || t.recites(answer) {
		return true
	}
	if holdsFence(t.focus) && len(answer.blocks) > 0 || len(strings.TrimSpace(answer.after)) < maxChatter {
		return t.focus.Node != nil && answer.circles()
	}
	_, unfit := t.place(answer)
	// Old code that is given as the corrected one is seldom followed by better.
	return unfit == nil || answer.prose > maxProse || errors.Is(unfit, errUnchanged) && announcesFix().MatchString(answer.before)
}

// recites reports whether an answer is set on copying the other suspects, where the rest of them would take long.
func (t turn) recites(answer reply) bool {
	if len(answer.blocks) == 0 || answer.blocks[0].closed || t.focus.Node == nil {
		return false
	}
	written, copied, rest := tokensOf(answer.blocks[0].text), 0, 0
	for _, s := range t.brief.Suspects {
		switch {
		case s.Decl == t.focus || s.Node == nil:
		case strings.Contains(written, tokensOf(s.Code())):
			copied += len(s.Code())
		default:
			rest += len(s.Code())
		}
	}
	return rest > brisk && copied > brisk/4 && 3*copied > len(answer.blocks[0].text)
}

var errBlind = errors.New("leaves out code that it did not see")

// place puts an answer into a draft. Code that was written blind may lack what no test asks for, so it must be no shorter than the old.
func (t turn) place(answer reply) (_ *draft, unfit error) {
	if t.recites(answer) { // it was stopped, but may have changed what came before
		text := answer.blocks[0].text
		answer.blocks = []block{{text: text[:strings.LastIndex(text, "\n}")+len("\n}")]}}
	}
	d, unfit := place(t.brief, t.focus, answer)
	if t.blind && unfit == nil {
		if now := find([]*brief.File{d.file(t.focus.File.Path)}, t.focus); now == nil || countTokens(now) < countTokens(t.focus) {
			return d, errBlind
		}
	}
	return d, unfit
}

func countTokens(d *brief.Decl) int { return strings.Count(tokensOf(d.Code()), " ") }
