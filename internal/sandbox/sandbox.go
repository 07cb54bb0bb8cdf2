// Package sandbox runs the commands that a repository or a model wrote, apart
// from the worker's files, environment, network and other jobs.
//
// A Host holds what the worker's jobs share: the mode, the toolchains and the
// caches. A Box is one long-lived sandbox around one checkout. Its first process
// is this same binary, run again as a supervisor that takes commands over a
// socket pair, so a server that one command starts is there for the next.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/mm/internal/disk/space"
	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/sandbox/supervisor"
	"example.com/mm/internal/text/lazy"
	"example.com/mm/internal/text/phrase"
)

// The values of Options.Mode.
const (
	ModeAuto       = "auto"
	ModeBubblewrap = "bubblewrap"
	ModeLandlock   = "landlock"
	ModeNone       = "none"
)

// Modes lists them.
var Modes = []string{ModeAuto, ModeBubblewrap, ModeLandlock, ModeNone}

// The values of Options.Network.
const (
	NetworkOff  = "off"
	NetworkDeps = "deps"
	NetworkOn   = "on"
)

const defaultProcesses = 1024

// ErrUnavailable means that this system cannot confine commands in the mode asked for.
var ErrUnavailable = errors.New("no sandbox is available")

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

var errClosed = errors.New("the sandbox is closed")

// Options are the worker's settings, as its file has them under `sandbox`. No job or repository may choose them.
type Options struct {
	// Mode is "auto" (the default: bubblewrap, else landlock, else
	// ErrUnavailable), "bubblewrap", "landlock" or "none".
	Mode string `yaml:"mode"`
	// Network is "off", "deps" (the default) or "on".
	Network string `yaml:"network"`
	// Hosts may be reached besides the package sources: "example.com" (ports 80
	// and 443), "*.example.com" or "example.com:8443".
	Hosts []string `yaml:"hosts"`
	// PassEnv names variables of the worker that commands get.
	PassEnv []string `yaml:"passEnv"`
	// ReadOnly lists more files and folders that commands may read.
	ReadOnly []string `yaml:"readOnly"`
	// Ports are TCP ports passed in: "5432" (the host's loopback) or "5432=db.internal:5432".
	Ports []string `yaml:"ports"`
	// MemoryMB bounds a box's memory; 0 means half of the machine's.
	MemoryMB int `yaml:"memoryMB"`
	// Processes bounds the number of a box's processes; 0 means 1024.
	Processes int `yaml:"processes"`
	// CacheDir is the sandbox's own folder. Several processes may share it.
	CacheDir string `yaml:"-"`
	// Hide lists files and folders that are never visible, even under a mounted folder.
	Hide []string `yaml:"-"`
	// PrivateModule says whether a Go module that matches the worker's GOPRIVATE
	// may be fetched, and with which extra environment for git. The fetch runs
	// outside the sandbox. Nil refuses them all.
	PrivateModule func(ctx context.Context, modulePath string) (gitEnv []string, err error) `yaml:"-"`
}

// Validate names the first setting that is wrong. It does not look at CacheDir.
func (o Options) Validate() error {
	if !slices.Contains(Modes, cmp.Or(o.Mode, ModeAuto)) {
		return fmt.Errorf("sandbox.mode is %q: use auto, bubblewrap, landlock or none", o.Mode)
	}
	if !slices.Contains([]string{"", NetworkOff, NetworkDeps, NetworkOn}, o.Network) {
		return fmt.Errorf("sandbox.network is %q: use off, deps or on", o.Network)
	}
	if o.MemoryMB < 0 || o.Processes < 0 {
		return errors.New("sandbox.memoryMB and sandbox.processes cannot be negative: use 0 for the default")
	}
	for _, name := range o.PassEnv {
		if !variableName().MatchString(name) {
			return fmt.Errorf("sandbox.passEnv has %q: list only the names of the worker's variables", strings.SplitAfter(name, "=")[0])
		}
	}
	if _, err := parseHosts(o.Hosts); err != nil {
		return err
	}
	_, err := parsePorts(o.Ports)
	return err
}

// Host starts boxes. It is safe for concurrent use.
type Host struct {
	opts    Options
	mode    string
	warning string
	self    string // this binary
	tools   toolchains
	view    view
	network *network

	// awaited has, by checkout, the function that ends the hold that Warm took for its box.
	awaited sync.Map

	manifestsMu sync.Mutex
	manifests   map[string]manifests // by repository

	mu    sync.Mutex
	boxes map[*Box]struct{} // nil once closed
}

