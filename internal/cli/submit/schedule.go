package submit

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/source/schedule"
	"example.com/mm/queue"
)

const scheduleAbout = `Applies a batch at set times.

The spec is stored in the queue, and a running mm-worker starts it. Each due time
starts one run, however many workers there are. Times missed during downtime start
one run in all. A time is skipped if the last run has not finished.
A schedule has the name of its batch, so "mm-submit batch status NAME" shows its last run.`

const scheduleExamples = `  # At 03:00 from Monday to Friday, Berlin time
  mm-submit schedule add tidy.yaml --cron "0 3 * * mon-fri" --tz Europe/Berlin

  # Now, without waiting for the night
  mm-submit schedule run tidy`

func (p *program) schedule() *cobra.Command {
	return group("schedule", "Apply a batch at set times", scheduleAbout, scheduleExamples, p.scheduleAdd(),
		p.command("list", "List the schedules, with their next and last times", cobra.NoArgs, (*client).listSchedules),
		p.command("remove NAME", "Remove a schedule; its pull requests stay", asUsed, (*client).removeSchedule),
		p.detachable("run", p.command("run NAME", "Apply a schedule's batch now; its times stay as they are", asUsed, (*client).runSchedule)))
}

func (c *client) removeSchedule() error {
	removed, err := schedule.Remove(c.cmd.Context(), c.queue, c.args[0])
	if err != nil {
		return err
	}
	return c.print(removed, "removed the schedule "+removed.Name)
}

func (c *client) runSchedule() error {
	_, b, err := schedule.Get(c.cmd.Context(), c.queue, c.args[0])
	if err != nil {
		return err
	}
	return c.apply(b, batch.ApplyOptions{})
}

func (p *program) scheduleAdd() *cobra.Command {
	var cron, zone string
	cmd := &cobra.Command{
		Use: `add FILE --cron "0 3 * * *"`, Short: "Store a batch's spec with its times, or replace both", Args: asUsed,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("cron") {
				return errors.New(`say when, as in: --cron "0 3 * * *" --tz Europe/Berlin`)
			}
			return nil
		},
		RunE: p.withSpec(func(c *client, b config.Batch) error { return c.addSchedule(b, cron, zone) }),
	}
	cmd.Flags().StringVar(&cron, "cron", "", "`WHEN`: minute, hour, day, month and weekday, in quotes")
	cmd.Flags().StringVar(&zone, "tz", "UTC", "the time `ZONE` of --cron, such as Europe/Berlin")
	return cmd
}

func (c *client) addSchedule(b config.Batch, cron, zone string) error {
	added, replaced, err := schedule.Add(c.cmd.Context(), c.queue, b, cron, zone, time.Now())
	if err != nil {
		return err
	}
	if taker, err := c.queue.WorkerFor(c.cmd.Context(), b.Job); err == nil && taker == nil {
		c.say("no worker is running in the pool %s, and a schedule needs one; start it with: mm-worker --allow-repo PATTERN",
			cmp.Or(b.Job.Pool, queue.DefaultPool))
	}
	verb := "added"
	if replaced {
		verb = "replaced"
	}
	return c.print(added, fmt.Sprintf("%s the schedule %s; its next run is at %s", verb, added.Name, inZone(added.Next, added.Zone)))
}

func inZone(moment time.Time, name string) string {
	if moment.IsZero() {
		return ""
	}
	if zone, err := time.LoadLocation(name); err == nil {
		moment = moment.In(zone)
	}
	return moment.Format("Mon 2006-01-02 15:04 MST")
}

func (c *client) listSchedules() error {
	schedules, err := schedule.List(c.cmd.Context(), c.queue)
	if err != nil {
		return err
	}
	return printList(c, schedules, "there are no schedules yet", "NAME\tCRON\tZONE\tNEXT\tLAST\tRESULT", func(s schedule.Schedule) []string {
		next := inZone(s.Next, s.Zone)
		if time.Since(s.Next) > time.Minute {
			next += " (overdue; is a worker running?)"
		}
		return []string{s.Name, s.Cron, s.Zone, next, inZone(s.Last, s.Zone), s.Result}
	})
}
