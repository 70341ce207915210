package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/counter"
	"github.com/relkey/relkey/sqldriver"
)

// family is a table of accounts and one of their entries, placed in one way.
type family struct{ name, accounts, entries string }

var families = []family{
	{"plain", "", ""},
	{"grouped", "COMMENT='relkey: group=side'", "COMMENT='relkey: group=side'"},
	{"parted", "PARTITION BY KEY(id) PARTITIONS 4", "PARTITION BY KEY(account) PARTITIONS 4"},
}

// accounts is how many accounts are there from the start, and are never deleted.
const accounts = 6

// spell puts the family's name in place of each @.
func (f family) spell(statement string) string { return strings.ReplaceAll(statement, "@", f.name+"_") }

func (f family) fact(kind string, id int64) string { return fmt.Sprint(f.name, " ", kind, " ", id) }

func (f family) definition() []string {
	return []string{
		`CREATE TABLE @account (id BIGINT PRIMARY KEY, hits BIGINT NOT NULL DEFAULT 0, paid BIGINT NOT NULL DEFAULT 0, KEY (hits)) ` + f.accounts,
		`CREATE TABLE @entry (account BIGINT, id BIGINT, kind VARCHAR(8) NOT NULL, code VARCHAR(20), PRIMARY KEY (account, id),
			UNIQUE (code, account), KEY (kind), FOREIGN KEY (account) REFERENCES @account (id) ON DELETE CASCADE) ` + f.entries,
	}
}

// errWrong marks a read that no fault excuses.
var errWrong = errors.New("wrong answer")

// client is one connection, with the ways in which the workload uses it.
type client struct {
	db    *relkey.DB
	sql   *sql.DB
	views *counter.Counter
}

func connect(ctx context.Context, url, namespace string, options ...relkey.Option) (*client, error) {
	db, err := relkey.Open(ctx, url, append(options, relkey.WithNamespace(namespace))...)
	if err != nil {
		return nil, err
	}
	views, err := counter.New(db, "views", counter.Options{})
	return &client{db, sql.OpenDB(sqldriver.NewConnector(db)), views}, err
}

func (c *client) close() {
	_ = c.sql.Close()
	_ = c.db.Close()
}

// worker runs rounds of every kind of work. Its number is unique among all clients.
type worker struct {
	*client
	record  recorder
	number  int64
	rounds  int64
	counted map[string]int64
}

// round returns the errors that it met.
func (w *worker) round(ctx context.Context) (failures []error) {
	w.rounds++
	note := func(err error) {
		if err != nil {
			failures = append(failures, err)
		}
	}
	for _, f := range families {
		for _, step := range []func(context.Context, family) error{w.count, w.claim, w.pay, w.cascade, w.read} {
			note(step(ctx, f))
		}
	}
	note(w.record.write(fmt.Sprint("views ", w.home()), 1, func() error {
		_, err := w.views.Add(ctx, strconv.FormatInt(w.home(), 10), 1)
		return err
	}))
	return failures
}

func (w *worker) home() int64 { return w.number%accounts + 1 }

// id is unique to the worker, its round and a step from 0 to 9.
func (w *worker) id(step int64) int64 { return (w.number+1)*1e9 + w.rounds*10 + step }

func (w *worker) exec(ctx context.Context, f family, statement string, args ...any) func() error {
	return func() error {
		_, err := w.sql.ExecContext(ctx, f.spell(statement), args...)
		return err
	}
}

func (w *worker) count(ctx context.Context, f family) error {
	err := w.record.write(f.fact("hits", w.home()), 1, w.exec(ctx, f, "UPDATE @account SET hits = hits + 1 WHERE id = ?", w.home()))
	if err == nil {
		w.counted[f.name]++
	}
	return err
}

// claim races the other workers for a unique value.
func (w *worker) claim(ctx context.Context, f family) error {
	insert := w.exec(ctx, f, "INSERT INTO @entry VALUES (1, ?, 'claim', ?)", w.id(0), fmt.Sprint("code", w.rounds))
	return unless(relkey.ErrDuplicate, w.record.write(f.fact("entry", w.id(0)), 1, insert))
}

// pay keeps an account's paid equal to the number of its entries of the kind pay.
func (w *worker) pay(ctx context.Context, f family) error {
	account := w.rounds%accounts + 1
	return unless(relkey.ErrConflict, w.record.write(f.fact("entry", w.id(1)), 1, w.transact(ctx, func(tx *sql.Tx) error {
		var paid int64
		err := tx.QueryRowContext(ctx, f.spell("SELECT paid FROM @account WHERE id = ?"), account).Scan(&paid)
		if err == nil {
			_, err = tx.ExecContext(ctx, f.spell("UPDATE @account SET paid = ? WHERE id = ?"), paid+1, account)
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, f.spell("INSERT INTO @entry VALUES (?, ?, 'pay', NULL)"), account, w.id(1))
		}
		return err
	})))
}

// cascade makes an account with two children, and mostly deletes it again.
func (w *worker) cascade(ctx context.Context, f family) error {
	id := w.id(2)
	err := w.record.write(f.fact("account", id), 1, w.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, f.spell("INSERT INTO @account (id) VALUES (?)"), id)
		if err == nil {
			_, err = tx.ExecContext(ctx, f.spell("INSERT INTO @entry VALUES (?, 1, 'child', 'a'), (?, 2, 'child', 'b')"), id, id)
		}
		return err
	}))
	if err != nil || w.rounds%4 == 0 {
		return err
	}
	return w.record.write(f.fact("account", id), -1, w.exec(ctx, f, "DELETE FROM @account WHERE id = ?", id))
}

// read must find the worker's own acknowledged additions, and a whole row through an index.
func (w *worker) read(ctx context.Context, f family) error {
	var hits, paid int64
	err := w.sql.QueryRowContext(relkey.FromPrimary(ctx), f.spell("SELECT hits FROM @account WHERE id = ?"), w.home()).Scan(&hits)
	if errors.Is(err, sql.ErrNoRows) || err == nil && hits < w.counted[f.name] {
		return fmt.Errorf("%w: %s is %d after %d additions", errWrong, f.fact("hits", w.home()), hits, w.counted[f.name])
	} else if err != nil {
		return err
	}
	err = w.sql.QueryRowContext(ctx, f.spell("SELECT hits, paid FROM @account WHERE hits > 0 ORDER BY hits DESC LIMIT 1")).Scan(&hits, &paid)
	if err == nil && hits <= 0 {
		return fmt.Errorf("%w: the index of %s gave a row with %d hits", errWrong, f.name, hits)
	}
	return unless(sql.ErrNoRows, err)
}

func (w *worker) transact(ctx context.Context, fn func(*sql.Tx) error) func() error {
	return func() error {
		tx, err := w.sql.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := fn(tx); err != nil {
			_ = tx.Rollback()
			return err
		}
		return tx.Commit()
	}
}

func unless(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
