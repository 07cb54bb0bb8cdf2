// Package host is what all the jobs of one worker share: its settings, mirrors,
// sandbox and forges, and what it knows of their health.
package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"example.com/mm/gitops"
	"example.com/mm/internal/config"
	"example.com/mm/internal/forge"
	"example.com/mm/internal/forge/forges"
	"example.com/mm/internal/sandbox"
	"example.com/mm/internal/sandbox/egress"
	"example.com/mm/worker/internal/metrics"
)

// Host is safe for concurrent use.
type Host struct {
	Settings config.Worker
	// Local is set when the submitter works its own job, and a person is waiting.
	Local   bool
	Log     zerolog.Logger
	Allow   AllowList
	Forges  forge.Config
	Mirrors *gitops.Cache
	Sandbox *sandbox.Host
	Status  *Status
	Metrics *metrics.Set
	// Busy counts the jobs that are under way.
	Busy atomic.Int32

	trimmed atomic.Int64 // when the cache was last trimmed, in seconds since 1970

	mu         sync.Mutex
	downModels map[string]modelOutage // by the model's name
}

// Open checks the settings and opens the sandbox.
func Open(ctx context.Context, settings config.Worker, local bool, log zerolog.Logger) (_ *Host, err error) {
	h := &Host{
		Settings: settings, Local: local, Log: log, Allow: AllowList{everything}, Status: newStatus(log), Metrics: metrics.New(),
		downModels: map[string]modelOutage{},
	}
	if !local {
		if h.Allow, err = parseAllowList(settings.AllowRepos); err != nil {
			return nil, err
		}
	}
	if err := egress.Check(settings.FetchHosts); err != nil {
		return nil, fmt.Errorf("fetchHosts: %w", err)
	}
	h.Forges = forges.New(settings.Env, local)
	if h.Sandbox, err = h.openSandbox(ctx); err != nil {
		return nil, err
	}
	h.Mirrors = gitops.NewCache(gitops.Options{
		Dir: h.CacheDir("git"), Allow: h.Allow.Check, KeepCheckouts: h.Sandbox.Mode() == sandbox.ModeBubblewrap,
		// A workspace may hold build products that are no part of the change.
		MaxBytes: 4 * h.ChangeLimit(),
		Signing:  gitops.Signing{Key: settings.Git.SigningKey, GPG: settings.Git.SigningFormat == "gpg"},
		Credential: func(ctx context.Context, remote gitops.Remote) (string, string, error) {
			return h.Forges.Credential(ctx, remote.URL)
		},
	})
	h.sweep()
	return h, nil
}

func (h *Host) openSandbox(ctx context.Context) (*sandbox.Host, error) {
	opts := h.Settings.Sandbox
	opts.CacheDir, opts.Hide, opts.PrivateModule = h.CacheDir("sandbox"), h.Settings.Private, h.privateModule
	opened, err := sandbox.Open(ctx, opts)
	if errors.Is(err, sandbox.ErrUnavailable) {
		return nil, fmt.Errorf("%w; or pass --sandbox none, which lets jobs reach all that this user can", err)
	}
	return opened, err
}

// CacheDir returns a folder of the worker's cache.
func (h *Host) CacheDir(name string) string { return filepath.Join(h.Settings.Env.Cache, name) }

// ChangeLimit is how many bytes one job may add.
func (h *Host) ChangeLimit() int64 { return int64(h.Settings.Limits.ChangeMB) << 20 }
