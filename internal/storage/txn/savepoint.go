package txn

import (
	"slices"
	"strings"
)

// Mark is a point in a transaction's writes. It serves within one call; a point that
// is kept while the caller's code runs is a Savepoint.
type Mark struct{ log, undo, changed int }

// Mark returns the present point.
func (tx *Tx) Mark() Mark { return Mark{len(tx.log), len(tx.undo), tx.changed} }

// HasWrites reports whether there is anything to commit.
func (tx *Tx) HasWrites() bool { return len(tx.log) > 0 }

// Rewind takes back the writes since a mark. What was read stays pinned.
func (tx *Tx) Rewind(m Mark) {
	for _, undo := range slices.Backward(tx.undo[m.undo:]) {
		undo()
	}
	tx.log, tx.undo, tx.changed = tx.log[:m.log], tx.undo[:m.undo], m.changed
}

// OnRollback has undo called if the writes so far are taken back: by a rewind to an
// earlier point, or because an attempt of Run does not commit. The newest is called first.
func (tx *Tx) OnRollback(undo func()) { tx.undo = append(tx.undo, undo) }

// Savepoint is a point that a transaction can go back to. One with a name is SQL's.
// One without is a nested transaction, which must be released before the commit.
type Savepoint struct {
	name string
	mark Mark
}

func (p *Savepoint) named() bool { return p.name != "" }

// Savepoint sets a savepoint, in place of any other with its name.
func (tx *Tx) Savepoint(name string) *Savepoint {
	old := tx.FindSavepoint(name)
	tx.savepoints = slices.DeleteFunc(tx.savepoints, func(p *Savepoint) bool { return p == old })
	p := &Savepoint{name, tx.Mark()}
	tx.savepoints = append(tx.savepoints, p)
	return p
}

// CopySavepoints sets, at the present point, the savepoints that another transaction has by name.
func (tx *Tx) CopySavepoints(from *Tx) {
	for _, p := range from.savepoints {
		if p.named() {
			tx.Savepoint(p.name)
		}
	}
}

// FindSavepoint returns the savepoint with a name, or nil.
func (tx *Tx) FindSavepoint(name string) *Savepoint {
	for _, p := range tx.savepoints {
		if p.named() && strings.EqualFold(p.name, name) {
			return p
		}
	}
	return nil
}

// RollbackTo takes back the writes since a savepoint, which stays. Later ones with a
// name go, and nested transactions that are still open go on from here.
func (tx *Tx) RollbackTo(p *Savepoint) {
	i := slices.Index(tx.savepoints, p)
	tx.Rewind(p.mark)
	tx.dropNamedAfter(i)
	for _, later := range tx.savepoints[i+1:] {
		later.mark = p.mark
	}
}

// Release removes a savepoint, and the later ones with a name. The writes stay.
func (tx *Tx) Release(p *Savepoint) {
	i := slices.Index(tx.savepoints, p)
	tx.dropNamedAfter(i)
	tx.savepoints = slices.Delete(tx.savepoints, i, i+1)
}

func (tx *Tx) dropNamedAfter(i int) {
	kept := slices.DeleteFunc(tx.savepoints[i+1:], (*Savepoint).named)
	tx.savepoints = tx.savepoints[:i+1+len(kept)]
}

// hasNested reports whether a nested transaction is still open.
func (tx *Tx) hasNested() bool {
	return slices.ContainsFunc(tx.savepoints, func(p *Savepoint) bool { return !p.named() })
}
