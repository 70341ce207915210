package store

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/outbox"
	"github.com/relkey/relkey/internal/storage/script"
)

// Outbox names the outbox that the scripts of a table or partition can reach, or for nil the namespace's own.
func (v *View) Outbox(part *schema.Table) string {
	if part == nil || !v.conn.Cluster() {
		return v.space.Outbox()
	}
	return v.Keys(part).Space().Outbox()
}

// Outboxes names all the outboxes that a commit may use.
func (v *View) Outboxes() []string {
	all := []string{v.Outbox(nil)}
	for t := range v.tables {
		all = append(all, v.Outbox(t))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Post returns the operation that adds a batch to the outbox of a table or partition.
func Post(part *schema.Table, b outbox.Batch) Op {
	return controlOp(part, script.OpPost, b.Outbox, b.Text)
}

// cutPost parts some operations from the Post at their end, if there is one.
func cutPost(ops []Op) (rest, post []Op) {
	last := len(ops) - 1
	if last >= 0 && ops[last].Kind == control && ops[last].call.routine == script.OpPost {
		return ops[:last], ops[last:]
	}
	return ops, nil
}
