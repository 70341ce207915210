package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

const (
	// workers are enough for their writes to share calls.
	workers = 6
	// patience is generous, since test machines can be very busy.
	patience = 2 * time.Minute
)

var long = servertest.Long()

// repeats is how often a test brings its fault about, and stride how many clean
// rounds each worker must then do.
var repeats, stride = func() (int, int64) {
	if long {
		return 6, 10
	}
	return 1, 2
}()

func TestMain(m *testing.M) {
	if url := os.Getenv(victimVariable); url != "" {
		beVictim(url, os.Args[1], os.Args[2])
	}
	servertest.Main(m)
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// run is the workload on one client, which stays open through the fault.
type run struct {
	*client
	t         *testing.T
	namespace string
	ledger    ledger
	// auditor may read every key.
	auditor *relkey.DB
	// clean counts each worker's rounds without an error.
	clean [workers]atomic.Int64
	stop  func()

	mu       sync.Mutex
	failures []error
}

// prepare makes the tables.
func prepare(t *testing.T, url, namespace string, options ...relkey.Option) *run {
	t.Helper()
	r := &run{t: t, namespace: namespace}
	r.client = open(t, url, namespace, options...)
	r.auditor = r.db
	for _, f := range families {
		for _, statement := range f.definition() {
			must(r.sql.ExecContext(t.Context(), f.spell(statement)))(t)
		}
		for id := range accounts {
			must(r.sql.ExecContext(t.Context(), f.spell("INSERT INTO @account (id) VALUES (?)"), id+1))(t)
		}
	}
	return r
}

func open(t *testing.T, url, namespace string, options ...relkey.Option) *client {
	t.Helper()
	// A busy machine must not look like a fault.
	options = append(options, relkey.WithIOTimeout(patience), relkey.WithDialTimeout(patience))
	c := must(connect(t.Context(), url, namespace, options...))(t)
	t.Cleanup(c.close)
	return c
}

// start returns once the workload runs in a new namespace.
func start(t *testing.T, url string, options ...relkey.Option) *run {
	t.Helper()
	r := prepare(t, url, servertest.Namespace(t), options...)
	r.start()
	return r
}

func (r *run) start() {
	t := r.t
	t.Helper()
	var stopping atomic.Bool
	var running sync.WaitGroup
	r.stop = func() {
		stopping.Store(true)
		running.Wait()
	}
	t.Cleanup(r.stop)
	for i := range workers {
		w := &worker{client: r.client, record: r.ledger.record, number: int64(i), counted: map[string]int64{}}
		running.Go(func() {
			for !stopping.Load() {
				if failures := w.round(t.Context()); failures == nil {
					r.clean[i].Add(1)
				} else if t.Context().Err() == nil {
					r.note(failures)
				}
				// The servers need the processor too.
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	r.await(stride - 1)
}

// inexcusable errors blame the data or the caller, where a fault is to blame.
var inexcusable = []error{
	errWrong, relkey.ErrDamaged, relkey.ErrSchema, relkey.ErrInvalid, relkey.ErrUnsupported, relkey.ErrConstraint, relkey.ErrDuplicate,
}

func (r *run) note(failures []error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, failures...)
	for _, err := range failures {
		if slices.ContainsFunc(inexcusable, func(kind error) bool { return errors.Is(err, kind) }) && !r.t.Failed() {
			r.t.Error(err)
		}
	}
}

// failed returns the errors so far whose text holds part.
func (r *run) failed(part string) []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.failures), func(err error) bool { return !strings.Contains(err.Error(), part) })
}

// only fails the test for an error that holds none of the texts.
func (r *run) only(parts ...string) {
	r.t.Helper()
	for _, err := range r.failed("") {
		if !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(err.Error(), part) }) {
			r.t.Fatalf("a call failed: %v", err)
		}
	}
}

// recovers waits until every worker has done whole rounds without an error.
func (r *run) recovers() {
	r.t.Helper()
	r.await(stride)
}

// await waits until every worker has ended so many more rounds without an error.
func (r *run) await(rounds int64) {
	r.t.Helper()
	var goal [workers]int64
	for i := range goal {
		goal[i] = r.clean[i].Load() + rounds
	}
	defer func() {
		if all := r.failed(""); r.t.Failed() && len(all) > 0 {
			r.t.Logf("the last error: %v", all[len(all)-1])
		}
	}()
	for i := range goal {
		servertest.Eventually(r.t, "the workers to get on", func() bool { return r.clean[i].Load() >= goal[i] })
	}
}

// finish stops the workload, and holds the database to the ledger.
func (r *run) finish() {
	r.t.Helper()
	r.stop()
	ctx, found := relkey.FromPrimary(r.t.Context()), map[string]int{}
	for _, f := range families {
		r.survey(ctx, f, found)
	}
	for id := 1; id <= accounts; id++ {
		found[fmt.Sprint("views ", id)] = int(must(r.views.Get(ctx, strconv.Itoa(id)))(r.t))
	}
	for _, wrong := range r.ledger.judge(found) {
		r.t.Error(wrong)
	}
	for _, problem := range must(r.db.Verify(r.t.Context()))(r.t) {
		r.t.Error(problem)
	}
	tabletest.OutwaitLocks(r.t, (*core.DB)(r.auditor))
	tabletest.Audit(r.t, (*core.DB)(r.auditor))
	r.t.Logf("%d facts; %d errors, %d of them unknown outcomes", len(r.ledger.facts), len(r.failed("")), len(r.failed("outcome unknown")))
}

// survey adds a family's facts to found, and checks what must hold whatever the ledger says.
func (r *run) survey(ctx context.Context, f family, found map[string]int) {
	var account, id, hits, paid int64
	var kind, code string
	pays, children, owners := map[int64]int64{}, map[int64]int{}, map[string]int64{}
	r.each(ctx, f.spell("SELECT account, id, kind, COALESCE(code, '') FROM @entry"), []any{&account, &id, &kind, &code}, func() {
		switch kind {
		case "child":
			children[account]++
			return
		case "pay":
			pays[account]++
		case "claim":
			if other, taken := owners[code]; taken {
				r.t.Errorf("%s: %d and %d both have %s", f.name, other, id, code)
			}
			owners[code] = id
		}
		found[f.fact("entry", id)]++
	})
	r.each(ctx, f.spell("SELECT id, hits, paid FROM @account"), []any{&id, &hits, &paid}, func() {
		want := 0
		if id <= accounts {
			found[f.fact("hits", id)] = int(hits)
		} else {
			found[f.fact("account", id)]++
			want = 2
		}
		if paid != pays[id] || children[id] != want {
			r.t.Errorf("%s has paid %d with %d entries, and has %d children", f.fact("account", id), paid, pays[id], children[id])
		}
		delete(children, id)
	})
	if len(children) > 0 || len(owners) == 0 || len(pays) == 0 {
		r.t.Errorf("%s has the orphans %v, %d codes and %d paying accounts", f.name, children, len(owners), len(pays))
	}
}

func (r *run) each(ctx context.Context, query string, into []any, visit func()) {
	rows := must(r.sql.QueryContext(ctx, query))(r.t)
	defer rows.Close()
	for rows.Next() {
		must(0, rows.Scan(into...))(r.t)
		visit()
	}
	must(0, rows.Err())(r.t)
}
