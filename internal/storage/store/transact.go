package store

import (
	"cmp"
	"context"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/script"
)

// These three calls let package bulk write rows without a script.

// AllowsCommands reports whether code that can do certain things may write a table with plain
// commands. They check no foreign key, so the table's must be out of force, as a hidden table's are.
func (v Writer) AllowsCommands(t *schema.Table, can script.Features) bool {
	own := v.tables[t]
	return len(v.denied) == 0 && len(own.parents) == 0 && can.Cover(own.features)
}

// AdmitWhole is AdmitRow with the further checks that an insert makes of the row alone.
func (v Writer) AdmitWhole(t *schema.Table, given schema.Row) (schema.Row, error) {
	row, err := v.AdmitRow(t, given)
	if err != nil {
		return nil, err
	}
	return row, cmp.Or(index.CheckRow(t, row), checkSize(t, row))
}

// countStepSource is a job's step that does nothing but count.
var countStepSource = asJobStep("return 1")

// Transact runs a transaction only if the tables, which share a slot, are at the view's revisions.
// It is a step of the view's job, if there is one. It reports false if nothing was written.
func (v Writer) Transact(ctx context.Context, tx conn.Transaction, tables ...*schema.Table) (done bool, err error) {
	first, given := v.tables[tables[0]], len(tx.Reads)
	tx.Watch = first.guards[0]
	for _, t := range tables {
		tx.Reads = append(tx.Reads, v.conn.B().Hget().Key(tx.Watch).Field(v.tables[t].field).Build())
	}
	var counter Counter
	if v.job != nil {
		// The reads and the writes share a connection, so no restart or failover comes between.
		counter = v.job.counter(first)
		tx.Reads = append(tx.Reads, v.conn.B().Hget().Key(counter.Key).Field(v.job.progress.Token).Build())
		count := v.conn.B().Eval().Script(countStepSource).Numkeys(1).Key(tx.Watch)
		tx.Writes = append(tx.Writes, count.Arg(v.job.arguments(first, counter)...).Build())
	}
	allows := tx.Allows
	tx.Allows = func(replies []rueidis.RedisMessage) bool {
		for i, t := range tables {
			revision, err := replies[given+i].ToString()
			if err != nil || revision != v.tables[t].Revision {
				return false
			}
		}
		if v.job != nil {
			steps, _ := replies[len(replies)-1].AsInt64()
			if steps < counter.Steps {
				return false
			}
		}
		return allows(replies[:given])
	}
	replies, err := v.conn.Transact(ctx, tx)
	if replies != nil && v.job != nil {
		v.job.acknowledge(first)
	}
	return replies != nil, err
}
