package sandbox

import (
	"context"
	"os"

	"example.com/mm/internal/ecosystem"
	"example.com/mm/internal/ecosystem/known"
)

// plainSettings are variables that hold no credential and that toolchains read.
var plainSettings = []string{"LANG", "LC_ALL", "TZ", "DEVELOPER_DIR", "SDKROOT"}

// pathSettings are variables that name a file or folder, which must be visible too.
var pathSettings = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
	"NIX_SSL_CERT_FILE", "JAVA_HOME",
}

// toolchains are the worker's, one for each ecosystem.
type toolchains struct {
	*ecosystem.Machine
	all []ecosystem.Toolchain
}

func (h *Host) findToolchains(ctx context.Context) (toolchains, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		home = "/nonexistent"
	}
	t := toolchains{Machine: &ecosystem.Machine{
		Home: home, CacheDir: h.opts.CacheDir, StdDir: h.stdDir(), Self: h.self, Env: map[string]string{}, Files: map[string][]byte{},
	}}
	for _, name := range plainSettings {
		t.Carry(name, os.Getenv(name))
	}
	for _, name := range pathSettings {
		t.CarryPaths(name)
	}
	for _, e := range known.All {
		found, err := e.Find(ctx, t.Machine)
		if err != nil {
			return toolchains{}, err
		}
		t.all = append(t.all, found)
	}
	return t, nil
}
