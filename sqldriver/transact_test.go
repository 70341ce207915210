package sqldriver_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
	"github.com/relkey/relkey/sqldriver"
)

type entry struct {
	ID int64 `relkey:"id,pk"`
	N  int64
}

var errRefused = errors.New("refused")

const addEntry = "INSERT INTO entry (id) VALUES (?)"

// shared is one database, seen from Go and from SQL.
type shared struct {
	store   *relkey.DB
	entries *relkey.Table[entry]
	*sql.DB
}

// eachShared runs a test with a sql.DB over the caller's client, and with one that has its own.
func eachShared(t *testing.T, test func(*testing.T, shared)) {
	for _, name := range []string{"connector", "url"} {
		t.Run(name, func(t *testing.T) {
			url, namespace := servertest.Redis(t), servertest.Namespace(t)
			s := shared{store: must(relkey.Open(t.Context(), url, relkey.WithNamespace(namespace)))}
			s.entries = must(relkey.Define[entry](t.Context(), s.store, "entry"))
			if name == "url" {
				s.DB = must(sql.Open("relkey", url+"?namespace="+namespace))
			} else {
				s.DB = sql.OpenDB(sqldriver.NewConnector(s.store))
			}
			t.Cleanup(func() { is(t, errors.Join(s.Close(), s.store.Close()), nil) })
			test(t, s)
		})
	}
}

func (s shared) holds(ctx context.Context, t *testing.T, want string) {
	t.Helper()
	const list = "SELECT COALESCE(GROUP_CONCAT(id, '=', n ORDER BY id), '') FROM entry"
	if got := one[string](t, s.QueryRowContext(ctx, list)); got != want {
		t.Fatalf("the table holds %q, want %q", got, want)
	}
}

func TestStatementsJoinTransact(t *testing.T) {
	eachShared(t, func(t *testing.T, s shared) {
		outside := t.Context()
		add := must(s.Prepare(addEntry))
		defer add.Close()
		var ended context.Context
		write := func(ctx context.Context) error {
			ended = ctx
			must(add.ExecContext(ctx, 1))
			must(s.entries.Patch(ctx, 1, relkey.Add("n", 5)))
			must(s.ExecContext(ctx, "UPDATE entry SET n = n * 2"))
			is(t, second(add.ExecContext(ctx, 1)), relkey.ErrDuplicate)
			s.holds(ctx, t, "1=10")
			s.holds(outside, t, "")
			return ctx.Err()
		}
		refuse := func(ctx context.Context) error { return errors.Join(write(ctx), errRefused) }
		is(t, s.store.Transact(outside, refuse), errRefused)
		is(t, s.store.Transact(outside, func(ctx context.Context) error {
			is(t, s.store.Transact(ctx, refuse), errRefused)
			return write(ctx)
		}), nil)
		is(t, second(add.ExecContext(ended, 2)), relkey.ErrInvalid)
		s.holds(outside, t, "1=10")

		// Rows that are being read are not disturbed by the loop's writes.
		is(t, s.store.Transact(outside, func(ctx context.Context) error {
			rows := must(s.QueryContext(ctx, "SELECT id FROM entry"))
			defer rows.Close()
			for rows.Next() {
				is(t, s.entries.Insert(ctx, &entry{ID: 2}), nil)
			}
			return rows.Err()
		}), nil)
		s.holds(outside, t, "1=10,2=0")
	})
}

func TestStatementsTakeEffectOnceAfterRetries(t *testing.T) {
	eachShared(t, func(t *testing.T, s shared) {
		must(s.Exec(addEntry, 1))
		interruptions := []string{"UPDATE entry SET n = n + 10", "ALTER TABLE entry ADD note TEXT"}
		is(t, s.store.Transact(t.Context(), func(ctx context.Context) error {
			if _, err := s.ExecContext(ctx, "UPDATE entry SET n = n + 1 WHERE id = 1"); err != nil {
				return err
			}
			if len(interruptions) > 0 {
				must(s.Exec(interruptions[0]))
				interruptions = interruptions[1:]
			}
			return second(s.ExecContext(ctx, "UPDATE entry SET n = n + 100"))
		}), nil)
		s.holds(t.Context(), t, "1=111")
	})
}

func TestBeginTxInTransactIsASavepoint(t *testing.T) {
	eachShared(t, func(t *testing.T, s shared) {
		outside := t.Context()
		begin := func(ctx context.Context, id int) *sql.Tx {
			tx := must(s.BeginTx(ctx, nil))
			must(tx.Exec(addEntry, id))
			return tx
		}
		is(t, s.store.Transact(outside, func(ctx context.Context) error {
			is(t, begin(ctx, 1).Commit(), nil)
			is(t, begin(ctx, 2).Rollback(), nil)
			for _, statement := range []string{"SAVEPOINT a", "DELETE FROM entry", "ROLLBACK TO a", "RELEASE SAVEPOINT a"} {
				must(s.ExecContext(ctx, statement))
			}
			reader := must(s.BeginTx(ctx, &sql.TxOptions{ReadOnly: true}))
			is(t, second(reader.Exec(addEntry, 3)), relkey.ErrInvalid)
			s.holds(outside, t, "")
			return reader.Commit()
		}), nil)

		var forgotten *sql.Tx
		is(t, s.store.Transact(outside, func(ctx context.Context) error {
			forgotten = begin(ctx, 4)
			return nil
		}), relkey.ErrInvalid)
		is(t, forgotten.Commit(), relkey.ErrInvalid)

		// database/sql rolls this one back in the background, at no set moment.
		is(t, s.store.Transact(outside, func(ctx context.Context) error {
			brief, cancel := context.WithCancel(ctx)
			begin(brief, 5)
			cancel()
			return s.entries.Insert(ctx, &entry{ID: 6})
		}), relkey.ErrInvalid)
		s.holds(outside, t, "1=0")
	})
}

func TestStatementsThatCannotJoinAreRefused(t *testing.T) {
	eachShared(t, func(t *testing.T, s shared) {
		own := must(s.Begin())
		elsewhere := open(t, servertest.Redis(t), "CREATE TABLE entry (id INT PRIMARY KEY)")
		is(t, s.store.Transact(t.Context(), func(ctx context.Context) error {
			must(s.ExecContext(ctx, addEntry, 1))
			for _, statement := range []string{"BEGIN", "COMMIT", "ROLLBACK", "TRUNCATE entry", "CREATE TABLE t (id INT)"} {
				is(t, second(s.ExecContext(ctx, statement)), relkey.ErrInvalid)
			}
			is(t, second(own.ExecContext(ctx, addEntry, 2)), relkey.ErrInvalid)
			is(t, second(elsewhere.ExecContext(ctx, addEntry, 3)), relkey.ErrInvalid)
			return nil
		}), nil)
		is(t, own.Commit(), nil)
		s.holds(t.Context(), t, "1=0")
	})

	// Each mem: is a database of its own.
	store := must(relkey.Open(t.Context(), "mem:"))
	defer store.Close()
	other := must(sql.Open("relkey", "mem:"))
	defer other.Close()
	is(t, store.Transact(t.Context(), func(ctx context.Context) error {
		return second(other.ExecContext(ctx, "SELECT 1"))
	}), relkey.ErrInvalid)
}
