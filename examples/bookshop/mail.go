package main

import (
	"context"
	"log/slog"

	"github.com/relkey/relkey/pattern/queue"
)

// confirmOrder tells the buyer of an order. Its job was pushed in the order's transaction,
// so the order is there.
func (s *shop) confirmOrder(ctx context.Context, job queue.Item[string]) error {
	o, err := s.orders.Get(ctx, job.Value)
	if err != nil {
		return err
	}
	return s.sendMail(ctx, o)
}

// logMail stands for a mail service. A job may run twice, so a real one would get the
// order's id as its key against repeats.
func logMail(ctx context.Context, o order) error {
	slog.InfoContext(ctx, "thank you for your order", "user", o.UserID, "order", o.ID, "cents", o.Cents)
	return nil
}
