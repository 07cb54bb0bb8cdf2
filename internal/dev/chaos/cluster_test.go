//go:build linux

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/mm/internal/testing/testkit"
)

// cluster is one nats-server process, or several that form a cluster.
type cluster struct {
	nodes []*node
	// mu is held from a node's death until it has caught up, so that a majority always survives.
	mu sync.Mutex
}

type node struct {
	*process
	client, route, monitor string
	log                    string
	command                []string
}

func startCluster(t *testing.T, size int, logs string) *cluster {
	c, dir := new(cluster), t.TempDir()
	var routes []string
	for range size {
		n := &node{client: freeAddress(), route: freeAddress(), monitor: freeAddress()}
		c.nodes, routes = append(c.nodes, n), append(routes, `"nats://`+n.route+`"`)
	}
	for i, n := range c.nodes {
		name := fmt.Sprint("nats-", i+1)
		config := fmt.Sprintf("server_name: %s\nlisten: %q\nhttp: %q\njetstream {store_dir: %q, sync_interval: always}\n",
			name, n.client, n.monitor, filepath.Join(dir, name))
		if size > 1 {
			config += fmt.Sprintf("cluster {name: chaos, listen: %q, routes: [%s]}\n", n.route, strings.Join(routes, ", "))
		}
		testkit.Write(t, dir, testkit.Files{name + ".conf": config})
		n.log, n.command = filepath.Join(logs, name+".log"), []string{program(t, "nats-server"), "--config", filepath.Join(dir, name+".conf")}
		testkit.Must(t, n.start())
		t.Cleanup(func() { n.kill() })
	}
	testkit.Must(t, c.awaitHealth())
	return c
}

var portsGiven sync.Map

// freeAddress stays below the ports that the kernel hands out by itself, one of
// which any connection could take while its node is down.
func freeAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 20000+rand.N(12000))
		if _, given := portsGiven.LoadOrStore(address, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
}

func (n *node) start() error {
	p, err := start(n.log, []string{}, n.command...)
	if err == nil {
		n.process = p
	}
	return err
}

// healthy reports whether the node has a leader, and has caught up on every stream.
func (n *node) healthy() bool {
	client := http.Client{Timeout: 10 * time.Second}
	reply, err := client.Get("http://" + n.monitor + "/healthz")
	if err != nil {
		return false
	}
	reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

func (c *cluster) awaitHealth() error {
	for _, n := range c.nodes {
		if !eventually(patience, func() bool { return n.hasEnded() || n.healthy() }) || n.hasEnded() {
			return fmt.Errorf("a NATS node is not healthy; see %s", n.log)
		}
	}
	return nil
}

func (c *cluster) url() string {
	var urls []string
	for _, n := range c.nodes {
		urls = append(urls, "nats://"+n.client)
	}
	return strings.Join(urls, ",")
}

// crash kills a node, and starts it again after a while. The caller holds mu.
func (c *cluster) crash(i int, down time.Duration) error {
	c.nodes[i].kill()
	time.Sleep(down)
	if err := c.nodes[i].start(); err != nil {
		return err
	}
	return c.awaitHealth()
}

// leftInQueue describes the work queue's messages and how far its consumers have come, or returns "" if it has no message.
func (c *cluster) leftInQueue(ctx context.Context) (string, error) {
	conn, err := nats.Connect(c.url())
	if err != nil {
		return "", err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return "", err
	}
	stream, err := js.Stream(ctx, "MM_QUEUE")
	if err != nil {
		return "", err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil || info.State.Msgs == 0 {
		return "", err
	}
	var left strings.Builder
	fmt.Fprintf(&left, "%d messages from number %d on: %v", info.State.Msgs, info.State.FirstSeq, info.State.Subjects)
	consumers := stream.ListConsumers(ctx)
	for of := range consumers.Info() {
		fmt.Fprintf(&left, "\n%s: delivered up to %d, acknowledged up to %d; %d await an ack, and %d their first delivery",
			of.Name, of.Delivered.Stream, of.AckFloor.Stream, of.NumAckPending, of.NumPending)
	}
	return left.String(), consumers.Err()
}
