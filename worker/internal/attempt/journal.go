package attempt

import (
	"context"
	"encoding/json"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/agentloop"
	"example.com/mm/internal/store/joblog"
	"example.com/mm/internal/text/safetext"
	"example.com/mm/queue"
	"example.com/mm/worker/internal/host"
)

// Journal writes a job's log, and masks what goes into it.
type Journal struct {
	ID      string
	Secrets *safetext.Redactor
	// Logger is the worker's own log, for this job.
	Logger zerolog.Logger

	host  *host.Host
	claim *queue.Claim
	// whole is the job's log, and log the entries of the current try.
	whole, log Log
	size       int      // in bytes, as stored
	unstored   [][]byte // the entries that wait for the next write
	progressed time.Time
	endStage   func()
}

func newJournal(h *host.Host, claim *queue.Claim, secrets *safetext.Redactor) *Journal {
	id := claim.Job().ID
	return &Journal{ID: id, Secrets: secrets, Logger: h.Log.With().Str("job", id).Logger(), host: h, claim: claim, endStage: func() {}}
}

// Load reads what earlier attempts logged.
func (j *Journal) Load(ctx context.Context, q *queue.Queue) error {
	j.progressed = time.Now()
	return q.LogAfter(ctx, j.ID, 0, func(stored queue.LogEntry) error {
		entry, err := joblog.Decode(stored.Data)
		if err == nil {
			j.Secrets.Saw(string(stored.Data))
			j.add(entry, len(stored.Data))
		}
		return err
	})
}

func (j *Journal) add(entry joblog.Entry, size int) {
	j.whole, j.log, j.size = append(j.whole, entry), append(j.log, entry), j.size+size
	if entry.Try != nil {
		j.log = joblog.Kept(j.whole)
	}
}

// Log returns the log of the current try so far.
func (j *Journal) Log() Log { return j.log }

// Whole returns the log of all the job's tries.
func (j *Journal) Whole() Log { return j.whole }

// Progressed is when the job last got anywhere, and so when any wait began.
func (j *Journal) Progressed() time.Time { return j.progressed }

// Write adds entries to the job's log, and returns once they are stored.
func (j *Journal) Write(ctx context.Context, entries ...joblog.Entry) (err error) {
	encoded, size := make([][]byte, len(entries)), j.size
	for i := range entries {
		if encoded[i], err = j.encode(&entries[i]); err != nil {
			return err
		}
		// Only the conversation is refused, so that the job can still say how it ended.
		limit := j.host.Settings.Limits.TranscriptMB
		if size += len(encoded[i]); entries[i].Event() != nil && size > limit<<20 {
			return Failf(queue.ReasonBudget,
				"the transcript would pass the limit of %d MB; narrow the request, or raise the worker's limits.transcriptMB", limit)
		}
	}
	j.unstored = append(j.unstored, encoded...)
	// The request follows the system prompt at once, and the two share a write.
	if event := entries[len(entries)-1].Event(); event == nil || event.Kind != agentloop.KindSystem {
		if err, j.unstored = j.claim.Append(ctx, j.unstored...), nil; err != nil {
			return err
		}
	}
	for i, entry := range entries {
		j.logged(entry, encoded[i])
	}
	return nil
}

// note logs an entry that is only for people to read, and does not wait for the queue.
func (j *Journal) note(kind joblog.Kind, text string, took time.Duration) {
	entry := joblog.Entry{Kind: kind, Text: text, Seconds: took.Seconds()}
	if data, err := j.encode(&entry); err == nil {
		j.Logger.Debug().Str("kind", string(kind)).Msg(entry.Text)
		j.claim.Note(data)
		j.logged(entry, data)
	}
}

func (j *Journal) encode(entry *joblog.Entry) ([]byte, error) {
	entry.Format, entry.Time, entry.Text = joblog.Format, time.Now().UTC(), j.Redact(entry.Text)
	return json.Marshal(entry)
}

func (j *Journal) logged(entry joblog.Entry, data []byte) {
	j.add(entry, len(data))
	if entry.Kind != joblog.KindWarning {
		j.progressed = time.Now()
	}
}

// Stage logs the start of a stage, and times the one before.
func (j *Journal) Stage(name string) {
	j.endStage()
	began := time.Now()
	j.endStage = func() { j.host.Metrics.Stage(name, time.Since(began)) }
	j.note(joblog.KindStage, name, 0)
}

// Warn logs something that the user should know.
func (j *Journal) Warn(text string) { j.note(joblog.KindWarning, text, 0) }

// Step logs something that the worker did.
func (j *Journal) Step(text string, took time.Duration) { j.note(joblog.KindStep, text, took) }

// Redact masks the secrets in a text.
func (j *Journal) Redact(text string) string { return j.Secrets.Redact(text) }

// RedactFindings returns a masked copy of findings.
func (j *Journal) RedactFindings(findings []queue.Finding) []queue.Finding {
	redacted := make([]queue.Finding, len(findings))
	for i, f := range findings {
		redacted[i] = queue.Finding{Kind: f.Kind, Subject: j.Redact(f.Subject), Detail: j.Redact(f.Detail)}
	}
	return redacted
}
