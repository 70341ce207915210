package transfer

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/mysql"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/storage/store"
)

// Whether INSERT IGNORE skips a row depends on the rows at that place of the script, and decides
// the ids that follow. So it is settled when the statement is read, however many rows there are.

// sieve judges some rows of one INSERT IGNORE.
type sieve struct {
	*mysql.Ignoring
	table *schema.Table
	// own is nil if duplicates are left for the writer to skip.
	own     *ledger
	parents []parent
}

// parent is a foreign key that is checked, with the keys of the table that it refers to.
type parent struct {
	*schema.Reference
	ledger *ledger
}

func (w *workspace) Sift(ctx context.Context, in *mysql.Ignoring, records []stage.Record) error {
	table, err := in.Resolve(in.Table)
	if err != nil {
		return err
	}
	c, err := newConverter(in.Table, table, nil)
	if err != nil {
		return err
	}
	batch, failures := make([]item, len(records)), make([]error, len(records))
	for i, record := range records {
		batch[i] = item{slices.Clone(c.defaults), record}
		failures[i] = c.fill(batch[i])
		if failures[i] == nil && record.Shape.Author.Copies {
			failures[i] = table.CheckRow(batch[i].row, schema.Writing{Author: schema.Copier})
		}
	}
	s := &sieve{Ignoring: in, table: table}
	if err := s.findRivals(ctx, w, batch); err != nil {
		return err
	}
	if err := s.findParents(ctx, w, batch); err != nil {
		return err
	}
	for i, it := range batch {
		if err := s.pass(it, failures[i]); err != nil {
			return err
		}
	}
	return w.checkLedgers(ctx, in.Table)
}

// findRivals opens the table's own ledger. The rows of a dump need none, since nothing depends on their duplicates.
func (s *sieve) findRivals(ctx context.Context, w *workspace, batch []item) (err error) {
	wantsID := func(it item) bool { return s.table.Auto() >= 0 && it.row[s.table.Auto()].IsNull() }
	if !w.Upserts() && (!s.Restores || slices.ContainsFunc(batch, wantsID)) {
		s.own, err = w.ledger(ctx, s.Table, s.table)
	}
	if s.own == nil || err != nil {
		s.Unsure = true
		return err
	}
	return s.own.fetchRivals(ctx, batch)
}

// findParents leaves out a foreign key whose parent rows are not all known. It is checked at the end, as any is.
func (s *sieve) findParents(ctx context.Context, w *workspace, batch []item) error {
	if !s.ForeignKeys {
		return nil
	}
	for _, fk := range s.table.Def.ForeignKeys {
		source := w.Find(stage.Name{Schema: s.Table.Name.Schema, Table: fk.Parent})
		if source == nil || w.hidesRows(source) || source == s.Table && w.Upserts() {
			continue
		}
		table, err := s.Resolve(source)
		if err != nil {
			return err
		}
		reference, err := schema.Bind(s.table, fk, table)
		if err != nil {
			continue // The import will leave it out.
		}
		l, err := w.ledger(ctx, source, table)
		if err == nil && l != nil {
			err = s.addParent(ctx, parent{reference, l}, batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sieve) addParent(ctx context.Context, p parent, batch []item) error {
	s.parents = append(s.parents, p)
	if p.ledger.source == s.Table && s.own == nil {
		s.own = p.ledger
		if err := s.own.fetchRivals(ctx, batch); err != nil {
			return err
		}
	}
	return p.ledger.withBase(ctx, func(v *store.View, base *schema.Table) error {
		var tuples []schema.Row
		for _, it := range batch {
			if tuple := p.Lookup(it.row); tuple != nil {
				tuples = append(tuples, tuple)
			}
		}
		return p.ledger.fetch(ctx, v, base, p.Target, tuples)
	})
}

// pass keeps or skips a row. One that has failed for more than a check is kept, for the writer to reject.
func (s *sieve) pass(it item, failure error) error {
	if mysql.BreaksCheck(failure) && !s.IsOneRow() {
		s.Skip(it.record, failure, false)
		return nil
	}
	if failure != nil {
		return s.Keep(it.record)
	}
	if auto := s.table.Auto(); auto >= 0 && it.row[auto].IsNull() {
		it.row[auto] = value.Uint(max(s.Table.NextID, 1))
	}
	if why := s.refusal(it.row); why != nil {
		s.Skip(it.record, why, true)
		return nil
	}
	if err := s.Keep(it.record); err != nil || s.own == nil {
		return err
	}
	s.own.apply(it)
	s.own.read = s.Table.Mark()
	return nil
}

// refusal says which key keeps a row out, or is nil.
func (s *sieve) refusal(row schema.Row) error {
	if s.own != nil {
		if ix := s.own.clash(row); ix != nil {
			return store.DuplicateError(s.table, ix, row)
		}
	}
	for _, p := range s.parents {
		tuple := p.Lookup(row)
		if tuple == nil || p.ledger.has(p.Target, tuple) {
			continue
		}
		isOwnParent := p.ledger == s.own && s.own.digest(p.Target, tuple) == s.own.digest(p.Target, p.Target.Tuple(row))
		if !isOwnParent {
			return store.OrphanError(p.Reference, row)
		}
	}
	return nil
}
