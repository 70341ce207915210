package frontend

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/sql/syntax"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/txn"
)

// Under a server, a transaction has a part for each database that it uses. They have the
// same savepoints, and at most one has writes, since no commit spans namespaces.

// turnTo makes tx the part for a catalog, or nil if there is none yet.
func (t *transaction) turnTo(cat *catalog.Catalog) {
	if t.catalog != nil && t.catalog != cat {
		if t.others == nil {
			t.others = map[*catalog.Catalog]*txn.Tx{}
		}
		t.others[t.catalog], t.tx = t.tx, t.others[cat]
		delete(t.others, cat)
	}
	t.catalog = cat
}

func (t *transaction) parts() []*txn.Tx {
	if t.tx == nil {
		return nil
	}
	return slices.AppendSeq([]*txn.Tx{t.tx}, maps.Values(t.others))
}

// checkOnlyWriter refuses a write if another part has one.
func (t *transaction) checkOnlyWriter() error {
	for _, other := range t.others {
		if other.HasWrites() {
			return syntax.Unsupported("a transaction that writes to two databases")
		}
	}
	return nil
}

// commit applies the part that has writes, and then frees the locks of the others.
func (t *transaction) commit(ctx context.Context) error {
	parts := t.parts()
	writer := parts[max(0, slices.IndexFunc(parts, (*txn.Tx).HasWrites))]
	_, err := writer.Commit(ctx)
	for _, part := range parts {
		if part != writer {
			part.Close(context.WithoutCancel(ctx))
		}
	}
	return err
}
