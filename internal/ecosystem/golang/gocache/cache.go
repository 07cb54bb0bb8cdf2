// Package gocache is the build cache that the go command has in a sandbox. The
// go command starts this same binary for it, several times in each job. The
// package imports little, so that its init runs before nearly all others.
package gocache

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/mm/internal/disk/whole"
)

// Cache is Go's build cache as a stack of folders, of which only the top is
// written. The go command reaches it through GOCACHEPROG, so a box starts with
// everything warm at no cost, with no overlay file system. The folders have the
// layout of the go command's own cache, which lets the user's serve as a seed.
type Cache struct {
	Top   string
	Lower []string
	// Seed is read last, and what is found there is copied to Top.
	Seed string
}

// Program returns the value of GOCACHEPROG, given the path of this binary.
func (c Cache) Program(self string) string { return c.command(self, roleServe) }

// The first argument with which this binary runs itself.
const (
	roleServe = "--mm-sandbox-build-cache"
	roleKeep  = "--mm-sandbox-keep-test"
)

func (c Cache) command(self, role string) string {
	data, _ := json.Marshal(c) // strings always encode
	quote := "'"
	if strings.Contains(self, quote) {
		quote = `"`
	}
	return quote + self + quote + " " + role + " " + base64.RawURLEncoding.EncodeToString(data)
}

func init() {
	if len(os.Args) < 3 || os.Args[1] != roleServe && os.Args[1] != roleKeep {
		return
	}
	var c Cache
	err := json.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(os.Args[2]))).Decode(&c)
	if err == nil && os.Args[1] == roleServe {
		err = c.serve(bufio.NewReaderSize(os.Stdin, 64<<10), bufio.NewWriter(os.Stdout))
	} else if err == nil && len(os.Args) > 3 {
		err = c.keepTest(os.Args[3])
	}
	// Not os.Exit: in a binary built for tests, its hooks sleep or write coverage files.
	if err != nil {
		fmt.Fprintln(os.Stderr, "mm sandbox:", err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

type cacheRequest struct {
	ID                 int64
	Command            string
	ActionID, OutputID []byte
	BodySize           int64
}

type cacheResponse struct {
	ID            int64
	Err           string     `json:",omitempty"`
	KnownCommands []string   `json:",omitempty"`
	Miss          bool       `json:",omitempty"`
	OutputID      []byte     `json:",omitempty"`
	Size          int64      `json:",omitempty"`
	Time          *time.Time `json:",omitempty"`
	DiskPath      string     `json:",omitempty"`
}

func (c Cache) serve(in *bufio.Reader, out *bufio.Writer) error {
	response := cacheResponse{KnownCommands: []string{"get", "put"}}
	for {
		err := json.NewEncoder(out).Encode(response)
		// The go command asks from several threads, and requests that came together are answered together.
		if waiting, _ := in.Peek(in.Buffered()); err == nil && len(bytes.TrimSpace(waiting)) == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
		req, body, err := readCacheRequest(in)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if req.Command == "get" {
			response = c.get(req.ActionID)
		} else if response, err = c.put(req.ActionID, req.OutputID, body); err != nil {
			response.Err = err.Error()
		}
		response.ID = req.ID
	}
}

// readCacheRequest reads a line of JSON and, for a put, a line with the body in
// quoted base64, which is too large to be worth a JSON parser's time.
func readCacheRequest(in *bufio.Reader) (req cacheRequest, body []byte, err error) {
	line, err := nextLine(in)
	if err != nil {
		return req, nil, err
	}
	if err := json.Unmarshal(line, &req); err != nil {
		return req, nil, err
	}
	if len(req.ActionID) == 0 || req.Command != "get" && len(req.OutputID) == 0 {
		return req, nil, fmt.Errorf("the build cache's request %q lacks an id", req.Command)
	}
	if req.BodySize == 0 {
		return req, nil, nil
	}
	if line, err = nextLine(in); err != nil {
		return req, nil, err
	}
	body, err = base64.StdEncoding.AppendDecode(nil, bytes.Trim(line, `"`))
	return req, body, err
}

func nextLine(in *bufio.Reader) ([]byte, error) {
	for {
		line, err := in.ReadBytes('\n')
		if line = bytes.TrimSpace(line); err != nil || len(line) > 0 {
			return line, err
		}
	}
}

func cachePath(dir string, id []byte, suffix string) string {
	name := hex.EncodeToString(id)
	return filepath.Join(dir, name[:2], name+suffix)
}

func (c Cache) get(action []byte) cacheResponse {
	for _, dir := range append([]string{c.Top}, c.Lower...) {
		if found, ok := lookUp(dir, action); ok {
			return found
		}
	}
	if c.Seed == "" {
		return c.getTest(action)
	}
	if found, ok := lookUp(c.Seed, action); ok {
		if body, err := os.ReadFile(found.DiskPath); err == nil && bytes.Equal(sum(body), found.OutputID) {
			if copied, err := c.put(action, found.OutputID, body); err == nil {
				return copied
			}
		}
	}
	return cacheResponse{Miss: true}
}

func sum(data []byte) []byte {
	hash := sha256.Sum256(data)
	return hash[:]
}

// lookUp reads an entry of the form "v1 ACTION OUTPUT SIZE NANOSECONDS".
func lookUp(dir string, action []byte) (cacheResponse, bool) {
	fields := strings.Fields(readEntry(cachePath(dir, action, "-a")))
	if len(fields) != 5 || fields[0] != "v1" {
		return cacheResponse{}, false
	}
	output, err1 := hex.DecodeString(fields[2])
	size, err2 := strconv.ParseInt(fields[3], 10, 64)
	nanoseconds, err3 := strconv.ParseInt(fields[4], 10, 64)
	if errors.Join(err1, err2, err3) != nil {
		return cacheResponse{}, false
	}
	path := cachePath(dir, output, "-d")
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return cacheResponse{}, false
	}
	return cacheResponse{OutputID: output, Size: size, Time: new(time.Unix(0, nanoseconds)), DiskPath: path}, true
}

// readEntry returns "" for one that cannot be read. A go command asks for
// a thousand, and os.ReadFile makes three times the system calls.
func readEntry(path string) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var entry [256]byte
	n, _ := syscall.Read(fd, entry[:])
	return string(entry[:max(n, 0)])
}

func (c Cache) put(action, output, body []byte) (cacheResponse, error) {
	now := time.Now()
	stored := cacheResponse{OutputID: output, Size: int64(len(body)), Time: &now, DiskPath: cachePath(c.Top, output, "-d")}
	if err := whole.Write(stored.DiskPath, bytes.NewReader(body), 0o600); err != nil {
		return cacheResponse{}, err
	}
	entry := fmt.Sprintf("v1 %x %x %20d %20d\n", action, output, len(body), now.UnixNano())
	return stored, whole.Write(cachePath(c.Top, action, "-a"), strings.NewReader(entry), 0o600)
}

// Flatten spares the go command from making the 256 folders of a cache of its own,
// and a box from removing them. Each name becomes a hard link to one symbolic link
// to dir itself. If that fails, the go command makes what is missing.
func Flatten(dir string) {
	first := filepath.Join(dir, "00")
	if os.Mkdir(dir, 0o700) != nil || os.Symlink(".", first) != nil {
		return
	}
	for i := 1; i < 256; i++ {
		if os.Link(first, filepath.Join(dir, hex.EncodeToString([]byte{byte(i)}))) != nil {
			return
		}
	}
}
