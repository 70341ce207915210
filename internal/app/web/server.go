// Package web is the page of relkey ui: its files, and the JSON routes that only
// that page calls.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"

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
	// Write lets the console change rows and tables.
	Write bool
}

// limits bound the work whose cost grows with the data.
type limits struct {
	// brief is the time for a scan that nobody asked for by name, and long for any request.
	brief, long time.Duration
	// Without being asked, the page reads a table of so many rows whole, measures the
	// tables on a server of so many keys, and folds so many keys.
	rows, keys, folded int64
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
}

// Handler serves the page for db. It answers only requests that name a loopback host.
func Handler(db *core.DB, o Options) http.Handler {
	return newHandler(db, o, limits{brief: 3 * time.Second, long: 2 * time.Minute, rows: 20_000, keys: 20_000, folded: 100_000})
}

func newHandler(db *core.DB, o Options, l limits) http.Handler {
	s := &server{Options: o, db: db, engine: frontend.NewEngine(db), limits: l}
	mux := http.NewServeMux()
	for name, handler := range map[string]http.Handler{
		"schema":      route(s.schema, l.long),
		"memory":      route(s.memory, l.long),
		"rows":        route(s.rows, l.long),
		"count":       route(s.count, l.long),
		"row":         route(s.row, l.long),
		"sql":         route(s.sql, 0),
		"keyspace":    route(s.keyspace, l.long),
		"key":         route(s.key, l.long),
		"patterns":    route(s.patterns, l.long),
		"jobs":        route(s.jobs, l.long),
		"leaderboard": route(s.leaderboard, l.long),
		"activity":    route(s.activity, l.long),
		"followers":   route(s.followers, l.long),
	} {
		mux.Handle("POST /api/"+name, needToken(o.Token, handler))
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
}

// route serves a function as JSON. Its context ends when the browser hangs up, or
// after limit unless that is zero.
func route[In, Out any](fn func(context.Context, In) (Out, error), limit time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest)).Decode(&in); err != nil {
			if _, large := errors.AsType[*http.MaxBytesError](err); large {
				http.Error(w, "the request is larger than 1 MB; run long scripts with relkey sql -f", http.StatusRequestEntityTooLarge)
			} else {
				http.Error(w, "the request is not valid: "+err.Error(), http.StatusBadRequest)
			}
			return
		}
		var out answer[Out]
		if err := within(r.Context(), limit, func(ctx context.Context) error {
			data, err := fn(ctx, in)
			out.Data = &data
			return err
		}); err != nil {
			out = answer[Out]{Error: err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out) // It fails only if the browser has gone.
	})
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
	} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fmt.Errorf("the database does not answer: %w", err)
	}
	return err
}

// outOfTime reports whether err came of ctx's deadline.
func outOfTime(ctx context.Context, err error) bool {
	deadline, set := ctx.Deadline()
	return err != nil && set && !time.Now().Before(deadline)
}
