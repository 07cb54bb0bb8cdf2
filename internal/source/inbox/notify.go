package inbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"example.com/mm/internal/config"
	"example.com/mm/internal/source/batch"
	"example.com/mm/internal/store/kv"
	"example.com/mm/queue"
)

// freshRun is how long after its end a run is still news.
const freshRun = 24 * time.Hour

// Notifier posts what is new to the webhook of a worker's settings.
type Notifier struct {
	Queue    *queue.Queue
	Settings config.Worker
}

// Serve is a long-running worker's share in that, until ctx ends.
func (n Notifier) Serve(ctx context.Context, log zerolog.Logger) {
	failed := func(err error) { log.Error().Err(err).Msg("notifying failed; trying again") }
	kv.Of(n.Queue).ByTurns(ctx, "notify", n.Settings.Triggers.Interval, func() error { return n.Tell(ctx) }, failed)
}

// Tell posts one message, if a run has ended or the inbox has an entry that nobody in the fleet has told of.
// What it fails to post is still new the next time. It does nothing if the settings name no webhook.
func (n Notifier) Tell(ctx context.Context) error {
	address, err := n.Settings.NotifyURL()
	if address == "" {
		return err
	}
	release, err := kv.Of(n.Queue).Acquire(ctx, kv.Slots{Kind: "notify", Limit: 1, Lease: 30 * time.Second}, false)
	if err != nil {
		return err
	}
	defer release()
	in := Inbox{Queue: n.Queue}
	v, err := in.view(ctx)
	if err != nil {
		return err
	}
	known, err := told.read(ctx, n.Queue)
	if err != nil {
		return err
	}
	m, ids := v.news(known)
	if len(ids) == 0 {
		return nil
	}
	if m.named, err = in.read(ctx, m.named); err != nil {
		return err
	}
	// Once it is posted it must be noted, even by a worker that is stopping.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	if err := post(ctx, address, m.text(n.Settings.Env.Secrets.Redact)); err != nil {
		return fmt.Errorf("the webhook in %s %w", n.Settings.Notify.URLEnv, err)
	}
	return told.add(ctx, n.Queue, ids, v.live)
}

// news returns what has not been told, and its ids. A batch's entries wait for the end of its run, but for questions.
func (v view) news(known marks) (m message, ids []string) {
	going := map[string]bool{}
	for _, r := range v.reports {
		id := idOf("%s %d ended %d", r.Name, r.Run, r.Ended.UnixNano())
		if going[r.Name] = r.Ended.IsZero(); time.Since(r.Ended) < freshRun && !known.has(id) && r.Stop != batch.StopCancelled {
			m.runs, ids = append(m.runs, r.Overview), append(ids, id)
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(v.entries), func(e Entry) bool {
		return known.has(e.ID) || e.quiet || going[e.Batch] && e.Kind != Question
	})
	m.counts, m.named, m.total = countKinds(fresh), fresh[:min(len(fresh), mostNamed)], len(v.entries)
	return m, append(ids, idsOf(fresh)...)
}

// client follows no redirect, which would hand the address on.
var client = http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// post returns an error in words of its own. Those of net/http quote the address, and a server's reply may.
func post(ctx context.Context, address, text string) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
	}{text})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("is not a web address")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	reply, err := client.Do(request)
	if err != nil {
		return errors.New(unreached(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	return nil
}

func unreached(err error) string {
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		return "has a host that cannot be found"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return "cannot be reached: " + errno.Error()
	} else if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() {
		return "did not answer in time"
	}
	return "cannot be reached; check its scheme, its certificate and any proxy"
}
