//go:build linux

package chaos

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"

	"example.com/mm/internal/testkit"
)

// tapAck returns the URL of a proxy before a NATS server. When a client
// acknowledges a message, the proxy calls seen, and passes on nothing more from it.
func tapAck(t *testing.T, server string, seen func()) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				upstream, err := net.Dial("tcp", server)
				if err != nil {
					return
				}
				defer upstream.Close()
				go func() { _, _ = io.Copy(client, upstream) }() // ends with either connection
				if copyUntilAck(upstream, bufio.NewReader(client)) {
					seen()
				}
			}()
		}
	}()
	return "nats://" + listener.Addr().String()
}

// copyUntilAck follows the client's side of the protocol, in which a line that
// publishes ends with the size of the payload after it.
func copyUntilAck(to io.Writer, from *bufio.Reader) (found bool) {
	for {
		line, err := from.ReadString('\n')
		if err != nil {
			return false
		}
		var payload []byte
		if words := strings.Fields(line); len(words) > 2 && (words[0] == "PUB" || words[0] == "HPUB") {
			size, err := strconv.Atoi(words[len(words)-1])
			if err != nil {
				return false
			}
			payload = make([]byte, size+len("\r\n"))
			if _, err := io.ReadFull(from, payload); err != nil {
				return false
			}
			if strings.HasPrefix(words[1], "$JS.ACK.") && bytes.HasPrefix(payload, []byte("+ACK")) {
				return true
			}
		}
		if _, err := to.Write(append([]byte(line), payload...)); err != nil {
			return false
		}
	}
}
