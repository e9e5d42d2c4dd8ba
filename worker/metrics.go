package worker

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bayesq/bayesq/internal/cluster/queue"
)

// metrics are written in Prometheus's text format. Its client library would add
// the start-up of protobuf to every run of bayesq, for the sake of a few numbers.
type metrics struct {
	queue    atomic.Pointer[queue.Queue]
	draining atomic.Bool
	busy     atomic.Int64

	mu sync.Mutex
	// tasks and seconds are keyed by their labels.
	tasks, seconds map[string]float64
}

func (m *metrics) count(taskType, end string, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks == nil {
		m.tasks, m.seconds = map[string]float64{}, map[string]float64{}
	}
	labels := fmt.Sprintf("{type=%q,end=%q}", taskType, end)
	m.tasks[labels]++
	m.seconds[labels] += took.Seconds()
}

func (m *metrics) ready() bool {
	q := m.queue.Load()
	return q != nil && q.Healthy() && !m.draining.Load()
}

func (w *worker) writeMetrics(out io.Writer) {
	write := func(name, kind, help string, samples map[string]float64) {
		fmt.Fprintf(out, "# HELP bayesq_worker_%s %s\n# TYPE bayesq_worker_%[1]s %[3]s\n", name, help, kind)
		for _, labels := range slices.Sorted(maps.Keys(samples)) {
			fmt.Fprintf(out, "bayesq_worker_%s%s %g\n", name, labels, samples[labels])
		}
	}
	gauge := func(name, help string, value int64) {
		write(name, "gauge", help, map[string]float64{"": float64(value)})
	}
	m := &w.metrics
	var ready int64
	if m.ready() {
		ready = 1
	}
	gauge("ready", "Whether the worker reaches NATS and takes tasks.", ready)
	gauge("slots", "Tasks that the worker can run at once.", int64(w.Slots))
	gauge("slots_busy", "Tasks that the worker is running.", m.busy.Load())
	gauge("memory_budget_bytes", "Memory that the slots share.", w.Memory)
	m.mu.Lock()
	tasks, seconds := maps.Clone(m.tasks), maps.Clone(m.seconds)
	m.mu.Unlock()
	write("tasks_total", "counter", "Attempts, by type of task and by how they ended.", tasks)
	write("task_seconds_total", "counter", "Time in attempts that have ended.", seconds)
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
	mux.HandleFunc("GET /metrics", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		w.writeMetrics(out)
	})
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
