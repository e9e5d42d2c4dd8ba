package worker

import (
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bayesq/bayesq/internal/cluster/queue"
)

// metrics are what a worker tells its operator.
type metrics struct {
	queue    atomic.Pointer[queue.Queue]
	draining atomic.Bool

	registry       *prometheus.Registry
	tasks, seconds *prometheus.CounterVec
}

func newMetrics(r *room) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("bayesq_worker_", m.registry))
	gauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"type", "end"})
	}
	gauge("ready", "Whether the worker reaches NATS and takes tasks.", func() float64 {
		if m.ready() {
			return 1
		}
		return 0
	})
	gauge("slots", "Tasks that the worker can run at once.", func() float64 { return float64(len(r.held)) })
	gauge("slots_busy", "Slots that tasks hold.", func() float64 { return float64(r.busy()) })
	gauge("memory_budget_bytes", "Memory that the slots share.", func() float64 { return float64(r.memory) })
	m.tasks = counter("tasks_total", "Attempts, by type of task and by how they ended.")
	m.seconds = counter("task_seconds_total", "Time in attempts that have ended.")
	return m
}

func (m *metrics) count(taskType, end string, took time.Duration) {
	m.tasks.WithLabelValues(taskType, end).Inc()
	m.seconds.WithLabelValues(taskType, end).Add(max(took.Seconds(), 0))
}

func (m *metrics) ready() bool {
	q := m.queue.Load()
	return q != nil && q.Healthy() && !m.draining.Load()
}

func (w *worker) serveMetrics() (stop func(), err error) {
	if w.Metrics == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", w.Metrics)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(w.metrics.registry, promhttp.HandlerOpts{}))
	// Liveness does not depend on NATS: restarting a worker would not bring NATS back, and would lose its tasks.
	mux.HandleFunc("GET /healthz", func(out http.ResponseWriter, _ *http.Request) { fmt.Fprintln(out, "ok") })
	mux.HandleFunc("GET /readyz", func(out http.ResponseWriter, _ *http.Request) {
		if !w.metrics.ready() {
			http.Error(out, "not taking tasks", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(out, "ok")
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends only when closed
	w.Log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return func() { _ = server.Close() }, nil
}
