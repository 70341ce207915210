package main

import (
	"database/sql"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/sqldriver"
)

// startRelkey uses only the public API, with its default options.
func startRelkey(t testing.TB, w workload) *peer {
	server := startRedis(t)
	open := func(options ...relkey.Option) *relkey.DB {
		db, err := relkey.Open(ctx, server.URL, options...)
		ok(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
	p, db := server.peer("relkey"), open()
	addUsers(t, p, db, w)

	hot, err := relkey.Bind[user](ctx, open(relkey.WithCache(64<<20)), "user")
	ok(t, err)
	hot = hot.Cached()
	p.add("cached", func(n int64, out *answer) error { return getUser(hot, w.hotID(n), out) })

	pool := openPool(t, db)
	p.resident = db.ResidentMemory
	p.loadShop = func() error { return addShop(p, pool) }
	byID := prepare(t, pool, selectUser+"WHERE id = ?")
	p.add("sqlget", func(n int64, out *answer) error { return queryUser(byID, w.id(n), out) })

	p.loadBooks = func(books []book, ops []string) error { return loadBooks(p, db, books, ops) }
	addLock(t, p, db)
	addRateLimit(t, p, db)
	addQueue(t, p, db)
	return p
}

// noResident names the peer that is relkey with every row read from Redis.
const noResident = "noresident"

// startWithoutResidentRows serves only the shop.
func startWithoutResidentRows(t testing.TB, _ workload) *peer {
	server := startRedis(t)
	db, err := relkey.Open(ctx, server.URL, relkey.WithResidentMemory(0))
	ok(t, err)
	t.Cleanup(func() { _ = db.Close() })
	p := server.peer(noResident)
	p.loadShop = func() error { return addShop(p, openPool(t, db)) }
	return p
}

func openPool(t testing.TB, db *relkey.DB) *sql.DB {
	pool := sql.OpenDB(sqldriver.NewConnector(db))
	t.Cleanup(func() { _ = pool.Close() })
	pool.SetMaxIdleConns(maxCallers)
	return pool
}

func addUsers(t testing.TB, p *peer, db *relkey.DB, w workload) {
	users, err := relkey.Define[user](ctx, db, "user")
	ok(t, err)
	byName, top := users.By("name"), users.OrderByDesc("logins").Limit(topRows)
	p.loadUsers = func(rows []user) error {
		return inChunks(rows, func(chunk []user) error { return users.InsertMany(ctx, chunk) })
	}
	p.traceUsers(func(name string, out *answer) error { return getUser(byName, name, out) })
	p.add("get", func(n int64, out *answer) error { return getUser(users, w.id(n), out) })
	p.add("unique", func(n int64, out *answer) error { return getUser(byName, w.name(n), out) })
	p.add("top10", func(_ int64, out *answer) error {
		rows, err := top.All(ctx)
		note(out, rows...)
		return err
	})
	p.add("login", func(n int64, _ *answer) error {
		_, err := byName.Patch(ctx, w.name(n), relkey.Add("logins", 1), relkey.Set("seen", moment(n)))
		return err
	})
	p.add("insert", func(n int64, out *answer) error {
		u := newcomer(n)
		err := users.Insert(ctx, &u)
		note(out, u.ID)
		return err
	})
}

func getUser(users *relkey.Table[user], key any, out *answer) error {
	u, err := users.Get(ctx, key)
	note(out, u)
	return err
}
