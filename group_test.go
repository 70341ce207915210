package relkey_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/relkey/relkey"
)

type sale struct {
	ID     int64 `relkey:"id,pk,auto"`
	Shop   *string
	Cents  int64 `relkey:",score"`
	Bonus  int64 `relkey:",nullzero"`
	Weight float64
	Price  string `relkey:",type=decimal(20,2)"`
	At     time.Time
}

func january(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }

func sales(t *testing.T, db *relkey.DB) *relkey.Table[sale] {
	table := define[sale](t, db, "sale")
	ok(t, table.InsertMany(ctx, []sale{
		{Shop: new("b"), Cents: 1, Bonus: 4, Weight: 0.5, Price: "0.10", At: january(3)},
		{Shop: new("a"), Cents: 10, Weight: 1.5, Price: "90071992547409930.20", At: january(1)},
		{Shop: new("b"), Cents: 2, Price: "0", At: january(4)},
		{Cents: 5, Bonus: 2, Price: "1", At: january(2)},
		{Shop: new("b"), Cents: 4, Bonus: -1, Price: "0", At: january(5)},
	}))
	return table
}

func TestAggregates(t *testing.T) {
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		const cents, bonus relkey.Column[int64] = "cents", "bonus"
		table := sales(t, db)
		all, none := table.Query(), table.Where(cents.Gt(99))
		equal(t, must(relkey.Sum(ctx, all, cents)), 22)
		equal(t, must(relkey.Sum(ctx, all, bonus)), 5)
		equal(t, must(relkey.Sum(ctx, none, cents)), 0)
		equal(t, must(relkey.Sum(ctx, table.OrderByDesc("cents").Limit(2), cents)), 15)
		equal(t, must(relkey.Sum(ctx, table.OrderBy("bonus").Offset(1), cents)), 18)
		equal(t, must(relkey.Sum[float64](ctx, all, "weight")), 2)
		equal(t, must(relkey.Sum[string](ctx, all, "price")), "90071992547409931.30")
		equal(t, must(relkey.Min(ctx, all, cents)), 1)
		equal(t, must(relkey.Min(ctx, table.Where(bonus.Ge(0)), bonus)), 0)
		equal(t, must(relkey.Max[time.Time](ctx, all, "at")), january(5))
		equal(t, must(relkey.Min[string](ctx, all, "shop")), "a")
		equal(t, must(relkey.Avg(ctx, table.Where(relkey.Eq("shop", "b")), cents)), 7.0/3)
		equal(t, must(relkey.Avg(ctx, all, bonus)), 1)

		fails(t, errOf(relkey.Max(ctx, none, cents)), relkey.ErrNotFound, "cents")
		fails(t, errOf(relkey.Avg(ctx, none, cents)), relkey.ErrNotFound)
		fails(t, errOf(relkey.Sum[int64](ctx, all, "shop")), relkey.ErrInvalid, "takes numbers")
		fails(t, errOf(relkey.Sum[int64](ctx, all, "price")), relkey.ErrSchema, "does not fit")
		fails(t, errOf(relkey.Sum[int64](ctx, all, "cent")), relkey.ErrSchema, "no such column")
		fails(t, errOf(relkey.Sum(ctx, relkey.Query[sale]{}, cents)), relkey.ErrInvalid)

		ok(t, db.Transact(ctx, func(ctx context.Context) error {
			ok(t, table.Insert(ctx, &sale{Cents: 1 << 52, Bonus: math.MaxInt64, Price: "0"}))
			equal(t, must(relkey.Max(ctx, all, cents)), 1<<52)
			return nil
		}))
		fails(t, errOf(relkey.Sum(ctx, all, bonus)), relkey.ErrSchema, "cannot hold")
	})
}

