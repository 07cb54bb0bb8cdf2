package attempt

import (
	"slices"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/queue"
)

// Try returns the try that the log ends in.
func (l Log) Try() joblog.Try { return joblog.TryAtEnd(l) }

// TryEnds returns what came of each try that was given up.
func (l Log) TryEnds() (ends []joblog.TryEnd) {
	for _, entry := range l {
		if entry.Try != nil && entry.Try.Ended != nil {
			ends = append(ends, *entry.Try.Ended)
		}
	}
	return ends
}

// Own leaves out the entries that were copied from another job.
func (l Log) Own() Log {
	return slices.DeleteFunc(slices.Clone(l), func(e joblog.Entry) bool { return e.Inherited })
}

// Used returns what the job's own requests have used.
func (l Log) Used() queue.Usage { return queue.Usage(agentloop.UsageOf(l.Own().Events())) }

// UsedByModel divides Used. The first tries were those of the model that is named.
func (l Log) UsedByModel(model string) (all []queue.ModelUsage) {
	for _, entry := range l.Own() {
		if entry.Try != nil && entry.Try.Model != "" {
			model = entry.Try.Model
		}
		if e := entry.Event(); e != nil && e.Usage.Requests > 0 {
			all = queue.AddUsage(all, queue.ModelUsage{Model: model, Usage: queue.Usage(e.Usage)})
		}
	}
	return all
}
