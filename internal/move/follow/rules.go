package follow

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/follow/feed"
	"github.com/relkey/relkey/internal/storage/store"
)

// leaveRulesToSource takes out what the source computes and enforces. Keys on expressions
// stay, for queries, but are not unique.
func leaveRulesToSource(def *schema.Definition) {
	def.Checks = nil
	for i := range def.Columns {
		c := &def.Columns[i]
		c.Generated, c.Virtual, c.DefaultExpression, c.Check = nil, false, nil, nil
	}
	for i := range def.Indexes {
		switch ix := &def.Indexes[i]; {
		case !ix.HasExpression():
			ix.Parts = nil
		case ix.Kind == schema.Unique:
			ix.Kind, ix.Where = schema.Sorted, nil
		}
	}
}

// recall fills in the long values that PostgreSQL leaves out of the last of some changes,
// if a key on an expression may need them.
func recall(ctx context.Context, v *store.View, t *schema.Table, changes []feed.Change) error {
	c := &changes[len(changes)-1]
	if !slices.Contains(c.Kept, true) || len(t.Computed) == 0 || t.Keyless() {
		return nil
	}
	before, err := rowBefore(ctx, v, t, changes)
	if before == nil {
		return err
	}
	for column := range c.New {
		if c.Kept[column] {
			c.New[column] = before[column]
		}
	}
	c.Kept = make([]bool, len(c.New))
	return nil
}

// rowBefore returns the row that the last of some changes is about, which an earlier one may have written.
func rowBefore(ctx context.Context, v *store.View, t *schema.Table, changes []feed.Change) (schema.Row, error) {
	last := len(changes) - 1
	key := t.KeyOf(changes[last].Old)
	for _, earlier := range slices.Backward(changes[:last]) {
		if earlier.Table == changes[last].Table && earlier.New != nil && slices.Equal(t.KeyOf(earlier.New), key) {
			return earlier.New, nil
		}
	}
	rows, err := v.Reader().Get(ctx, t, t.Primary, []schema.Row{key})
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}
