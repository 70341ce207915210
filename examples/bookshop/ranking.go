package main

import (
	"context"
	"log/slog"
	"time"
)

// keepRanking copies each book's sales to the leaderboard until ctx ends.
func (s *shop) keepRanking(ctx context.Context) error {
	for {
		err := s.followSales(ctx)
		if ctx.Err() == nil {
			slog.Warn("the best sellers start again", "cause", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}

// followSales ranks the books as they are, and then as they change. The position comes
// first, so that no sale falls between the two.
func (s *shop) followSales(ctx context.Context) error {
	position, err := s.books.Position(ctx)
	if err != nil {
		return err
	}
	for b, err := range s.books.Query().Rows(ctx) {
		if err == nil {
			err = s.rank(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	for change, err := range s.books.Watch(ctx, position) {
		if err == nil && change.New != nil {
			err = s.rank(ctx, *change.New)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rank keeps the higher number. So a change may come twice, and from several processes.
func (s *shop) rank(ctx context.Context, b book) error {
	if b.Sold == 0 {
		return nil
	}
	_, err := s.sales.KeepBest(ctx, subject(b.ID), float64(b.Sold))
	return err
}
