package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const syncFix = "Put `sync_interval: always` in the jetstream block of each NATS server's config file, and restart it."

// queueSync says whether a fleet's NATS has a job on disk when it acknowledges it. It tells that only on its monitoring port.
func (d *doctor) queueSync(ctx context.Context) Finding {
	const check = "queue sync"
	if d.Monitor == "" {
		return note(check, "NATS does not tell a client whether it syncs each write; by default it does not, and a power cut can lose an acknowledged job",
			syncFix+" To have that checked, give it an http_port, and pass --nats-monitor http://HOST:PORT.")
	}
	name, config, err := askMonitor(ctx, d.Monitor)
	switch {
	case err != nil:
		return note(check, "the monitoring port does not say: "+err.Error(), "Write --nats-monitor as http://HOST:PORT, with the http_port of a server that has JetStream.")
	case !config.SyncAlways:
		return note(check, fmt.Sprintf("the server %s syncs every %v, so a power cut can lose the jobs that it acknowledged in that time", name, config.SyncInterval.Round(time.Second)), syncFix)
	}
	return fine(check, "the server %s syncs each write before it acknowledges it", name)
}

func askMonitor(ctx context.Context, address string) (name string, _ *server.JetStreamConfig, err error) {
	if address = strings.TrimRight(strings.TrimSpace(address), "/"); !strings.Contains(address, "://") {
		address = "http://" + address
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/varz", nil)
	if err != nil {
		return "", nil, errors.New("its address is not a URL")
	}
	reply, err := http.DefaultClient.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return "", nil, failed.Err // without the address, which may hold a password
	} else if err != nil {
		return "", nil, err
	}
	defer reply.Body.Close()
	var varz struct {
		Name      string               `json:"server_name"`
		JetStream server.JetStreamVarz `json:"jetstream"`
	}
	if json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(&varz) != nil || varz.JetStream.Config == nil {
		return "", nil, fmt.Errorf("it answered %s, with no settings of JetStream", reply.Status)
	}
	return varz.Name, varz.JetStream.Config, nil
}
