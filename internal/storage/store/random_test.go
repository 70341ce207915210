package store_test

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/internal/testkit/tabletest"
)

// seeded fixes the property test's seed and size, unless the command line has.
func seeded(t *testing.T, checks string) {
	t.Helper()
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": checks, "rapid.nofailfile": "true"} {
		if !given[name] {
			ok(t, flag.Lookup(name).Value.Set(setting))
		}
	}
}

// TestRandomWritesMatchTheModel runs random batches on three random tables, each
// referring to the one before, both directly and through transactions.
func TestRandomWritesMatchTheModel(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		checks := 25
		if url == "mem:" {
			checks = 2
		}
		if servertest.Long() {
			checks *= 18
		}
		seeded(t, strconv.Itoa(checks))
		rapid.Check(t, func(rt *rapid.T) {
			db := must(core.Open(t.Context(), url, core.Options{Namespace: servertest.Namespace(t)}))
			defer db.Close()
			w := newWorld(rt, db)
			for range rapid.IntRange(10, 60).Draw(rt, "batches") {
				w.step(rt)
			}
			w.lookUpEachRow(rt)
			tabletest.Audit(rt, db)
			ok(rt, db.Catalog().Drop(t.Context(), []string{"p", "c:1", "g"}, catalog.Options{}))
			tabletest.Audit(rt, db)
		})
	})
}

type world struct {
	db      *core.DB
	view    *store.View
	designs []*design
	model   *model
	// stored has each table's rows as the last step left them, hidden ids included.
	stored [3][]schema.Row
}

func newWorld(t *rapid.T, db *core.DB) *world {
	parent := drawTable(t, "p")
	child := drawChild(t, "c:1", parent)
	w := &world{db: db, designs: []*design{parent, child, drawChild(t, "g", child)}}
	for _, d := range w.designs {
		ok(t, db.Catalog().Create(context.Background(), d.def, catalog.Options{}))
	}
	w.view = must(db.Catalog().Refresh(context.Background()))
	w.model = &model{rows: map[*schema.Table][]schema.Row{}, lastID: map[*schema.Table]int64{}}
	for _, d := range w.designs {
		w.model.tables = append(w.model.tables, must(w.view.Table(d.def.Name)))
	}
	return w
}

func (w *world) drawValue(t *rapid.T, n, column int) value.Value {
	table := w.model.tables[n]
	c := table.Columns[column]
	if rapid.IntRange(0, 5).Draw(t, "null") == 5 && !c.NotNull {
		return value.Value{}
	}
	return must(c.Type.Coerce(rapid.SampledFrom(w.designs[n].domains[column].values).Draw(t, "value")))
}

func (w *world) drawRow(t *rapid.T, n int) schema.Row {
	table := w.model.tables[n]
	row := make(schema.Row, len(table.Columns))
	for column := range table.Visible() {
		if !table.Columns[column].Auto || rapid.Bool().Draw(t, "explicit id") {
			row[column] = w.drawValue(t, n, column)
		}
	}
	for _, r := range w.view.Parents(table) {
		if parents := w.model.rows[r.Owner]; len(parents) > 0 && rapid.IntRange(0, 7).Draw(t, "orphan") < 7 {
			parent := rapid.SampledFrom(parents).Draw(t, "parent")
			for i, column := range r.From {
				row[column] = parent[r.To[i]]
			}
		}
	}
	return row
}

func (w *world) drawAssignments(t *rapid.T, n int) []store.Assignment {
	var set []store.Assignment
	for range rapid.IntRange(1, 2).Draw(t, "assignments") {
		a := store.Assignment{Column: rapid.IntRange(0, w.model.tables[n].Visible()-1).Draw(t, "column")}
		if deltas := w.designs[n].domains[a.Column].deltas; deltas != nil && rapid.Bool().Draw(t, "add") {
			a.Add, a.Value = true, rapid.SampledFrom(deltas).Draw(t, "delta")
		} else {
			a.Value = w.drawValue(t, n, a.Column)
		}
		set = append(set, a)
	}
	return set
}

