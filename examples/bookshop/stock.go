package main

import (
	"context"
	"errors"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/pattern/geo"
)

// stock adds the sample books and branches. A book that exists keeps its stock.
func (s *shop) stock(ctx context.Context) error {
	for _, sample := range []struct {
		book book
		tags []string
	}{
		{book{ID: 1, Title: "Frankenstein", Author: "Mary Shelley", Cents: 799, Stock: 5}, []string{"gothic", "science-fiction"}},
		{book{ID: 2, Title: "The Time Machine", Author: "H. G. Wells", Cents: 650, Stock: 8}, []string{"science-fiction"}},
		{book{ID: 3, Title: "Jane Eyre", Author: "Charlotte Brontë", Cents: 899, Stock: 3}, []string{"gothic", "romance"}},
		{book{ID: 4, Title: "红楼梦", Author: "曹雪芹", Cents: 2400, Stock: 2}, []string{"romance"}},
	} {
		if err := s.addBook(ctx, sample.book, sample.tags); err != nil && !errors.Is(err, relkey.ErrDuplicate) {
			return err
		}
	}
	return s.branches.AddMany(ctx, map[string]geo.Point{
		"North":  {Lon: 116.3956, Lat: 39.9299},
		"Centre": {Lon: 116.41, Lat: 39.91},
		"East":   {Lon: 116.43, Lat: 39.90},
	})
}

// addBook stores a book with its tags, or nothing.
func (s *shop) addBook(ctx context.Context, b book, tags []string) error {
	return s.db.Transact(ctx, func(ctx context.Context) error {
		if err := s.books.Insert(ctx, &b); err != nil {
			return err
		}
		for _, name := range tags {
			if _, err := s.tags.Upsert(ctx, &tag{Name: name}); err != nil {
				return err
			}
		}
		return s.bookTags.Link(ctx, b.ID, tags)
	})
}
