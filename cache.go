package relkey

import (
	"reflect"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
)

// getCached is Get through the cache. Its result may be shared, and is only to be copied.
// The connection's memo keeps the struct itself if copies of it are independent, and
// else the row that it is decoded from.
func getCached[T any](c call, by []string, key any) (*T, error) {
	var kept any
	memoTable := c.memoTable(by, key)
	if memoTable != nil {
		kept = c.db.Conn().Recall(memoTable, key)
	}
	if row, ready := kept.(*T); ready {
		return row, nil
	}
	l, tuple, err := c.locate(by, key)
	stored, known := kept.(schema.Row)
	var basis conn.Basis
	if err == nil && !known {
		stored, basis, err = c.view.Reader().Cached(c.ctx, c.Table, l.index, tuple)
	}
	if err != nil {
		return nil, err
	} else if stored == nil {
		return nil, l.notFound(tuple)
	}
	row := new(T)
	if err := c.Decode(structOf(row), stored); err != nil || known || memoTable == nil {
		return row, err
	}
	kept = stored
	if c.Flat {
		kept = row
	}
	size := int(reflect.TypeFor[T]().Size()) + tuple[0].Size()
	for _, v := range stored {
		size += v.Size()
	}
	c.db.Conn().Remember(memoTable, key, kept, size, basis)
	return row, nil
}

// memoTable returns where the memo has the rows for such a key, or nil. It takes the keys of
// one column that cannot change behind its back: integers, strings and arrays of bytes.
func (b *binding) memoTable(by []string, key any) *conn.MemoTable {
	v := reflect.ValueOf(key)
	byteArray := v.Kind() == reflect.Array && v.Type().Elem().Kind() == reflect.Uint8
	if !v.CanInt() && !v.CanUint() && v.Kind() != reflect.String && !byteArray {
		return nil
	}
	if by == nil {
		return &b.memoTables[len(b.Table.Columns)]
	} else if len(by) == 1 {
		if column, found := b.Table.Column(by[0]); found {
			return &b.memoTables[column]
		}
	}
	return nil
}
