package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mm/internal/cli/eval"
)

// reading is llama-server's count of one request's prompt tokens.
type reading struct {
	Cached int `json:"cache_n"`
	Read   int `json:"prompt_n"`
}

// meter passes requests on to llama-server, and keeps its readings.
type meter struct {
	mu       sync.Mutex
	readings []reading
	// waited is the time that requests have taken, in nanoseconds.
	waited atomic.Int64
}

// newMeteredSite has the real model, behind a meter.
func (r *rig) newMeteredSite() (*site, *meter, error) {
	server, err := url.Parse(r.llama)
	if err != nil || server.Host == "" {
		return nil, nil, errors.New("-llama takes a URL such as http://127.0.0.1:8080")
	}
	t := &meter{}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: server.Scheme, Host: server.Host})
	proxy.ModifyResponse, proxy.FlushInterval = t.note, -1
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		defer func(began time.Time) { t.waited.Add(int64(time.Since(began))) }(time.Now())
		proxy.ServeHTTP(w, req)
	}))
	r.atEnd(front.Close)
	s, err := r.newSite(front.URL + "/v1")
	return s, t, err
}

// note lets the reply stream on, since mm may cut it short, and reads it when it is closed.
func (t *meter) note(response *http.Response) error {
	response.Body = &tapped{ReadCloser: response.Body, done: t.read}
	return nil
}

type tapped struct {
	io.ReadCloser
	seen []byte
	done func(body []byte)
}

func (t *tapped) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.seen = append(t.seen, p[:n]...)
	return n, err
}

func (t *tapped) Close() error {
	t.done(t.seen)
	return t.ReadCloser.Close()
}

func (t *meter) read(body []byte) {
	var chunk struct{ Timings *reading }
	for lines := bufio.NewScanner(bytes.NewReader(body)); lines.Scan(); {
		_ = json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("data: ")), &chunk) // some lines are no chunks
	}
	if chunk.Timings != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.readings = append(t.readings, *chunk.Timings)
	}
}

func (t *meter) take() (readings []reading) {
	t.mu.Lock()
	defer t.mu.Unlock()
	readings, t.readings = t.readings, nil
	return readings
}

// promptConfig keeps a small model on a processor brief. How its jobs end does not matter.
const promptConfig = "maxTurns: 4\nsampling: {temperature: 0.6, max_tokens: 256, enable_thinking: false}\n"

// promptCache gives a real model two jobs, each on a repository of its own.
func promptCache(ctx context.Context, r *rig) ([]figure, error) {
	if r.llama == "" {
		return []figure{{work: "prompt tokens from llama-server's cache", measured: "not measured without -llama"}}, nil
	}
	s, t, err := r.newMeteredSite()
	if err != nil {
		return nil, err
	}
	config := filepath.Join(s.home, "job.yaml")
	if err := os.WriteFile(config, []byte(promptConfig), 0o644); err != nil {
		return nil, err
	}
	var first, later []reading
	for _, request := range []string{"Run the tests, then add a function Product to sum.go.", "Run go vet, then give Sum a doc comment."} {
		in, err := r.newRepo(ctx, tinyModule())
		if err != nil {
			return nil, err
		}
		_, _, err = s.submit(ctx, "--repo", in.url, "--config", config, request)
		readings := t.take()
		if len(readings) == 0 {
			return nil, errors.Join(errors.New("the server reported no timings"), err)
		}
		first, later = readings[:1], append(later, readings[1:]...)
	}
	return []figure{
		share(fmt.Sprintf("prompt tokens from llama-server's cache: %d requests within jobs", len(later)), later),
		share("the same: the next job's first request", first),
	}, nil
}

func share(work string, readings []reading) figure {
	var cached, all int
	for _, r := range readings {
		cached, all = cached+r.Cached, all+r.Cached+r.Read
	}
	return figure{work: work, measured: fmt.Sprintf("%d of %d", cached, all), ratio: fmt.Sprintf("%.2f", float64(cached)/float64(max(all, 1)))}
}

// guidedShare has the real model fix the demo's sample, and gives the part of the job that is no wait for the model.
func guidedShare(ctx context.Context, r *rig) ([]figure, error) {
	const work = "mm's own time in a guided repair, beside the whole job's"
	if r.llama == "" {
		return []figure{{work: work, measured: "not measured without -llama"}}, nil
	}
	s, t, err := r.newMeteredSite()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(filepath.Dir(s.home), "sample")
	request, err := eval.CreateSample(ctx, dir)
	if err != nil {
		return nil, err
	}
	_, took, err := s.submit(ctx, "--repo", dir, request)
	if err != nil {
		return nil, err
	}
	return []figure{compared(work, times{took - time.Duration(t.waited.Load())}, times{took}, 0.15)}, nil
}
