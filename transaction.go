package relkey

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
)

// Transact runs fn in a transaction, which every call on a table, query or
// relation joins if it is given fn's context. Their writes take effect together
// when fn returns nil, and not at all if it fails or panics. They read their own
// writes. SQL through sqldriver joins too, and so do pushes to a queue and changes of
// a timer. A call that cannot join, such as Define or another pattern's write, is refused.
//
// The ids, versions and times that writes give to structs show at once, and are taken
// back with the writes: when an attempt or a savepoint fails, and before a retry.
//
// Transactions are serializable, and fn sees one moment. They take no locks: if anything
// that fn has read has changed by the time it commits, fn runs again, up to 100 times
// and then ErrConflict. So fn must be repeatable.
//
// Inside another transaction, Transact is a savepoint: if fn fails, only its own
// writes are taken back. No other goroutine may use the transaction meanwhile.
func (db *DB) Transact(ctx context.Context, fn func(ctx context.Context) error) error {
	if db == nil || fn == nil {
		return fault.New(ErrInvalid, "a transaction needs a DB and a function")
	}
	own := (*core.DB)(db)
	return observe(ctx, own, "Transact", "", func(ctx context.Context) error {
		return own.Transact(ctx, fn)
	})
}
