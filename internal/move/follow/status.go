package follow

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// phase is what a follower is doing.
type phase int32

const (
	connecting phase = iota
	standby
	copying
	streaming
)

var (
	phaseNames = [...]string{"connecting", "standby", "snapshot", "streaming"}
	kindNames  = [...]string{"insert", "update", "delete", "truncate"}
)

// status is what a follower tells a monitor.
type status struct {
	phase                           atomic.Int32
	changes                         [len(kindNames)]atomic.Int64
	transactions, snapshots, errors atomic.Int64
	lag                             lagMeter
}

// enter reports whether the phase is a new one.
func (s *status) enter(p phase) bool { return phase(s.phase.Swap(int32(p))) != p }

func (s *status) applied(batch []piece) {
	var committed time.Time
	for i := range batch {
		p := &batch[i]
		for j := range p.changes {
			s.changes[p.changes[j].Kind].Add(1)
		}
		if len(p.changes) > 0 && !p.at.IsZero() {
			s.transactions.Add(1)
			committed = p.at
		}
	}
	if slices.ContainsFunc(batch, func(p piece) bool { return len(p.changes) > 0 }) {
		s.lag.applied(committed, time.Now())
	}
}

// Handler serves /metrics in Prometheus's text format, and /healthz, which answers
// 200 while the follower stands by, or streams and keeps up, and else 503.
func (f *Follower) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		_, _ = io.WriteString(w, f.status.metrics())
	})
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		now := phase(f.status.phase.Load())
		text := phaseNames[now] + "\n"
		lag, reason := f.status.lag.read(time.Now())
		behind := now == streaming && lag > healthyLag
		if behind {
			text += fmt.Sprintf("%v behind: %s\n", lag.Round(time.Second), reason)
		}
		if behind || now != streaming && now != standby {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, text)
	})
	return mux
}

func (s *status) metrics() string {
	var text []byte
	var name string
	family := func(suffix, kind, help string) {
		name = "relkey_follow_" + suffix
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	}
	sample := func(labels string, number any) { text = fmt.Appendf(text, "%s%s %v\n", name, labels, number) }

	family("state", "gauge", "1 for what the follower is doing.")
	now := int(s.phase.Load())
	for i, state := range phaseNames {
		sample(`{state="`+state+`"}`, map[bool]int{true: 1}[i == now])
	}
	family("lag_seconds", "gauge", "How far the copy is behind the source.")
	lag, _ := s.lag.read(time.Now())
	sample("", lag.Seconds())
	family("rows_total", "counter", "Changes applied from the stream.")
	for i, kind := range kindNames {
		sample(`{kind="`+kind+`"}`, s.changes[i].Load())
	}
	family("transactions_total", "counter", "Transactions applied from the stream.")
	sample("", s.transactions.Load())
	family("snapshots_total", "counter", "Snapshots completed.")
	sample("", s.snapshots.Load())
	family("errors_total", "counter", "Failures of the source or of Redis.")
	sample("", s.errors.Load())
	return string(text)
}
