package frontend

// A change of a definition fails the transactions that use the old one. So, like MySQL with its
// metadata locks, a statement that makes one first waits for those that hold locks in its way.

import (
	"context"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/store"
)

// runInTurn is run once the transactions and LOCK TABLES that are in the step's way have ended.
func (d *definer) runInTurn(ctx context.Context, step Step) error {
	run := func() error {
		return d.session.engine.db.Conn().Bulk(ctx, func(ctx context.Context) error { return d.run(ctx, step) })
	}
	changed, referred := tablesOf(step)
	changed = slices.DeleteFunc(changed, d.session.isTemporary)
	if isTemporary(step) || len(changed)+len(referred) == 0 {
		return run()
	}
	view, err := d.cat.Refresh(ctx)
	if err != nil {
		return err
	}
	modes := definitionLocks(view, changed, referred)
	maps.DeleteFunc(modes, func(part *schema.Table, _ lock.Mode) bool { return !d.isContended(ctx, view, part) })

	owner := view.NewOwner()
	defer owner.Close(ctx)
	patient := lock.WithPatience(ctx, d.session.settings.seconds("lock_wait_timeout"))
	if err := view.LockTables(patient, owner, modes); err != nil {
		return err
	}
	if _, online := step.(*AlterTable); online {
		// Others go on writing while an index is built.
		owner.Close(ctx)
	}
	return run()
}

// isContended reports whether a table or partition has locks, unless the session's own LOCK TABLES has taken it.
func (d *definer) isContended(ctx context.Context, view *store.View, part *schema.Table) bool {
	key, own := view.Keys(part).Locks(), d.session.tableLocks
	if own != nil && own.Count(key) > 0 {
		return false
	}
	// Locks that cannot be read must not keep a damaged table from being dropped.
	holders, _ := lock.Holders(ctx, view.Conn(), key, lock.Whole)
	return len(holders) > 0
}

// tablesOf returns the tables that a step changes, and those that a new table refers to.
func tablesOf(step Step) (changed, referred []string) {
	switch st := step.(type) {
	case *CreateTable:
		if st.Replace {
			changed = []string{st.Def.Name}
		}
		for _, fk := range st.Def.ForeignKeys {
			referred = append(referred, fk.Parent)
		}
	case *AlterTable:
		changed = []string{st.Table}
	case *Truncate:
		changed = []string{st.Table}
	case *DropTables:
		changed = slices.Clone(st.Tables)
	case *ddl.Rename:
		for _, pair := range st.Pairs {
			changed = append(changed, pair[0])
		}
	}
	return changed, referred
}

// definitionLocks returns the mode for each table or partition. A change also reaches the
// writers at the other end of a foreign key. Names of no table are left to the statement.
func definitionLocks(view *store.View, changed, referred []string) map[*schema.Table]lock.Mode {
	for _, name := range changed {
		t, err := view.Table(name)
		if err != nil {
			continue
		}
		for _, r := range slices.Concat(view.Parents(t), view.Children(t)) {
			referred = append(referred, r.Parent, r.Child.Name())
		}
	}
	modes := map[*schema.Table]lock.Mode{}
	add := func(names []string, mode lock.Mode) {
		for _, name := range names {
			t, err := view.Table(name)
			if err != nil {
				continue
			}
			for _, part := range view.Parts(t) {
				modes[part] = mode
			}
		}
	}
	add(referred, lock.Shared)
	add(changed, lock.Exclusive)
	return modes
}
