package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"

	"example.com/mm/queue"
)

const natsFix = "See that nats-server runs with --jetstream at that address, which --nats or NATS_URL gives. " +
	"If it asks for them, set NATS_CREDS, or NATS_USER and NATS_PASSWORD; for TLS, NATS_CA, NATS_CERT and NATS_KEY."

const jetStreamFix = "Start nats-server with --jetstream. On a cluster, see that more than half of the servers are up and reach each other."

func (d *doctor) queue(ctx context.Context, report func(...Finding)) {
	report(d.within(ctx, quick, "queue", func(ctx context.Context) []Finding {
		env := d.settings.Env
		where, fix := "embedded in "+filepath.Join(env.Home, "queue"), "Set MM_HOME to a folder that the worker's user may write, on a disk that has room."
		silentFix := "Resume or end the mm process that serves it, which may have been stopped with Ctrl-Z."
		urls := cmp.Or(d.NATS, env.Get("NATS_URL"))
		if urls != "" {
			hosts, ok := natsHosts(urls)
			if !ok {
				return one(broken("queue", "the NATS address is not a URL",
					"Write it as nats://HOST:4222, with commas between several, and put a password in NATS_PASSWORD."))
			}
			where, fix, silentFix = "at "+hosts, natsFix, jetStreamFix
		}
		failed := func(err error) []Finding {
			// A server that is not there, or refuses us, fails at once and in other words.
			if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) {
				return one(broken("queue", where+", JetStream is silent", silentFix))
			}
			return one(broken("queue", where+": "+err.Error(), fix))
		}
		q, err := d.OpenQueue(ctx, env)
		if err != nil {
			return failed(err)
		}
		defer q.Close()
		health, err := q.Health(ctx)
		if err != nil {
			return failed(err)
		}
		// A stream still describes itself when it has lost its majority, but no longer reads.
		if err := q.Ping(ctx); err != nil {
			return failed(err)
		}
		if urls == "" {
			return judgeQueue(where, health)
		}
		return append(judgeQueue(where, health), d.queueSync(ctx))
	})...)
}

// natsHosts leaves out all but the hosts. It also keeps an address that does not
// parse from the client, whose error would quote it with its password.
func natsHosts(urls string) (string, bool) {
	var hosts []string
	for address := range strings.SplitSeq(urls, ",") {
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		if !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		u, err := url.Parse(address)
		// An @ after the host means that a password was cut short, and its start taken for the host.
		if err != nil || u.Host == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment+u.Opaque, "@") {
			return "", false
		}
		hosts = append(hosts, u.Host)
	}
	return strings.Join(hosts, ", "), len(hosts) > 0
}

func judgeQueue(where string, h queue.Health) []Finding {
	if !h.Clustered {
		return one(fine("queue", "%s: one server, version %s, with JetStream", where, h.Server))
	}
	detail := fmt.Sprintf("%s: a cluster, where the streams have %d replicas", where, h.Replicas)
	findings := one(fine("queue", "%s", detail))
	if h.Replicas < 3 {
		findings = one(note("queue", fmt.Sprintf("%s: a cluster, but a stream is on only %d of its servers, so the loss of one stops the queue", where, h.Replicas),
			"Unset MM_REPLICAS, and for each stream that `nats stream ls --all` shows with MM_ or mm_ in its name, run: nats stream edit NAME --replicas 3"))
	}
	if len(h.Lagging) > 0 {
		findings = append(findings, note("queue", "down or behind: "+strings.Join(h.Lagging, ", ")+"; a stream stops if it loses its majority",
			"Start those servers, or look at their logs, disks and routes. They catch up by themselves."))
	}
	return findings
}
