package forge

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"example.com/mm/internal/text/lazy"
)

// What CI makes of a commit.
const (
	CINone    = "none"
	CIPassing = "passing"
	CIPending = "pending"
	CIFailing = "failing"
)

// CIState sums up a commit's statuses and checks as the worst of them.
func (r *Repo) CIState(ctx context.Context, commit string) (string, error) {
	return peek(ctx, r, "the statuses of commits", func(at Remote) (string, error) { return at.CIState(ctx, commit) })
}

// CIOf takes a status's state, or a check's conclusion, which is empty while it runs.
func CIOf(word string) string {
	switch word {
	case "success", "neutral", "skipped":
		return CIPassing
	case "", "pending", "action_required":
		return CIPending
	}
	return CIFailing
}

// WorseCI returns the worse of two states.
func WorseCI(a, b string) string {
	order := []string{CINone, CIPassing, CIPending, CIFailing}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

const (
	// MaxLogs is how many logs are fetched for one commit.
	MaxLogs = 5
	// logEnd is how much of a log's end is kept, and maxLog how much of it is read.
	logEnd, maxLog = 256 << 10, 256 << 20
)

// FailedCheck is a CI check that failed on a commit.
type FailedCheck struct {
	Name, Summary string
	// Log is the end of its log, up to the last error; "" if the forge has none to give.
	Log string
}

// FailedChecks lists what CI found wrong with a commit. What the token may not
// read is left out, and Notify is told.
func (r *Repo) FailedChecks(ctx context.Context, commit string) (checks []FailedCheck, err error) {
	err = r.try(ctx, func(at Remote) error {
		checks = nil
		for _, source := range []func(context.Context, string) ([]FailedCheck, error){at.FailedJobs, at.FailedStatuses} {
			found, err := source(ctx, commit)
			if failed, ok := errors.AsType[*Failure](err); ok && failed.Denied() {
				r.Tell("the token may not read all CI results of %s (%s)", r.Path, failed)
			} else if err != nil && (!ok || !failed.Absent()) {
				return err
			}
			checks = append(checks, found...)
		}
		return nil
	})
	return checks, err
}

var logStamp = lazy.Regexp(`(?m)^\x{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)

// EndOfLog drops the time from each line, and the cleaning up that follows the last error.
func EndOfLog(log io.Reader) string {
	var end []byte
	log = io.LimitReader(log, maxLog)
	for chunk, err := make([]byte, logEnd), error(nil); err == nil; { // a log that breaks off is kept that far
		var n int
		n, err = io.ReadFull(log, chunk)
		end = append(end, chunk[:n]...)
		end = end[max(len(end)-logEnd, 0):]
	}
	text := logStamp().ReplaceAllString(string(end), "")
	if at := strings.LastIndex(text, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(text[at:], "\n")
		text = text[:at] + line
	}
	return strings.TrimSpace(text)
}
