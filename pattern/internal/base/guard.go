package base

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/redis/conn"
)

// CheckWrite refuses the context of a transaction. Every method of Handle that
// writes calls it.
func (h *Handle) CheckWrite(ctx context.Context) error {
	if core.TransactionOf(ctx) == nil {
		return nil
	}
	return h.Errorf(fault.ErrUnsupported, "a write cannot join a transaction: make it after Transact has returned, "+
		"or give it the outer context to have it run at once, on every attempt")
}

// Outside returns ctx without its transaction. It is for the writes behind a read,
// and for others that are harmless to repeat and need not be taken back.
func Outside(ctx context.Context) context.Context { return core.WithoutTransaction(ctx) }

// CheckStore is Check for a call that stores data: it also refuses a server that can evict any
// key. Calls that read or remove data do not, so that such a server can be emptied.
func (h *Handle) CheckStore(ctx context.Context, errs ...error) error {
	if err := h.Check(errs...); err != nil {
		return err
	}
	return h.Wrap(h.Conn.RefuseEviction(ctx, conn.EvictsAll, "this pattern"))
}