// Open finds the toolchains and a mode that works.
func Open(ctx context.Context, opts Options) (*Host, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	opts.Network = cmp.Or(opts.Network, NetworkDeps)
	opts.Processes = cmp.Or(opts.Processes, defaultProcesses)
	opts.MemoryMB = cmp.Or(opts.MemoryMB, supervisor.MachineMemoryMB()/2)
	var err error
	if opts.CacheDir, err = makeCacheDir(opts.CacheDir); err != nil {
		return nil, fmt.Errorf("create the sandbox's cache: %w", err)
	}
	h := &Host{opts: opts, boxes: map[*Box]struct{}{}, manifests: map[string]manifests{}}
	if h.self, err = os.Executable(); err != nil {
		return nil, fmt.Errorf("find this program: %w", err)
	}
	if h.tools, err = h.findToolchains(ctx); err != nil {
		return nil, err
	}
	if h.view, err = newView(opts, h.tools); err != nil {
		return nil, err
	}
	if h.network, err = newNetwork(opts, h.tools); err != nil {
		return nil, err
	}
	if err := h.chooseMode(ctx); err != nil {
		return nil, err
	}
	if h.mode != ModeBubblewrap {
		if err := h.network.forwardOnHost(); err != nil {
			return nil, err
		}
	}
	h.sweep()
	return h, nil
}

func makeCacheDir(dir string) (string, error) {
	if dir == "" {
		return "", errors.New("no folder was named")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (h *Host) chooseMode(ctx context.Context) error {
	h.mode = cmp.Or(h.opts.Mode, ModeAuto)
	if h.mode == ModeNone {
		h.warning = "There is no sandbox: commands can read and change all that this user can, and reach any host. " +
			"Run the worker on Linux with bubblewrap, or in a machine that holds nothing else."
		return nil
	}
	advice := "Set sandbox.mode to bubblewrap for the full sandbox."
	var blocked error
	if h.mode != ModeLandlock {
		blocked = h.probeBubblewrap(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case blocked == nil:
			h.mode = ModeBubblewrap
			return nil
		case h.mode == ModeBubblewrap:
			return fmt.Errorf("%w: %w", ErrUnavailable, blocked)
		}
		advice = "For the full sandbox: " + blocked.Error() + "."
	}
	abi := landlockABI()
	if abi < minLandlockABI {
		return fmt.Errorf("%w: this system lacks Landlock (Linux 6.2 or later), and %w", ErrUnavailable,
			cmp.Or(blocked, errors.New("bubblewrap was not asked for")))
	}
	h.mode, h.warning = ModeLandlock, landlockWarning(abi)+" "+advice
	return nil
}

// Mode returns the mode in use: "bubblewrap", "landlock" or "none".
func (h *Host) Mode() string { return h.mode }

// Warning says what is weaker than under bubblewrap and how to fix it; "" under bubblewrap.
func (h *Host) Warning() string { return h.warning }

// Fingerprint changes with the settings that can change how a command ends.
func (h *Host) Fingerprint() string {
	o := h.opts
	passed := phrase.Each(o.PassEnv, func(name string) string { return name + "=" + os.Getenv(name) })
	return space.Key(fmt.Sprintf("%s %s %d %d %q", h.mode, o.Network, o.MemoryMB, o.Processes,
		[][]string{o.Hosts, o.Ports, o.ReadOnly, passed, ecosystem.Environ(h.tools.Env)}))
}

// Close closes every box that is still open.
func (h *Host) Close() error {
	h.mu.Lock()
	boxes := h.boxes
	h.boxes = nil
	h.mu.Unlock()
	var errs []error
	for b := range boxes {
		errs = append(errs, b.Close())
	}
	for checkout := range h.awaited.Range {
		h.stopAwaiting(checkout)
	}
	h.network.close()
	return errors.Join(errs...)
}

func (h *Host) track(b *Box) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.boxes == nil {
		return errClosed
	}
	h.boxes[b] = struct{}{}
	return nil
}

func (h *Host) forget(b *Box) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.boxes, b)
}

// Isolated reports whether the commands of two boxes share nothing but the
// package sources: no port, no database and no other host.
func (h *Host) Isolated() bool {
	return h.mode == ModeBubblewrap && h.opts.Network != NetworkOn && len(h.opts.Ports)+len(h.opts.Hosts) == 0
}
