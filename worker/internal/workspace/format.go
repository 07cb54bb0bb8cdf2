package workspace

import (
	"bytes"
	"context"
	"strings"
	"time"

	"example.com/mm/internal/sandbox"
	"example.com/mm/worker/internal/tidy"
)

// Format runs gofmt over the Go files that the job changed. It does so in the
// workspace, so that in a repair the agent sees what the gate saw.
func (w *Workspace) Format(ctx context.Context) error {
	began := time.Now()
	changes, before, after, err := w.compare(w.start.Tree, w.saved.Tree)
	if err != nil {
		return err
	}
	var formatted []string
	for _, change := range changes {
		source := tidy.Gofmt(before, after, change.Path)
		if source == nil || !change.Mode.IsRegular() {
			continue
		}
		// Written from inside, since a process of the agent's may have put anything at that path.
		write := sandbox.Command{Args: []string{"tee", "--", change.Path}, Stdin: bytes.NewReader(source), Timeout: 10 * time.Second}
		if _, err := w.box.Run(ctx, write); err != nil {
			return err
		}
		formatted = append(formatted, change.Path)
	}
	if len(formatted) == 0 {
		return nil
	}
	return w.checkpoint(ctx, "gofmt "+strings.Join(formatted, " "), "", began)
}
