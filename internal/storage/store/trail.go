package store

import (
	"context"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/changelog"
)

// Trail is what tells whether a copy of a table is current: the table's revision, and its change log.
type Trail struct {
	Log *changelog.Log
	// The hash Guard has Revision under Field, for as long as the definition lasts.
	Guard, Field, Revision string
}

// Trail returns that of a table. It reports false if the table may change and leave none.
func (v *View) Trail(t *schema.Table) (Trail, bool) {
	own, err := v.bound(t)
	if err != nil || own.Hidden || own.Revision == "" || v.oldFormat {
		return Trail{}, false
	}
	return Trail{Log: own.log, Guard: own.guards[0], Field: own.field, Revision: own.Revision}, true
}

// ReloadCopies has every process that keeps a table resident read it from Redis again.
func (v Upkeep) ReloadCopies(ctx context.Context, t *schema.Table) error {
	trail, ok := v.Trail(t)
	if !ok || t.Partitioned() || t.Part > 0 {
		return nil
	}
	// Large writes may follow each other, but a damaged clock could show one for ever.
	const attempts = 100
	for range attempts {
		// This waits for a large write. And a table that has been dropped must get no log again.
		if err := v.confirmStale(ctx, v.tables[t]); err != nil {
			return err
		}
		if done, err := trail.Log.Reload(ctx); done || err != nil {
			return err
		}
	}
	return fault.New(fault.ErrConflict, "large writes keep its resident rows from being loaded anew; try again").
		InTable(t.Name())
}

// Check reads the table's field of Guard. It says whether the definition is the same, and whether
// the table is open, which it is not during a large write.
func (t *Trail) Check(reply *rueidis.RedisMessage) (same, open bool) {
	revision, closer := readRevision(reply)
	return revision == t.Revision, closer == ""
}

// Behind reports whether the snapshot needs a Sync to know where it stands in a table's log.
func (r SnapshotReader) Behind(part *schema.Table) bool {
	moment, past := r.snapshot.Of(r.view.tables[part].log)
	return moment.Starting() || !past.Exact()
}