// drawOp generates an operation. Only a batch's first may aim at a row of a
// keyless table, since the model cannot follow hidden ids.
func (w *world) drawOp(t *rapid.T, first bool) store.Op {
	n := rapid.IntRange(0, 2).Draw(t, "table")
	table, stored := w.model.tables[n], w.stored[n]
	op := store.Op{Table: table, Return: rapid.IntRange(0, 3).Draw(t, "return") < 3}
	op.Kind = rapid.SampledFrom([]store.Kind{store.Insert, store.Update, store.Insert, store.Delete, store.Insert}).Draw(t, "kind")
	if op.Kind == store.Insert || len(stored) == 0 || table.Keyless() && !first {
		op.Kind, op.Row = store.Insert, w.drawRow(t, n)
		if op.OnDuplicate = store.OnDuplicate(rapid.Uint8Range(0, 2).Draw(t, "on duplicate")); op.OnDuplicate == store.Merge {
			op.Set = w.drawAssignments(t, n)
		}
		return op
	}
	row := rapid.SampledFrom(stored).Draw(t, "target")
	if !table.Keyless() && rapid.IntRange(0, 5).Draw(t, "guess") == 5 {
		row = w.drawRow(t, n)
	}
	for _, ix := range table.Indexes {
		if ix.Kind == schema.Unique && rapid.Bool().Draw(t, "by unique") {
			op.By = ix
		}
	}
	op.Key = op.Index().Tuple(row)
	for column := range table.Visible() {
		if table.Keyless() {
			op.If = append(op.If, store.Condition{Column: column, Value: row[column]})
		} else if rapid.IntRange(0, 15).Draw(t, "condition") == 15 {
			op.If = append(op.If, store.Condition{Column: column, Value: w.drawValue(t, n, column)})
		}
	}
	if op.Kind == store.Update {
		op.Set = w.drawAssignments(t, n)
	}
	return op
}

func (w *world) step(t *rapid.T) {
	ctx := context.Background()
	ops := []store.Op{w.drawOp(t, true)}
	// A lone operation outside a transaction is what the express lanes take.
	lone := rapid.Bool().Draw(t, "lone")
	for more := rapid.IntRange(0, 2).Draw(t, "more"); more > 0 && !lone; more-- {
		ops = append(ops, w.drawOp(t, false))
	}
	for i := range ops {
		w.addFormulas(t, &ops[i])
	}
	scripted := slices.ContainsFunc(ops, func(op store.Op) bool { return op.HasFormula() })
	// A transaction burns the ids of the rows that it refuses or merges; a plain batch does not.
	counts := slices.ContainsFunc(ops, func(op store.Op) bool { return op.Kind == store.Insert && op.Table.Auto() >= 0 })
	next, outcomes, wantErr := w.model.clone(), make([]store.Outcome, len(ops)), error(nil)
	for i := 0; i < len(ops) && wantErr == nil; i++ {
		outcomes[i], wantErr = next.apply(ops[i])
	}
	var results []store.Result
	var err error
	if !counts && !lone && !scripted && rapid.Bool().Draw(t, "in a transaction") {
		tx := txn.Begin(w.view, txn.Options{})
		if results, err = tx.Apply(ctx, ops...); err == nil {
			w.compare(t, next, tx)
			_, failure := tx.Commit(ctx)
			ok(t, failure)
		}
	} else {
		results, err = w.view.Writer().Apply(ctx, ops...)
	}
	refused := errors.Is(err, fault.ErrDuplicate) || errors.Is(err, fault.ErrConstraint) || errors.Is(err, fault.ErrInvalid) ||
		errors.Is(err, store.ErrUndecided)
	if (err != nil) != (wantErr != nil) || err != nil && !refused {
		t.Fatalf("got %v, want %v, for %+v", err, wantErr, ops)
	}
	for i := range results {
		if results[i].Outcome != outcomes[i] {
			t.Fatalf("operation %d had outcome %d, want %d, in %+v", i, results[i].Outcome, outcomes[i], ops)
		}
	}
	if err == nil {
		w.model = next
	}
	w.compare(t, w.model, txn.Begin(w.view, txn.Options{}))
}

// lookUpEachRow reads the rows by their unique values.
func (w *world) lookUpEachRow(t *rapid.T) {
	for n, table := range w.model.tables {
		for _, row := range w.stored[n] {
			for _, ix := range table.Indexes {
				if key := ix.Tuple(row); ix.Kind == schema.Unique && !slices.ContainsFunc(key, value.Value.IsNull) {
					if got := must(w.view.Reader().Lookup(context.Background(), table, ix, key)); !slices.Equal(got, row) {
						t.Fatalf("index %s of table %s finds %q, want %q", ix.Name, table.Name(), got, row)
					}
				}
			}
		}
	}
}

// compare checks the tables, as a transaction sees them, against a model.
func (w *world) compare(t *rapid.T, m *model, tx *txn.Tx) {
	for n, table := range m.tables {
		rows := tabletest.Rows(t, w.db, table.Name())
		w.stored[n] = slices.Clone(rows)
		inOrder := slices.IsSortedFunc(rows, func(a, b schema.Row) int {
			for _, column := range table.Key {
				if c := value.Compare(a[column], b[column], table.Columns[column].Type.Collation); c != 0 {
					return c
				}
			}
			return 0
		})
		rows = append(slices.DeleteFunc(rows, func(row schema.Row) bool { return tx.Touched(table, row) }), tx.Pending(table)...)
		if got, want := sortRows(table, rows), sortRows(table, m.rows[table]); !inOrder || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("table %s (in key order: %v) has %q, want %q", table.Name(), inOrder, got, want)
		}
	}
}