func TestGroupBy(t *testing.T) {
	type perShop struct {
		Shop  *string
		Count int       `relkey:",count"`
		Cents int64     `relkey:",sum=cents"`
		Mean  string    `relkey:",avg=cents"`
		Last  time.Time `relkey:",max=at"`
	}
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		table := sales(t, db)
		shops := relkey.GroupBy[perShop](table.Query(), "shop")
		want := []perShop{{nil, 1, 5, "5.0000", january(2)}, {new("a"), 1, 10, "10.0000", january(1)}, {new("b"), 3, 7, "2.3333", january(5)}}
		equal(t, must(shops.All(ctx)), want)
		equal(t, must(shops.Count(ctx)), 3)
		equal(t, must(shops.Where(relkey.Gt("cents", 5)).OrderBy("cents").All(ctx)), []perShop{want[2], want[1]})
		equal(t, must(relkey.Max[int](ctx, shops, "count")), 3)
		equal(t, must(relkey.Select[struct{ Cents int }](shops.OrderByDesc("last")).First(ctx)).Cents, 7)
		equal(t, must(relkey.GroupBy[perShop](table.Where(relkey.Gt("cents", 5)), "shop").All(ctx)), want[1:2])

		var paged []perShop
		for page := (relkey.Page[perShop]{}); len(paged) == 0 || page.Next != ""; {
			page = must(shops.OrderBy("count").Page(ctx, 1, page.Next))
			paged = append(paged, page.Rows...)
		}
		equal(t, paged, want)

		type totals struct {
			Shops int  `relkey:",count=shop"`
			Least *int `relkey:",min=cents"`
		}
		equal(t, must(relkey.GroupBy[totals](table.Query()).All(ctx)), []totals{{4, new(1)}})
		equal(t, must(relkey.GroupBy[totals](table.Where(relkey.In("id"))).All(ctx)), []totals{{}})
		type bonus struct{ Bonus int }
		equal(t, must(relkey.GroupBy[bonus](table.Query(), "bonus").All(ctx)), []bonus{{-1}, {0}, {2}, {4}})

		fails(t, errOf(shops.EveryRow().Delete(ctx)), relkey.ErrInvalid, "groups")
		fails(t, errOf(relkey.GroupBy[perShop](table.Query()).All(ctx)), relkey.ErrInvalid, "perShop.Shop", "not grouped")
		fails(t, errOf(shops.OrderBy("weight").All(ctx)), relkey.ErrSchema, "weight")
		fails(t, errOf(relkey.Select[perShop](table.Query()).All(ctx)), relkey.ErrInvalid, "GroupBy")
		fails(t, errOf(relkey.Bind[perShop](ctx, db, "sale")), relkey.ErrInvalid, "GroupBy")
	})
}

func TestAggregatesUseIndexesAndRefuseFullScans(t *testing.T) {
	table := sales(t, open(t, "mem:", relkey.WithoutFullScans()))
	equal(t, must(relkey.Max[int](ctx, table.Query(), "cents")), 10)
	equal(t, must(relkey.Sum[float64](ctx, table.Where(relkey.Lt("cents", 3)), "weight")), 0.5)
	fails(t, errOf(relkey.Sum[float64](ctx, table.Query(), "weight")), relkey.ErrLimit)
	equal(t, must(relkey.Sum[float64](ctx, table.Query().AllowFullScan(), "weight")), 2)
}

func TestSelect(t *testing.T) {
	type brief struct{ Bonus, ID int }
	everywhere(t, func(t *testing.T, db *relkey.DB) {
		table := sales(t, db)
		cheap := table.Where(relkey.Lt("cents", 5))
		finds(t, cheap.OrderBy("at"), 1, 3, 5)
		q := relkey.Select[brief](cheap).OrderBy("at")
		equal(t, must(q.All(ctx)), []brief{{4, 1}, {0, 3}, {-1, 5}})
		equal(t, must(relkey.Select[struct{ ID int }](q).All(ctx)), []struct{ ID int }{{1}, {3}, {5}})
		equal(t, must(q.Page(ctx, 2, must(q.Page(ctx, 2, "")).Next)).Rows, []brief{{-1, 5}})
		for row, err := range q.Limit(1).Rows(ctx) {
			equal(t, must(row, err), brief{4, 1})
		}
		equal(t, strings.Contains(must(q.Explain(ctx)), "cents"), true)
		fails(t, errOf(relkey.Select[struct{ Shop int }](cheap).All(ctx)), relkey.ErrSchema, "does not fit")
		fails(t, errOf(relkey.Select[struct{ Shops string }](cheap).All(ctx)), relkey.ErrSchema, "shops")
		fails(t, errOf(relkey.Select[int](cheap).All(ctx)), relkey.ErrInvalid, "struct")
	})
}
