// Package web is the page of relkey ui: its files, and the JSON routes that only
// that page calls.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/sql/frontend"
)

//go:embed static
var static embed.FS

// mediaTypes does not come from the system, whose table may call a script plain text.
var mediaTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

const largestRequest = 1 << 20

// Options say what the page may do.
type Options struct {
	// Token must come with every request for data. If it is empty, none is answered.
	Token string
	// Write lets the page change rows, tables and queues.
	Write bool
	// Command is how a command line starts that works on the same data. It holds no password.
	Command string
}

// limits bound the work whose cost grows with the data.
type limits struct {
	// brief is the time for a scan that nobody asked for by name, and long for any request.
	brief, long time.Duration
	// Without being asked, the page reads a table of so many rows whole, measures the
	// tables on a server of so many keys, and folds so many keys.
	rows, keys, folded int64
	// bytes is for the rows of one page, or of one run of the console.
	bytes int
}

// budget returns a context for a scan whose partial result is worth showing.
func (l limits) budget(ctx context.Context, thorough bool) (context.Context, context.CancelFunc) {
	if thorough {
		// The rest of the request needs time too.
		return context.WithTimeout(ctx, l.long-l.brief)
	}
	return context.WithTimeout(ctx, l.brief)
}

type server struct {
	Options
	db     *core.DB
	engine *frontend.Engine
	limits limits
	values *valueCache
	runs   runs
}

// Handler serves the page for db. It answers only requests that name a loopback host.
func Handler(db *core.DB, o Options) http.Handler {
	usual := limits{brief: 3 * time.Second, long: 2 * time.Minute, rows: 20_000, keys: 20_000, folded: 100_000, bytes: 32 << 20}
	return newServer(db, o, usual).handler()
}

func newServer(db *core.DB, o Options, l limits) *server {
	return &server{Options: o, db: db, engine: frontend.NewEngine(db), limits: l, values: newValueCache()}
}

func (s *server) routes() map[string]http.Handler {
	long := s.limits.long
	return map[string]http.Handler{
		"schema":      route(s, s.schema, long),
		"memory":      route(s, s.memory, long),
		"rows":        route(s, s.rows, long),
		"count":       route(s, s.count, long),
		"row":         route(s, s.row, long),
		"edit":        route(s, writing(s, s.edit), long),
		"value":       route(s, s.values.page, long),
		"sql":         route(s, s.sql, 0),
		"outcome":     route(s, s.runs.outcome, 0),
		"stop":        route(s, s.runs.stop, long),
		"complete":    route(s, s.complete, s.limits.brief),
		"download":    http.HandlerFunc(s.download),
		"locks":       route(s, s.locks, long),
		"leases":      route(s, s.leases, long),
		"changes":     route(s, s.changes, long),
		"keyspace":    route(s, s.keyspace, long),
		"key":         route(s, s.key, long),
		"patterns":    route(s, s.patterns, long),
		"jobs":        route(s, s.jobs, long),
		"job-action":  route(s, writing(s, s.jobAction), long),
		"leaderboard": route(s, s.leaderboard, long),
		"activity":    route(s, s.activity, long),
		"ids":         route(s, s.ids, long),
		"followers":   route(s, s.followers, long),
	}
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	for name, handler := range s.routes() {
		mux.Handle("POST /api/"+name, needToken(s.Token, handler))
	}
	files, _ := fs.Sub(static, "static") // The name is valid.
	fileServer := http.FileServerFS(files)
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if media, ok := mediaTypes[path.Ext(r.URL.Path)]; ok {
			w.Header().Set("Content-Type", media)
		}
		fileServer.ServeHTTP(w, r)
	})
	return guard(mux)
}

// answer is the body of every reply. A failure of the database is an answer like any
// other, with status 200; other statuses are for requests that the page does not make.
type answer[T any] struct {
	Data  *T     `json:"data,omitempty"`
	Error string `json:"error,omitempty"`
	// Write tells a tab that has outlived a restart what this server allows.
	Write bool `json:"write"`
}

// route serves a function as JSON. Its context ends when the browser hangs up, or
// after limit unless that is zero.
func route[In, Out any](s *server, fn func(context.Context, In) (Out, error), limit time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if !readRequest(w, r, &in) {
			return
		}
		var data Out
		err := within(r.Context(), limit, func(ctx context.Context) (err error) {
			data, err = fn(ctx, in)
			return err
		})
		reply(s, w, data, err)
	})
}

var errReadOnly = fault.New(fault.ErrInvalid, "this page is read-only; start relkey ui with --write to change data")

// writing refuses a route unless the server allows writes.
func writing[In, Out any](s *server, fn func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	if s.Write {
		return fn
	}
	return func(context.Context, In) (none Out, _ error) { return none, errReadOnly }
}

// readRequest decodes a body, or answers that it cannot and reports false.
func readRequest[In any](w http.ResponseWriter, r *http.Request, in *In) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest)).Decode(in)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		http.Error(w, "the request is larger than 1 MB; run long scripts with relkey sql -f", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the request is not valid: "+err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func reply[Out any](s *server, w http.ResponseWriter, data Out, err error) {
	out := answer[Out]{Data: &data, Write: s.Write}
	if err != nil {
		out.Data, out.Error = nil, s.explain(err).Error()
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out) // It fails only if the browser has gone.
}

// explain says of a failed connection which of the two programs is away.
func (s *server) explain(err error) error {
	_, network := errors.AsType[net.Error](err) // A deadline is one too.
	lost := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, rueidis.ErrNoSlot)
	if !network && !lost || errors.Is(err, fault.ErrOutcomeUnknown) {
		return err
	}
	return fmt.Errorf("the database at %s does not answer, though relkey ui is running; try again once it is back (%w)", s.db.Conn().Addr(), err)
}

// within calls fn with a time limit, unless that is zero, and words its running out.
func within(ctx context.Context, limit time.Duration, fn func(context.Context) error) error {
	if limit == 0 {
		return fn(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := fn(ctx)
	if outOfTime(ctx, err) && !errors.Is(err, fault.ErrOutcomeUnknown) {
		return fault.New(fault.ErrLimit, "stopped after %v, the page's limit; the relkey commands have none", limit)
	}
	return err
}

// outOfTime reports whether err came of ctx's deadline.
func outOfTime(ctx context.Context, err error) bool {
	deadline, set := ctx.Deadline()
	return err != nil && set && !time.Now().Before(deadline)
}
