package main

import (
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// loadTurns is how many parts the users are loaded in. The peers take turns.
const loadTurns = 5

// load fills the tables that the operations need, and returns the contests of
// loading and of memory if they were chosen.
func load(chosen []op, peers []*peer) (contests []contest, _ error) {
	var results []*result
	for _, p := range peers {
		if len(readers(chosen, p, userTable)) > 0 {
			results = append(results, &result{peer: p})
		}
	}
	if err := loadUsers(results); err != nil {
		return nil, err
	}
	for _, o := range chosen {
		if !o.timed() {
			compared := slices.DeleteFunc(slices.Clone(results), func(r *result) bool { return !o.compares(r.peer.name) })
			contests = append(contests, contest{op: o, results: compared})
		}
	}
	var loading errgroup.Group
	for _, p := range peers {
		loading.Go(func() error { return loadBooksAndShop(chosen, p) })
	}
	return contests, loading.Wait()
}

func loadBooksAndShop(chosen []op, p *peer) error {
	if names := readers(chosen, p, bookTable); len(names) > 0 {
		if err := p.loadBooks(p.rows.books(), names); err != nil {
			return blame(p, "loading books", err)
		}
	}
	if len(readers(chosen, p, shopTable)) == 0 {
		return nil
	}
	return blame(p, "loading the shop", p.loadShop())
}

// readers names the operations for which a peer needs a table.
func readers(chosen []op, p *peer, t table) (names []string) {
	for _, o := range chosen {
		if o.table == t && o.compares(p.name) {
			names = append(names, o.name)
		}
	}
	return names
}

func loadUsers(results []*result) error {
	for part := range int64(loadTurns) {
		for _, r := range results {
			p, rows := r.peer, int64(r.peer.rows)
			from, to := rows*part/loadTurns, rows*(part+1)/loadTurns
			users, before := p.rows.users(from, to-from), p.memory()
			turn, err := p.meter(func() (int64, error) { return to - from, p.loadUsers(users) })
			if err != nil {
				return blame(p, "loading users", err)
			}
			r.turns = append(r.turns, turn)
			r.bytesPerRow += (p.memory() - before) / float64(rows)
		}
	}
	return nil
}

// inChunks loads rows by thousands, with a few on their way at once so that the
// client and the server both have work.
func inChunks[T any](rows []T, load func([]T) error) error {
	var loading errgroup.Group
	loading.SetLimit(3)
	for chunk := range slices.Chunk(rows, 1000) {
		loading.Go(func() error { return load(chunk) })
	}
	return loading.Wait()
}

func blame(p *peer, doing string, err error) error {
	if err != nil {
		return fmt.Errorf("%s by %s: %w", doing, p.name, err)
	}
	return nil
}
