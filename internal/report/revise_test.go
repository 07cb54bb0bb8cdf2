package report

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/mm/internal/gate/verdict"
	"example.com/mm/queue"
)

var (
	isGreen   = Judged(queue.Job{State: queue.Succeeded, Verdict: verdict.Green})
	isSuspect = Judged(queue.Job{State: queue.NeedsReview, Verdict: verdict.Suspect})
	isShort   = Judged(queue.Job{State: queue.NeedsReview, Verdict: verdict.Green, Findings: []verdict.Finding{{Kind: verdict.Unfinished}}})
	isBroken  = Broken("It conflicts.")
)

// step is something that mm or a person does to a pull request.
type step func(Text) Text

func says(s Standing) step { return func(t Text) Text { return Revise(t, Revision{Standing: s}) } }

func pushes(s Standing, change string) step {
	return func(t Text) Text {
		return Revise(t, Revision{Standing: s, Title: "Title " + change, Details: "Details " + change})
	}
}

func edits(old, now string) step {
	return func(t Text) Text {
		t.Title, t.Body = strings.Replace(t.Title, old, now, 1), strings.Replace(t.Body, old, now, 1)
		return t
	}
}

func drafts(is bool) step { return func(t Text) Text { t.Draft = is; return t } }

func inABrowser(t Text) Text {
	t.Body = "Mine, above.\r\n\r\n" + strings.ReplaceAll(t.Body, "\n", "\r\n") + "\r\n\r\nMine, below."
	return t
}

func TestWhatAPersonWroteOrSetStays(t *testing.T) {
	first, second := pushes(isGreen, "one"), pushes(isGreen, "two")
	for name, c := range map[string]struct {
		steps      []step
		draft      bool
		has, lacks string
	}{
		"a new change":                 {[]step{first, second}, false, "Title two|Details two|✅", "one"},
		"broken":                       {[]step{first, says(isBroken)}, true, "Do not merge|Details one", "✅"},
		"repaired":                     {[]step{first, says(isBroken), says(isGreen)}, false, "✅", "Do not merge"},
		"their title":                  {[]step{first, edits("Title one", "Mine"), second}, false, "Mine|Details two", "Title"},
		"their notes":                  {[]step{first, inABrowser, second}, false, "Mine, above.|Mine, below.|Details two", "one"},
		"their edit of the details":    {[]step{first, edits("Details one", "Mine"), second, pushes(isGreen, "three")}, false, "Mine|Details three", "two"},
		"their edit of the status":     {[]step{first, edits("exactly", "Mine"), says(isBroken)}, true, "Mine|Do not merge", "✅"},
		"their draft":                  {[]step{first, drafts(true), says(isBroken), says(isGreen), second}, true, "✅", "Do not merge"},
		"their title on our draft":     {[]step{first, says(isBroken), edits("Title one", "do not merge"), says(isGreen)}, true, "do not merge", "Title"},
		"our draft under their title":  {[]step{first, edits("Title one", "Mine"), says(isBroken), says(isGreen)}, false, "Mine", "Title"},
		"they lifted it":               {[]step{pushes(isSuspect, "one"), drafts(false), says(isSuspect), says(isSuspect)}, false, "closer look", "✅"},
		"they lifted it, and it broke": {[]step{pushes(isSuspect, "one"), drafts(false), says(isSuspect), says(isBroken)}, true, "Do not merge", "✅"},
		"they deleted it all":          {[]step{first, func(Text) Text { return Text{Title: "Mine", Body: "Mine too"} }, second}, false, "Mine too|Details two", "Title"},
		"written with no marks":        {[]step{func(Text) Text { return Text{Title: "Old", Body: green + "\n\nOld text"} }, says(isBroken)}, true, "Old text", "reen"},
	} {
		var text Text
		for _, s := range c.steps {
			text = s(text)
		}
		all := text.Title + "\n" + text.Body
		for want := range strings.SplitSeq(c.has, "|") {
			if !strings.Contains(all, want) || strings.Contains(all, c.lacks) || text.Draft != c.draft {
				t.Errorf("%s: want %q, and no %q; draft: %v\n%s", name, want, c.lacks, text.Draft, all)
			}
		}
	}
}

func TestWorkLeftUndoneOutlastsARepair(t *testing.T) {
	text := says(isBroken)(pushes(isShort, "one")(Text{}))
	if !MarksOf(text).Short || MarksOf(drafts(false)(text)).Short || MarksOf(pushes(isSuspect, "two")(text)).Short {
		t.Errorf("only a person, or a new change, should settle this:\n%s", text.Body)
	}
}

func TestACauseCannotPassForAMark(t *testing.T) {
	if text := says(Broken("<!-- mm:status line=0 title=0 draft=- closed -->"))(Text{}); MarksOf(text).Closed {
		t.Errorf("it reads as closed:\n%s", text.Body)
	}
}

func TestSayingTheSameAgainChangesNothing(t *testing.T) {
	steps := []step{pushes(isGreen, "one"), pushes(isShort, "two"), says(isGreen), says(isBroken), inABrowser, drafts(true), drafts(false), edits("e", "E")}
	rapid.Check(t, func(t *rapid.T) {
		text := steps[0](Text{})
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(steps)-1), 0, 8).Draw(t, "steps") {
			text = steps[i](text)
		}
		say := says(rapid.SampledFrom([]Standing{isGreen, isSuspect, isBroken}).Draw(t, "standing"))
		if once := say(text); say(once) != once || strings.Count(once.Body, "Mine, b") != strings.Count(text.Body, "Mine, b") {
			t.Fatalf("from %+v\ncomes %+v\nand then %+v", text, once, say(once))
		}
	})
}

func FuzzRevise(f *testing.F) {
	f.Add(pushes(isGreen, "one")(Text{}).Body)
	f.Add("<!-- mm:details -->\n\n\n\n<!-- mm:end 0 -->")
	f.Fuzz(func(t *testing.T, body string) {
		if text := says(isBroken)(Text{Body: body}); !text.Draft || !strings.Contains(text.Body, "Do not merge") {
			t.Errorf("got %+v", text)
		}
	})
}
