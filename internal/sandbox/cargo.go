package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// cargoConfig is the part of the worker's Cargo settings that boxes get: where
// crates come from, and no token.
type cargoConfig struct {
	Source     map[string]*cargoSource `toml:"source,omitempty"`
	Registries map[string]*cargoSource `toml:"registries,omitempty"`
}

type cargoSource struct {
	ReplaceWith   string `toml:"replace-with,omitempty"`
	Registry      string `toml:"registry,omitempty"`
	Index         string `toml:"index,omitempty"`
	Directory     string `toml:"directory,omitempty"`
	LocalRegistry string `toml:"local-registry,omitempty"`
}

type cargoSettings struct {
	indexes         []string // the URLs of sparse indexes
	replacesDefault bool
}

var mayHoldCredential = regexp.MustCompile(`(?i)token|secret|passw|key|\benv\b|://[^/\s]*@`)

func (t *toolchains) readCargoConfig() error {
	path := filepath.Join(t.cargoHome, "config")
	content, err := os.ReadFile(path)
	if err != nil {
		path += ".toml"
		if content, err = os.ReadFile(path); err != nil {
			return nil // Cargo's defaults, or no Cargo
		}
	}
	if !mayHoldCredential.Match(content) {
		t.harmlessConfigs = append(t.harmlessConfigs, path)
	}
	var config cargoConfig
	if err := toml.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &config); err != nil {
		return fmt.Errorf("read Cargo's settings; mend %s: %w", path, err)
	}
	for _, sources := range []map[string]*cargoSource{config.Source, config.Registries} {
		for _, source := range sources {
			t.addCargoSource(source)
		}
	}
	if standard := config.Source["crates-io"]; standard != nil {
		t.cargo.replacesDefault = standard.ReplaceWith != ""
	}
	t.files[cargoDir+"/config.toml"], err = toml.Marshal(config)
	return err
}

func (t *toolchains) addCargoSource(source *cargoSource) {
	for _, location := range []*string{&source.Registry, &source.Index} {
		*location, _ = t.addSource(*location)
		if index, ok := strings.CutPrefix(*location, "sparse+"); ok {
			t.cargo.indexes = append(t.cargo.indexes, index)
		}
	}
	for _, dir := range []*string{&source.Directory, &source.LocalRegistry} {
		if *dir != "" && !filepath.IsAbs(*dir) {
			*dir = filepath.Join(t.cargoHome, "..", *dir)
		}
		t.paths = append(t.paths, *dir)
	}
}

// cargoSources finds the hosts that Cargo needs but no setting names: its default
// index, and where each index keeps its crates. That takes a process and the
// network, so it waits until Cargo first asks for an unknown host.
type cargoSources struct {
	settings cargoSettings
	client   *http.Client

	mu       sync.Mutex
	asked    bool     // for the default index
	unopened []string // indexes whose download host is still unknown
	found    []address
}

func (c *cargoSources) has(ctx context.Context, to address) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.asked {
		c.unopened = slices.Clone(c.settings.indexes)
		if !c.settings.replacesDefault {
			if index, ok := defaultCargoIndex(context.WithoutCancel(ctx)); ok {
				c.found, c.unopened = append(c.found, index), append(c.unopened, "https://"+index.String())
			}
		}
		c.asked = true
	}
	if !slices.Contains(c.found, to) {
		c.unopened = slices.DeleteFunc(c.unopened, func(index string) bool {
			downloads, ok := c.downloadHost(ctx, index)
			if ok {
				c.found = append(c.found, downloads)
			}
			return ok
		})
	}
	return slices.Contains(c.found, to)
}

func (c *cargoSources) downloadHost(ctx context.Context, index string) (address, bool) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(index, "/")+"/config.json", nil)
	if err != nil {
		return address{}, false
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return address{}, false
	}
	defer resp.Body.Close()
	var config struct{ DL string }
	if json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&config) != nil {
		return address{}, false
	}
	downloads, err := url.Parse(config.DL)
	if err != nil {
		return address{}, false
	}
	return addressOf(downloads)
}

// defaultCargoIndex learns Cargo's default index, which no stable command prints,
// by posing as its proxy and noting which host it asks for. Nothing leaves the machine.
func defaultCargoIndex(ctx context.Context) (address, bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return address{}, false
	}
	defer listener.Close()
	home, err := os.MkdirTemp("", "mm-cargo-")
	if err != nil {
		return address{}, false
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "cargo", "search", "mm")
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "CARGO_HOME="+home, "CARGO_HTTP_PROXY=http://"+listener.Addr().String(),
		"CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "RUSTUP_AUTO_INSTALL=0", "NO_PROXY=", "no_proxy=")
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		_ = cmd.Run() // it fails, having been told nothing
		listener.Close()
	})
	conn, err := listener.Accept()
	if err != nil {
		return address{}, false
	}
	defer conn.Close()
	req, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return address{}, false
	}
	return addressOf(req.URL)
}

func (w *warmer) warmCargo(ctx context.Context, workspaces []string) {
	for _, dir := range workspaces {
		// From inside the checkout, Cargo would obey a .cargo/config.toml that can name programs to run.
		const fetch = `manifest=$PWD/Cargo.toml && cd "$HOME" && exec cargo fetch --manifest-path "$manifest"`
		w.download(ctx, "cargo", Command{Dir: dir, Args: Shell(fetch)})
	}
}
