package submit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/queue"
)

func (p *program) workers() *cobra.Command {
	return p.command("workers", "List the running workers, and what each is doing", cobra.NoArgs, (*client).listWorkers)
}

func (c *client) listWorkers() error {
	workers, err := c.queue.Workers(c.cmd.Context())
	if err != nil {
		return err
	}
	const none = "no worker is running; start one with: mm-worker --allow-repo PATTERN"
	return printList(c, workers, none, "ID\tHOST\tVERSION\tSTARTED\tPOOLS\tMODELS\tJOBS\tSTATE", func(w queue.Worker) []string {
		return []string{
			w.ID, w.Host, w.Version, w.Started.Local().Format(time.DateTime), strings.Join(w.Pools, ","), strings.Join(w.Models, ","),
			fmt.Sprintf("%d/%d", len(w.Jobs), w.Concurrency), stateOf(w),
		}
	})
}

func stateOf(w queue.Worker) string {
	switch {
	case w.Limited:
		return "takes only some jobs: " + w.Problem
	case !w.Ready:
		return w.Problem
	}
	state := "ready"
	for _, need := range slices.Sorted(maps.Keys(w.Down)) {
		state += fmt.Sprintf("; %s is down: %s", need, w.Down[need])
	}
	return state
}
