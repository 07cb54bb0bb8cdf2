package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/mm/agentloop"
	"example.com/mm/internal/report"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/safetext"
)

// margin is the width of a line's time, with the space around it.
const margin = 11

// Progress prints a job's log, a line for each step with its time.
type Progress struct {
	Clock
	screen Screen
	calls  map[string]agentloop.Call // asked for and not yet answered, by id
	named  map[string]bool           // the parts that have had a line, by job
	tenths Milestones
}

// NewProgress returns a Progress that prints on screen.
func NewProgress(screen Screen) *Progress {
	p := &Progress{Clock: Clock{Out: screen.Writer}, screen: screen, calls: map[string]agentloop.Call{}}
	p.named, p.tenths = map[string]bool{}, Milestones{Steps: 10}
	p.Restart(stepTime)
	return p
}

func stepTime(took time.Duration) string { return fmt.Sprintf("%8s  …", took) }

// See prints one entry, unless it is a copy of what another job did.
func (p *Progress) See(entry joblog.Entry) error {
	if entry.Inherited {
		return nil
	}
	p.Lock()
	defer p.Unlock()
	p.Restart(stepTime)
	switch entry.Kind {
	case joblog.KindStage:
		fmt.Fprintln(p.screen, p.screen.Paint(Bold, safetext.Line(entry.Text, 40)))
	case joblog.KindStep:
		colour := Colour("")
		if entry.Try != nil {
			colour = Bold
		}
		p.step(entry.Seconds, colour, entry.Text)
	case joblog.KindWarning:
		fmt.Fprintf(p.screen, "%8s  %s\n", "", p.screen.Paint(Yellow, "warning: "+safetext.Line(entry.Text, 1000)))
	case joblog.KindGate:
		p.step(0, verdictColour(entry.Gate.Verdict), "verdict: "+string(entry.Gate.Verdict))
		for line := range strings.Lines(entry.Text) {
			p.step(0, Faint, line)
		}
	case joblog.KindAgent:
		p.agent(*entry.Agent)
	case joblog.KindGuided:
		if event := entry.Event(); event != nil && event.Kind == agentloop.KindUser {
			p.step(0, "", "asked the model for "+entry.Guided.Subject)
		} else if event != nil {
			p.agent(*event)
		}
	}
	return nil
}

// Say prints a line that is not from the log.
func (p *Progress) Say(text string) {
	p.Lock()
	defer p.Unlock()
	p.erase()
	fmt.Fprintf(p.screen, "%8s  %s\n", "", p.screen.Paint(Yellow, safetext.Line(text, 1000)))
}

func (p *Progress) agent(event agentloop.Event) {
	switch event.Kind {
	case agentloop.KindReply:
		var names []string
		for _, call := range event.Calls {
			p.calls[call.ID] = call
			names = append(names, cmp.Or(call.Reason, "calls "+call.Name))
		}
		p.step(event.Seconds, Faint, "model: "+cmp.Or(strings.TrimSpace(event.Text), strings.Join(names, ", "), "says nothing"))
	case agentloop.KindResult:
		text, colour := event.Tool+" "+report.CallSubject(p.calls[event.CallID]), Colour("")
		delete(p.calls, event.CallID)
		if event.Failed {
			text, colour = safetext.Line(text, 50)+": "+event.Text, Yellow
		}
		p.step(event.Seconds, colour, text)
	case agentloop.KindNudge:
		p.step(0, Yellow, "to the model: "+event.Text)
	case agentloop.KindQuestion:
		p.step(0, Yellow, "asks: "+event.Text)
	case agentloop.KindCompaction:
		p.step(event.Seconds, Faint, "compacted the conversation")
	}
}

func (p *Progress) step(seconds float64, colour Colour, text string) {
	took := ""
	if seconds > 0 {
		took = Seconds(seconds)
	}
	line := safetext.Line(text, max(cmp.Or(p.screen.Width, 160)-margin, 40))
	fmt.Fprintf(p.screen, "%s  %s\n", p.screen.Paint(Faint, fmt.Sprintf("%8s", took)), p.screen.Paint(colour, line))
}
