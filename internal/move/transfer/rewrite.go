package transfer

import (
	"context"
	"hash/maphash"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/store"
)

// A script may change the rows of a table that exists. It does so on a copy, which takes the
// place of those rows only if nobody else has changed them meanwhile.

// seed is random, so that no data can be made to collide.
var seed = maphash.MakeSeed()

// Digest sums up the values of a row's declared columns as they are stored.
func Digest(t *schema.Table, row schema.Row) uint64 {
	var h maphash.Hash
	h.SetSeed(seed)
	var room [64]byte
	for i, v := range row[:t.Visible()] {
		size := -1
		if !v.IsNull() {
			size, _ = h.Write(t.Columns[i].Type.AppendFormat(room[:0], v))
		}
		maphash.WriteComparable(&h, size)
	}
	return h.Sum64()
}

// rowSum is the sum of the digests of some rows, in any order.
type rowSum uint64

// stageRows adds all rows of a table to a staged one with the same columns.
func stageRows(ctx context.Context, v *store.View, t *schema.Table, to *stage.Table) (sum rowSum, err error) {
	shape := to.NewShape(stage.Shape{
		Source: "table " + t.Name(), Numbered: true, Columns: to.ColumnNames(), Decode: stage.Stored, Author: schema.Copier,
	})
	cells := make([]stage.Cell, t.Visible())
	for rows, err := range v.Reader().Walk(ctx, t) {
		if err != nil {
			return 0, err
		}
		for _, row := range rows {
			sum += rowSum(Digest(t, row))
			for i := range cells {
				cells[i] = stage.StoredCell(t.Columns[i].Type, row[i])
			}
			if err := to.Add(shape, int(to.Count()+1), cells); err != nil {
				return 0, err
			}
		}
	}
	return sum, nil
}

// empty removes the rows that a load began with, which must be those that the script saw.
func empty(ctx context.Context, load *catalog.Load, seen rowSum) error {
	t := load.Table()
	var sum rowSum
	for rows, err := range load.View().Reader().Walk(ctx, t) {
		if err != nil {
			return err
		}
		ops := make([]store.Op, len(rows))
		for i, row := range rows {
			sum += rowSum(Digest(t, row))
			ops[i] = store.Op{Kind: store.Delete, Table: t, Key: t.KeyOf(row), Unchecked: true}
		}
		if _, err := load.Apply(ctx, ops...); err != nil {
			return err
		}
	}
	if sum != seen {
		return fault.New(fault.ErrConflict, "its rows changed while the script ran; nothing was imported, so run it again").InTable(t.Name())
	}
	return nil
}
