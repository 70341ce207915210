package core

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Relay delivers the messages of a transaction that has just committed. What it cannot
// deliver stays in the outbox for others, so it has no error to report.
type Relay func(context.Context, *DB, outbox.Batch)

// Post adds a message to the transaction on behalf of a call on db. See package outbox.
func (t *Transaction) Post(db *DB, words []string, relay Relay) error {
	return t.Share(db, func(tx *txn.Tx) (err error) {
		before := t.messages
		tx.OnRollback(func() { t.messages = before })
		t.relay = relay
		t.messages, err = before.With(words)
		return err
	})
}

// post commits an ended transaction if it has messages, and delivers them.
func (t *Transaction) post(ctx context.Context) error {
	if t.messages.Empty() {
		return nil
	}
	batch, err := t.tx.CommitPosting(ctx, t.messages, t.db.outboxes)
	if err == nil {
		t.relay(ctx, t.db, batch)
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
	// The catalog covers an entry that a failover has taken from the registry.
	listed, err := db.outboxes.List(ctx)
	all := slices.Concat(v.Outboxes(), listed)
	slices.Sort(all)
	return slices.Compact(all), err
}
