package relkey

import (
	"context"
	"iter"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/watch"
)

// ErrPositionLost means that a watcher cannot go on from its position without missing
// changes. The message says why. Take a new position, and read the table afresh.
var ErrPositionLost = fault.ErrPositionLost

// Change is what one commit has done to one row.
type Change[T any] struct {
	// Old is nil for an insert, and New for a delete. A change of the primary key is one of each.
	Old, New *T
	// Time is the server's at the commit.
	Time time.Time
	// Position is where to go on from once this change has been dealt with.
	Position string
}

// WithRetention has the table's change log keep changes for this long, unless they take more than
// this many bytes of the server's memory. It bounds how far [Table.Watch] may fall behind. No
// table keeps less than 10 seconds and 16 MiB. A migration raises these and never lowers them.
func WithRetention(age time.Duration, bytes int) TableOption {
	return TableOption{func(s *tableSettings) {
		s.Options.Retention, s.Options.RetentionBytes = age, int64(bytes)
		if age < 0 || bytes < 0 {
			s.err = fault.New(ErrInvalid, "the retention is negative")
		}
	}}
}

// Position returns the position after all that has been committed to the table. To keep
// a copy of the table, take a position, read the rows, and then watch from that position.
func (t *Table[T]) Position(ctx context.Context) (position string, err error) {
	err = t.origin().administer(ctx, "Position", func(ctx context.Context, cat *catalog.Catalog) (err error) {
		position, err = watch.Position(ctx, cat, t.source.name)
		return err
	})
	return position, err
}

// Watch yields the table's committed changes, each once and in the order of their commits,
// whoever has made them. It starts after a position from [Table.Position] or from an earlier
// change, or with "" when the loop does, and waits for more as long as ctx lasts.
//
// An error is the last item. It is ErrPositionLost if the position is older than the log
// keeps (see [WithRetention]), the table has been replaced, or the server has gone back in time.
// After any other, watch again from the last position.
func (t *Table[T]) Watch(ctx context.Context, from string) iter.Seq2[Change[T], error] {
	return func(yield func(Change[T], error) bool) {
		s := t.origin()
		err := s.administer(ctx, "Watch", func(ctx context.Context, cat *catalog.Catalog) error {
			for raw, err := range watch.Changes(ctx, cat, s.name, from) {
				if err != nil {
					return err
				}
				change, err := changeOf[T](s, raw)
				if err != nil || !yield(change, nil) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			yield(Change[T]{}, err)
		}
	}
}

func changeOf[T any](s *source, raw watch.Change) (Change[T], error) {
	b, err := s.bind(raw.View)
	decode := func(row schema.Row) *T {
		if row == nil || err != nil {
			return nil
		}
		out := new(T)
		err = b.Decode(structOf(out), row)
		return out
	}
	change := Change[T]{Old: decode(raw.Old), New: decode(raw.New), Time: raw.Time, Position: raw.Position}
	return change, err
}
