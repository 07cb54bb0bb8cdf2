// Package metrics is what a worker tells Prometheus. docs/fleet.md lists the names.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/mm/queue"
)

// Set counts one worker's work. It is safe for concurrent use.
type Set struct {
	jobs, putOff, requests, tokens *prometheus.CounterVec
	stages                         *prometheus.HistogramVec
}

// New returns a Set that has counted nothing.
func New() *Set {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	s := &Set{
		jobs:     counter("mm_jobs_total", "Jobs that this worker ended, or left waiting for an answer.", "state", "reason"),
		putOff:   counter("mm_jobs_put_off_total", "Times that this worker deferred a job, by the reason that it would have failed with.", "reason"),
		requests: counter("mm_model_requests_total", "Replies that this worker got from a model.", "model"),
		tokens:   counter("mm_model_tokens_total", "Tokens that a model read and wrote for this worker.", "model", "direction"),
		stages: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "mm_stage_seconds", Help: "Time that a job spent in a stage, at one go.",
			Buckets: []float64{0.05, 0.25, 1, 5, 15, 60, 300, 900, 3600},
		}, []string{"stage"}),
	}
	// A rate needs a series to be there before its first event.
	s.jobs.WithLabelValues(string(queue.Succeeded), "")
	s.jobs.WithLabelValues(string(queue.NeedsReview), "")
	return s
}

// Finished counts a job that has ended or is waiting.
func (s *Set) Finished(job queue.Job) {
	s.jobs.WithLabelValues(string(job.State), string(job.Reason)).Inc()
}

// PutOff counts a job that went back to the queue to wait out an outage.
func (s *Set) PutOff(reason queue.Reason) { s.putOff.WithLabelValues(string(reason)).Inc() }

// Stage times one pass through a stage.
func (s *Set) Stage(name string, took time.Duration) {
	s.stages.WithLabelValues(name).Observe(took.Seconds())
}

// Used counts a model's work.
func (s *Set) Used(model string, usage queue.Usage) {
	s.requests.WithLabelValues(model).Add(float64(usage.Requests))
	s.tokens.WithLabelValues(model, "input").Add(float64(max(usage.InputTokens, 0)))
	s.tokens.WithLabelValues(model, "output").Add(float64(max(usage.OutputTokens, 0)))
}

// Handler serves the Set, with the worker's state and the queue's as they are at each request.
func (s *Set) Handler(q *queue.Queue, describe func() queue.Worker) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.jobs, s.putOff, s.requests, s.tokens, s.stages, now{q, describe},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

var (
	lane    = []string{"pool", "priority"}
	running = prometheus.NewDesc("mm_jobs_running", "Jobs that this worker is running.", nil, nil)
	slots   = prometheus.NewDesc("mm_job_slots", "Jobs that this worker can run at once.", nil, nil)
	ready   = prometheus.NewDesc("mm_ready", "1 while this worker is ready.", nil, nil)
	queueUp = prometheus.NewDesc("mm_queue_up", "1 if NATS answered for the mm_queue series.", nil, nil)
	depth   = prometheus.NewDesc("mm_queue_depth", "The fleet's jobs that no worker has taken yet.", lane, nil)
	taken   = prometheus.NewDesc("mm_queue_taken", "The fleet's jobs that are running, or were handed back, deferred or passed over.", lane, nil)
	oldest  = prometheus.NewDesc("mm_queue_oldest_seconds", "How long the first job that no worker has taken has waited.", lane, nil)
)

// now collects the gauges.
type now struct {
	queue    *queue.Queue
	describe func() queue.Worker
}

func (now) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{running, slots, ready, queueUp, depth, taken, oldest} {
		to <- desc
	}
}

func (n now) Collect(to chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	number := map[bool]float64{true: 1}
	w := n.describe()
	gauge(running, float64(len(w.Jobs)))
	gauge(slots, float64(w.Concurrency))
	gauge(ready, number[w.Ready])

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	backlogs, err := n.queue.Backlogs(ctx)
	gauge(queueUp, number[err == nil])
	for _, b := range backlogs {
		age := 0.0
		if !b.Oldest.IsZero() {
			age = max(time.Since(b.Oldest).Seconds(), 0)
		}
		gauge(depth, float64(b.Depth), b.Pool, string(b.Priority))
		gauge(taken, float64(b.Taken), b.Pool, string(b.Priority))
		gauge(oldest, age, b.Pool, string(b.Priority))
	}
}
