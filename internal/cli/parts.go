package cli

import (
	"cmp"
	"fmt"
	"time"

	"example.com/mm/internal/report"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
)

// mostNamed is how many of the parts that are left out get a line of progress.
const mostNamed = 10

// Milestones divides the way of a job's parts into Steps, so that any number of parts takes a few lines.
type Milestones struct {
	Steps   int
	reached int
}

// Passed reports whether the parts are at another step than when it was last asked.
func (m *Milestones) Passed(c report.PartCount) bool {
	was := m.reached
	m.reached = m.Steps * (c.Done + c.LeftOut) / max(c.Total, 1)
	return m.reached != was
}

// SeeParts prints the news of a job's parts: the first few that are left out, and a line for each tenth that has ended.
// A terminal's clock has the counts meanwhile.
func (p *Progress) SeeParts(job queue.Job) {
	p.Lock()
	defer p.Unlock()
	for _, part := range report.LeftOut(job.Parts) {
		if len(p.named) < mostNamed && !p.named[part.Job] {
			p.named[part.Job] = true
			p.erase()
			p.step(0, Yellow, fmt.Sprintf("left out %s (job %s): %s", safetext.Line(part.Name, 80), part.Job, report.WhyLeftOut(part)))
		}
	}
	count := report.CountParts(job.Parts)
	if p.tenths.Passed(count) {
		p.erase()
		p.step(0, "", count.String())
	}
	p.text = func(took time.Duration) string {
		return fmt.Sprintf("%8s  %s", took, safetext.Line(count.String(), cmp.Or(p.screen.Width, 160)-margin))
	}
}
