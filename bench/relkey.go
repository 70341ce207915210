package main

import (
	"database/sql"
	"errors"
	"slices"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/sqldriver"
)

// bitmapBook is a book whose tags have a bitmap index.
type bitmapBook struct {
	ID    int64    `relkey:"id,pk"`
	Title string   `relkey:"title"`
	Tags  []string `relkey:"tags,bitmap"`
}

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

	pool := sql.OpenDB(sqldriver.NewConnector(db))
	t.Cleanup(func() { _ = pool.Close() })
	pool.SetMaxIdleConns(maxCallers)
	byID := prepare(t, pool, selectUser+"WHERE id = ?")
	p.add("sqlget", func(n int64, out *answer) error { return queryUser(byID, w.id(n), out) })

	p.loadBooks = func(books []book, ops []string) error {
		if slices.Contains(ops, "tags") || slices.Contains(ops, "disjoint") {
			pairs := map[string]tagPair{"tags": overlapping, "disjoint": disjoint}
			if err := errors.Join(addBooks[book](p, db, "book", books, pairs), addLinkedBooks(p, db, books, pairs)); err != nil {
				return err
			}
		}
		if !slices.Contains(ops, "tagbits") {
			return nil
		}
		return addBooks[bitmapBook](p, db, "bitbook", books, map[string]tagPair{"tagbits": overlapping})
	}
	addLock(t, p, db)
	addRateLimit(t, p, db)
	addQueue(t, p, db)
	return p
}

func addUsers(t testing.TB, p *peer, db *relkey.DB, w workload) {
	users, err := relkey.Define[user](ctx, db, "user")
	ok(t, err)
	byName, top := users.By("name"), users.OrderByDesc("logins").Limit(topRows)
	p.loadUsers = func(rows []user) error {
		return inChunks(rows, func(chunk []user) error { return users.InsertMany(ctx, chunk) })
	}
	p.find = func(name string, out *answer) error { return getUser(byName, name, out) }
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

// addBooks loads a table of books, and adds the operations that search it.
func addBooks[T book | bitmapBook](p *peer, db *relkey.DB, name string, books []book, ops map[string]tagPair) error {
	table, err := relkey.Define[T](ctx, db, name)
	if err != nil {
		return err
	}
	for op, pair := range ops {
		p.addWay(op, "list", func(n int64, out *answer) error {
			a, b := pair(n)
			rows, err := table.Where(relkey.HasAll("tags", a, b)).OrderBy("id").Limit(pageRows).All(ctx)
			note(out, rows...)
			return err
		})
	}
	return inChunks(books, func(chunk []book) error {
		rows := make([]T, len(chunk))
		for i, b := range chunk {
			rows[i] = T(b)
		}
		return table.InsertMany(ctx, rows)
	})
}

// addLinkedBooks has MariaDB's tables: books that repeat their tags, and pairs of tag and book.
func addLinkedBooks(p *peer, db *relkey.DB, books []book, ops map[string]tagPair) error {
	type linkedBook struct {
		ID    int64    `relkey:"id,pk"`
		Title string   `relkey:"title"`
		Tags  []string `relkey:"tags"`
	}
	type tag struct {
		Name string `relkey:"name,pk"`
	}
	table, err := relkey.Define[linkedBook](ctx, db, "linked_book")
	if err != nil {
		return err
	}
	tags, err := relkey.Define[tag](ctx, db, "tag")
	if err != nil {
		return err
	}
	tagged, err := relkey.ManyToMany(ctx, table, tags, "book_tag", "book_id", "tag")
	if err != nil {
		return err
	}
	for op, pair := range ops {
		p.addWay(op, "link", func(n int64, out *answer) error {
			a, b := pair(n)
			rows, err := table.Where(tagged.HasAll(a, b)).OrderBy("id").Limit(pageRows).All(ctx)
			note(out, rows...)
			return err
		})
	}
	rows, ids := make([]linkedBook, len(books)), map[string][]int64{}
	for i, b := range books {
		rows[i] = linkedBook(b)
		for _, name := range b.Tags {
			ids[name] = append(ids[name], b.ID)
		}
	}
	err = inChunks(rows, func(chunk []linkedBook) error { return table.InsertMany(ctx, chunk) })
	for name, all := range ids {
		err = errors.Join(err, tags.Insert(ctx, &tag{name}), inChunks(all, func(chunk []int64) error { return tagged.Reverse().Link(ctx, name, chunk) }))
	}
	return err
}
