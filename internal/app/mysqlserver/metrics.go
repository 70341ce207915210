package mysqlserver

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// healthTimeout is how long /healthz waits for Redis.
const healthTimeout = 2 * time.Second

// counters only rise while the server runs.
type counters struct {
	connections, refused     atomic.Int64
	statements, errors, slow atomic.Int64
	// busy is the time spent in statements, in nanoseconds.
	busy atomic.Int64
}

// Handler serves /metrics, in Prometheus's text format, and /healthz.
func (s *Server) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", s.serveMetrics)
	mux.HandleFunc("GET /healthz", s.serveHealth)
	return mux
}

func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	n := &s.counters
	metrics := []struct {
		name, kind, help string
		number           any
	}{
		{"connections", "gauge", "Open connections.", len(s.connections())},
		{"connections_total", "counter", "Connections that clients have made.", n.connections.Load()},
		{"refused_total", "counter", "Connections that did not get to log in.", n.refused.Load()},
		{"statements_total", "counter", "Statements run.", n.statements.Load()},
		{"statement_seconds_total", "counter", "Time spent in statements.", time.Duration(n.busy.Load()).Seconds()},
		{"slow_statements_total", "counter", "Statements in the slow-query log.", n.slow.Load()},
		{"errors_total", "counter", "Commands answered with an error.", n.errors.Load()},
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	for _, m := range metrics {
		fmt.Fprintf(w, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[1]s %[4]v\n", "relkey_serve_"+m.name, m.help, m.kind, m.number)
	}
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if _, err := s.databases.root.Catalog().Refresh(ctx); err != nil {
		s.options.Log.Warn("unhealthy", "error", err)
		http.Error(w, "Redis does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "serving")
}

// statistics is the line that mysqladmin status prints.
func (s *Server) statistics() string {
	uptime, statements := time.Since(s.started).Seconds(), s.counters.statements.Load()
	return fmt.Sprintf("Uptime: %d  Threads: %d  Questions: %d  Slow queries: %d  Queries per second avg: %.3f",
		int(uptime), len(s.connections()), statements, s.counters.slow.Load(), float64(statements)/uptime)
}
