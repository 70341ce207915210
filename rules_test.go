package relkey_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/testkit/tabletest/sqlrun"
)

type product struct {
	ID       int64 `relkey:",pk"`
	Name     string
	Stock    int
	Reserved int
	Sold     int
	Token    string
	Shout    string
}

// products makes a table that only SQL can declare, with one row.
func products(t *testing.T, db *relkey.DB) (*relkey.Table[product], product) {
	sqlrun.Must(t, (*core.DB)(db), `CREATE TABLE product (
		id BIGINT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL, stock INT NOT NULL CHECK (stock BETWEEN 0 AND 100 AND stock <> 66),
		reserved INT NOT NULL, sold INT NOT NULL, token CHAR(36) NOT NULL DEFAULT (UUID()), first INT DEFAULT (stock * 2),
		shout VARCHAR(20) AS (UPPER(name)) STORED NOT NULL,
		KEY (shout), UNIQUE (name(3)), CONSTRAINT covered CHECK (sold <= reserved))`)
	table := define[product](t, db, "product")
	row := product{Name: "lamp", Stock: 20, Reserved: 20, Shout: "ignored"}
	ok(t, table.Insert(ctx, &row))
	return table, row
}

func TestProgramsObeyATablesRules(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		table, row := products(t, db)
		equal(t, row.Shout, "LAMP")
		equal(t, len(row.Token), 36)
		equal(t, must(table.Get(ctx, row.ID)), row)
		equal(t, sqlrun.Must(t, (*core.DB)(db), "SELECT first FROM product"), "40")

		fails(t, table.Insert(ctx, &product{Name: "desk", Stock: -1}), relkey.ErrConstraint, "product.stock")
		fails(t, table.Insert(ctx, &product{Name: "lamb"}), relkey.ErrDuplicate, "lam")
		fails(t, errOf(table.Patch(ctx, row.ID, relkey.Set("sold", 21))), relkey.ErrConstraint, "covered")
		fails(t, errOf(table.Patch(ctx, row.ID, relkey.Add("stock", 81))), relkey.ErrConstraint, "product.stock")
		fails(t, errOf(table.Patch(ctx, row.ID, relkey.Add("stock", 46))), relkey.ErrConstraint, "product.stock")
		fails(t, errOf(table.Patch(ctx, row.ID, relkey.Set("shout", "x"))), relkey.ErrInvalid, "generated")
		fails(t, errOf(table.Patch(ctx, 99, relkey.Set("stock", -1))), relkey.ErrNotFound)
		fails(t, errOf(table.Where(relkey.Eq("shout", "LAMP")).Patch(ctx, relkey.Add("reserved", -21))), relkey.ErrConstraint)

		row.Name = "light"
		ok(t, table.Update(ctx, &row))
		equal(t, row.Shout, "LIGHT")
		again := product{ID: row.ID, Name: "torch", Reserved: 1}
		equal(t, must(table.Upsert(ctx, &again, relkey.Add("sold", 1))), false)
		equal(t, again, product{row.ID, "torch", 0, 1, 1, row.Token, "TORCH"})
		fails(t, errOf(table.Upsert(ctx, &again, relkey.Add("sold", 1))), relkey.ErrConstraint, "covered")

		ok(t, db.Transact(ctx, func(ctx context.Context) error {
			equal(t, must(table.Patch(ctx, row.ID, relkey.Set("name", "candle"))).Shout, "CANDLE")
			fails(t, errOf(table.Patch(ctx, row.ID, relkey.Add("stock", -1))), relkey.ErrConstraint)
			return nil
		}))
		finds(t, table.Where(relkey.Eq("shout", "CANDLE")), row.ID)
	})
}

func TestARangeCheckCostsNoRoundTrip(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		table, row := products(t, db)
		trips := func(write func(context.Context) error) int {
			ok(t, write(ctx)) // The first call sends its script.
			return traced(func(ctx context.Context) { ok(t, write(ctx)) }).RoundTrips()
		}
		add := func(column string) func(context.Context) error {
			return func(ctx context.Context) error { return errOf(table.Patch(ctx, row.ID, relkey.Add(column, 1))) }
		}
		equal(t, trips(add("stock")), 1)
		equal(t, trips(func(ctx context.Context) error { return table.Update(ctx, &row) }), 1)
		equal(t, trips(add("sold")) > 1, true)
	})
}

func TestRacingWritersCannotBreakACheck(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		table, row := products(t, db)
		for _, add := range []relkey.Clause{relkey.Add("stock", -3), relkey.Add("sold", 3)} {
			var passed atomic.Int64
			race(t, 12, func(int) error {
				_, err := table.Patch(ctx, row.ID, add)
				if err == nil {
					passed.Add(1)
				} else if !errors.Is(err, relkey.ErrConstraint) {
					return err
				}
				return nil
			})
			equal(t, passed.Load(), 6)
		}
	})
}

func TestVerifyFindsBrokenRules(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		sqlrun.Must(t, (*core.DB)(db), `CREATE TABLE t (id INT PRIMARY KEY, a INT CHECK (a > 0), twice INT AS (a * 2));
			INSERT t (id, a) VALUES (1, 1)`)
		kinds := func() (found []string) {
			for _, p := range must(db.Verify(ctx)) {
				found = append(found, p.Kind)
			}
			return found
		}
		redis(t, db, "HSET", (*core.DB)(db).Space().Prefix()+"t:1", "a", "-5")
		equal(t, kinds(), []string{"outdated value", "broken check"})
		sqlrun.Must(t, (*core.DB)(db), "UPDATE t SET a = -a")
		equal(t, kinds(), nil)
	})
}
