package submit

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/mm/internal/cli"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/store/streams"
	"example.com/mm/internal/text/safetext"
)

func (c *client) closeBatch(name string) error {
	forges, err := c.forges()
	if err != nil {
		return err
	}
	result := struct {
		Closed []string `json:"closed"`
		Failed []string `json:"failed"`
	}{[]string{}, []string{}}
	var lastWhy string
	err = c.batches().Close(c.cmd.Context(), name, forges, func(url string, err error) {
		switch {
		case err == nil:
			result.Closed = append(result.Closed, url)
			if !c.json {
				fmt.Fprintln(c.cmd.OutOrStdout(), "closed", safetext.Line(url, 500))
			}
			return
		case err.Error() != lastWhy:
			lastWhy = err.Error()
			c.say("cannot close %s: %s", url, err)
		}
		result.Failed = append(result.Failed, url)
	})
	if err != nil && len(result.Closed)+len(result.Failed) == 0 {
		return err
	}
	c.say("pull requests closed: %d; not closed: %d", len(result.Closed), len(result.Failed))
	if err != nil {
		c.say("stopped before the rest: %s", err)
	}
	if err != nil || len(result.Failed) > 0 {
		err = cli.ExitFailed
	}
	if c.json {
		return cmp.Or(c.printJSON(result), err)
	}
	return err
}

// forges are those of the user's own environment.
func (c *client) forges() (forge.Config, error) {
	settings, err := config.LoadWorker(c.env, "")
	if err != nil {
		return forge.Config{}, err
	}
	own := forges.New(c.env, true)
	own.Notify, own.Pacer = func(text string) { c.say("%s", text) }, ownPace{settings.Pace}
	return own, nil
}

// forgesToRead are for a person who waits for a list.
func (c *client) forgesToRead() (forge.Config, error) {
	own, err := c.forges()
	own.Patience = 10 * time.Second
	return own, err
}

func addOffline(cmd *cobra.Command, offline *bool) {
	cmd.Flags().BoolVar(offline, "offline", false, "ask no forge, and show each pull request as it was last seen")
}

// ownPace leaves the gap before each write, and needs no right to write to the workers' shared budget.
type ownPace struct{ config.Paces }

func (p ownPace) BeforeWrite(ctx context.Context, site forge.Site) error {
	return streams.Pause(ctx, p.ByKind()[site.Kind].Gap)
}

func (ownPace) Limited(context.Context, forge.Site, time.Duration) {}
