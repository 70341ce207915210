package main

import (
	"errors"
	"slices"

	"github.com/relkey/relkey"
)

// bitmapBook is a book whose tags have a bitmap index.
type bitmapBook struct {
	ID    int64    `relkey:"id,pk"`
	Title string   `relkey:"title"`
	Tags  []string `relkey:"tags,bitmap"`
}

// loadBooks makes only the tables that the operations need.
func loadBooks(p *peer, db *relkey.DB, books []book, ops []string) error {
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
