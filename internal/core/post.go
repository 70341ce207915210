package core

import (
	"context"

	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Courier delivers the letters of a transaction that has just committed. What it cannot
// deliver stays in the outbox for others, so it has no error to report.
type Courier func(context.Context, *DB, outbox.Parcel)

// Post adds a letter to the transaction on behalf of a call on db. See package outbox.
func (t *Transaction) Post(db *DB, words []string, courier Courier) error {
	return t.Share(db, func(tx *txn.Tx) (err error) {
		before := t.letters
		tx.OnRollback(func() { t.letters = before })
		t.courier = courier
		t.letters, err = before.With(words)
		return err
	})
}

// post commits an ended transaction if it has letters, and delivers them.
func (t *Transaction) post(ctx context.Context) error {
	if t.letters.Empty() {
		return nil
	}
	parcel, err := t.tx.CommitPosting(ctx, t.letters)
	if err == nil {
		t.courier(ctx, t.db, parcel)
	}
	return err
}

// Outboxes names the namespace's outboxes. On Cluster each slot with tables has its own.
func (db *DB) Outboxes(ctx context.Context) ([]string, error) {
	if !db.conn.Cluster() {
		return []string{db.space.Outbox()}, nil
	}
	v, err := db.catalog.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return v.Outboxes(), nil
}
