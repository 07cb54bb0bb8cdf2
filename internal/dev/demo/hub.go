package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/mm/internal/disk/whole"
)

// hubPatience is how long the hub may stay silent.
const hubPatience = 2 * time.Minute

var errSilent = errors.New("the hub stopped answering")

// hubURL heeds HF_ENDPOINT, as the hub's own clients do.
func hubURL(m openModel, file string) string {
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	return hub + "/" + m.repo + "/resolve/main/" + file
}

// request returns a response only if its status is 200.
func request(ctx context.Context, method, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
	}
	return resp, nil
}

// hubSize returns the bytes in the model's files, or an error if one cannot be had.
func hubSize(ctx context.Context, m openModel) (total int64, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, hubPatience, errSilent)
	defer cancel()
	for _, name := range m.files {
		resp, err := request(ctx, http.MethodHead, hubURL(m, name))
		if err != nil {
			return 0, err
		}
		resp.Body.Close()
		total += max(0, resp.ContentLength)
	}
	return total, nil
}

// download saves url at path, where a file only ever appears whole.
func (d *demo) download(ctx context.Context, url, path string) error {
	if exists(path) {
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(hubPatience, func() { cancel(errSilent) })
	defer silence.Stop()
	resp, err := request(ctx, http.MethodGet, url)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	meter := &meter{demo: d, name: filepath.Base(path), total: resp.ContentLength, silence: silence, shown: time.Now()}
	if err := whole.Write(path, io.TeeReader(resp.Body, meter), 0o644); err != nil {
		return fmt.Errorf("downloading %s: %w", meter.name, err)
	}
	return nil
}

// meter reports a download's progress now and then, and restarts its time-out.
type meter struct {
	*demo
	name        string
	done, total int64
	silence     *time.Timer
	shown       time.Time
}

func (m *meter) Write(p []byte) (int, error) {
	m.silence.Reset(hubPatience)
	m.done += int64(len(p))
	if time.Since(m.shown) > 10*time.Second {
		m.shown = time.Now()
		m.say("  %s: %d of %d MB", m.name, m.done/1e6, max(m.done, m.total)/1e6)
	}
	return len(p), nil
}
