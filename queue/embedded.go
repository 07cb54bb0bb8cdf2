package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/mm/internal/store/streams"
)

const redial = 50 * time.Millisecond

// embedded reaches the NATS server of one folder. Whichever process holds the
// folder's lock runs that server; the server's own store takes no lock. Every
// dial tries the lock first, so taking over is just the client reconnecting.
type embedded struct {
	dir  string
	lock *flock.Flock

	mu     sync.Mutex
	server *server.Server // nil while another process serves
	token  string         // of the server dialled last
	broken error          // why this process could not serve
	closed bool
	failed error // why the server that this process runs takes no writes
	// unwatch ends the watch over server.
	unwatch func()
}

// address is the content of the file by which the serving process is found.
type address struct {
	Addr  string `json:"addr"`
	Token string `json:"token"`
}

func newEmbedded(dir string) (*embedded, error) {
	if dir == "" {
		return nil, refuse("the queue needs a NATS URL or a folder")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return &embedded{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}, nil
}

func (e *embedded) connect(ctx context.Context, opts []nats.Option) (*nats.Conn, error) {
	opts = append(opts, nats.SetCustomDialer(e), nats.SkipHostLookup(), nats.TokenHandler(e.lastToken),
		nats.ReconnectWait(redial), nats.ReconnectJitter(redial, redial))
	deadline := time.Now().Add(streams.Patience)
	for {
		// The lock's holder may be starting or stopping just now.
		conn, err := nats.Connect("nats://embedded", opts...)
		if err == nil {
			return conn, nil
		}
		if broken := e.failure(); broken != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, cmp.Or(e.full(), fmt.Errorf("serving %s: %w", e.dir, broken)))
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%w: %w (%w)", ErrUnreachable, e.silent(), err)
		}
		if err := streams.Pause(ctx, redial); err != nil {
			return nil, err
		}
	}
}

// Dial implements nats.CustomDialer.
func (e *embedded) Dial(_, _ string) (net.Conn, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, net.ErrClosed
	}
	if e.server == nil {
		if e.broken = e.serveIfFree(); e.broken != nil {
			return nil, e.broken
		}
	}
	data, err := os.ReadFile(e.addressFile())
	if err != nil {
		return nil, err
	}
	var at address
	if err := json.Unmarshal(data, &at); err != nil {
		return nil, err
	}
	e.token = at.Token
	return net.DialTimeout("tcp", at.Addr, 5*time.Second)
}

func (e *embedded) serveIfFree() error {
	if free, err := e.lock.TryLock(); err != nil || !free {
		return err
	}
	err := e.serve()
	if err != nil {
		e.stop()
	}
	return err
}

func (e *embedded) serve() (err error) {
	// A server that starts with no room may fail to repair its files, and come up without a stream.
	if err := e.full(); err != nil {
		return err
	}
	serving, unwatch := context.WithCancel(context.Background())
	e.unwatch = unwatch
	token := rand.Text()
	e.server, err = server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: token,
		JetStream: true, StoreDir: e.dir, SyncAlways: true, NoSigs: true, NoLog: true,
		// Left to itself, the server would keep for good to the room that the disk has now.
		JetStreamMaxStore: 1 << 60,
	})
	if err != nil {
		return err
	}
	e.server.Start()
	if !e.server.JetStreamEnabled() || !e.server.ReadyForConnections(streams.Patience) {
		return errors.New("JetStream did not start; check that the folder is writable and its disk is not full")
	}
	data, err := json.Marshal(address{Addr: e.server.Addr().String(), Token: token})
	if err != nil {
		return err
	}
	go e.watch(serving, e.server)
	return os.WriteFile(e.addressFile(), data, 0o600)
}

func (e *embedded) stop() {
	if e.server != nil {
		e.unwatch()
		os.Remove(e.addressFile())
		e.server.Shutdown()
		e.server.WaitForShutdown()
		e.server, e.failed = nil, nil
	}
	e.lock.Close()
}

func (e *embedded) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.stop()
}

func (e *embedded) addressFile() string { return filepath.Join(e.dir, "address.json") }

func (e *embedded) lastToken() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.token
}

func (e *embedded) failure() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.broken
}
