package txn_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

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

// The store's model test runs its random writes through transactions too. These
// tests are about several transactions at once.

func TestMain(m *testing.M) { servertest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type bank struct {
	db    *core.DB
	view  *store.View
	table *schema.Table
}

// newBank has the accounts 1 "a" and 2 "b", with 100 each.
func newBank(t *testing.T, url string) bank {
	t.Helper()
	db, integer := tabletest.Open(t, url), value.Type{Base: value.TypeInt}
	must(0, db.Catalog().Create(t.Context(), schema.Definition{
		Name: "account", PrimaryKey: []string{"id"}, Indexes: []schema.IndexDef{{Kind: schema.Unique, Columns: []string{"name"}}},
		Columns: []schema.Column{
			{Name: "id", Type: integer, Auto: true}, {Name: "name", Type: value.Type{Base: value.TypeText}}, {Name: "balance", Type: integer},
		},
	}, catalog.Options{}))
	b := bank{db: db, view: must(db.Catalog().Refresh(t.Context()))}
	b.table = must(b.view.Table("account"))
	must(b.view.Writer().Apply(t.Context(), b.open("a"), b.open("b")))
	return b
}

func (b bank) open(name string) store.Op {
	return store.Op{Kind: store.Insert, Table: b.table, Row: schema.Row{{}, value.Text(name), value.Int(100)}}
}

func (b bank) pay(id, amount int64) store.Op {
	set := []store.Assignment{{Column: 2, Value: value.Int(amount), Add: true}}
	return store.Op{Kind: store.Update, Table: b.table, Key: schema.Row{value.Int(id)}, Set: set}
}

func (b bank) has(t *testing.T, want string) {
	t.Helper()
	if got := fmt.Sprint(tabletest.Rows(t, b.db, "account")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestACommitDependsOnWhatWasRead(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		b, ctx := newBank(t, url), t.Context()
		for name, c := range map[string]struct {
			index   *schema.Index
			key     value.Value
			between store.Op
		}{
			"a row":           {b.table.Primary, value.Int(2), b.pay(2, 1)},
			"a unique value":  {b.table.Indexes[0], value.Text("b"), b.pay(2, -1)},
			"an absent value": {b.table.Indexes[0], value.Text("c"), b.open("c")},
		} {
			tx := txn.Begin(b.view, txn.Options{})
			must(tx.Get(ctx, b.table, c.index, []schema.Row{{c.key}}))
			must(tx.Apply(ctx, b.pay(1, -100)))
			must(b.view.Writer().Apply(ctx, c.between))
			if _, err := tx.Commit(ctx); !errors.Is(err, fault.ErrConflict) {
				t.Errorf("%s changed, and the commit got %v", name, err)
			}
		}
		b.has(t, "[[1 a 100] [2 b 100] [3 c 100]]")
	})
}

func TestAFailedStatementIsTakenBack(t *testing.T) {
	servertest.Each(t, func(t *testing.T, url string) {
		b, ctx := newBank(t, url), t.Context()
		tx := txn.Begin(b.view, txn.Options{})
		id := must(tx.Apply(ctx, b.open("c")))[0].ID.Int64()
		_, err := tx.Apply(ctx, b.pay(id, 5), b.open("d"), b.open("c"))
		if failed, ok := errors.AsType[*store.OpError](err); !ok || failed.Op != 2 || !errors.Is(err, fault.ErrDuplicate) {
			t.Fatalf("got %v", err)
		}
		b.has(t, "[[1 a 100] [2 b 100]]")
		must(tx.Commit(ctx, b.pay(id, 1)))
		b.has(t, "[[1 a 100] [2 b 100] [3 c 101]]")
		if _, err := tx.Commit(ctx); !errors.Is(err, txn.ErrDone) {
			t.Errorf("a second commit got %v", err)
		}
	})
}

func TestRunRetriesUntilEveryTransferIsDone(t *testing.T) {
	b, ctx := newBank(t, servertest.Redis(t)), t.Context()
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			for range 5 {
				err := txn.Run(ctx, b.db.Catalog(), func(tx *txn.Tx) error {
					total := int64(0)
					for id := range int64(2) {
						total += must(tx.Get(ctx, b.table, b.table.Primary, []schema.Row{{value.Int(id + 1)}}))[0][2].Int64()
					}
					if total != 200 {
						return errors.New("an error that stems from a torn read must not surface")
					}
					_, err := tx.Apply(ctx, b.pay(1, -1), b.pay(2, 1))
					return err
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	b.has(t, "[[1 a 20] [2 b 180]]")
}
