package catalog

import (
	"context"

	"github.com/relkey/relkey/internal/base/fault"
)

// checkExistingValues looks at the values that other programs have left in the rows
// under the names of new columns. A column takes those in, but must not overwrite them.
func (a *alteration) checkExistingValues(ctx context.Context) error {
	var columns []int
	for i, c := range a.next.Columns {
		// In a table that relkey has filled, adding a NULL column is worth no visit to each row.
		if a.old.Position(c.Stored) < 0 && (a.old.Def.Adopted || !initial(c, a.options.Zone).IsNull()) {
			columns = append(columns, i)
		}
	}
	if len(columns) == 0 {
		return nil
	}
	found, err := a.future.Upkeep().Occupied(ctx, a.next, columns)
	if err != nil {
		return err
	}
	for _, i := range columns {
		if c := a.next.Columns[i]; found[i] != "" && !initial(c, a.options.Zone).IsNull() {
			return fault.New(fault.ErrDuplicate, "key %q has a value of that name already, which would be overwritten; "+
				"add the column as NULL with no default, which takes in such values, and then modify it", found[i]).InColumn(a.old.Name(), c.Name)
		}
	}
	return nil
}

func (c *Catalog) exists(ctx context.Context, key string) (bool, error) {
	reply, err := c.conn.Read(ctx, c.conn.B().Exists().Key(key).Build())
	if err != nil {
		return false, err
	}
	return reply.AsBool()
}
