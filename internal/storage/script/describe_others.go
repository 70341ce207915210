package script

import (
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// What a table's script has to do with other clients: its change log, their locks, and their large writes.

// Log renders the arguments of open_log, if the script keeps the table's log. One that works on a
// single index changes no row, and nobody reads a table that is being purged.
func (d *description) Log() string {
	const logged = changing | OpSweep | OpPad | OpFillPending | OpVerify | OpLarge
	if d.table.Clock == "" || d.linker.Uses&logged == 0 {
		return ""
	}
	names := []string{d.table.Clock, d.table.ClockField, d.table.Keys.Log(), d.table.LogSettings[0]}
	return strings.Join(append(each(names, quote), d.table.LogSettings[1:]...), ", ")
}

// Yields reports whether the script gives way to locks. A follower does not, since its source
// has decided the order, and a large write has locked its tables whole.
func (d *description) Yields() bool {
	return !d.table.Hidden && d.linker.Uses&changing != 0 && d.linker.Uses&(OpAdvance|OpLarge) == 0
}

// Owned reports whether the script's batches name the owner of their locks.
func (d *description) Owned() bool { return d.linker.Uses&OpOwn != 0 }

// Locks renders the key of the table's locks.
func (d *description) Locks() string { return quote(d.table.Keys.Locks()) }

// Undo renders the key in which a large write keeps old rows.
func (d *description) Undo() string { return quote(d.table.Keys.Undo()) }

// Neighbours lists the revision fields of the tables that must not be closed, since foreign keys read them.
func (d *description) Neighbours() string {
	if !d.Yields() && d.linker.Uses&OpLarge == 0 {
		return ""
	}
	return strings.Join(each(d.table.Neighbours, quote), ", ")
}

// Readable lists the indexes as a footprint numbers them.
func (d *description) Readable() []indexDescription {
	out := make([]indexDescription, len(d.table.Def.Indexes))
	for i, ix := range d.table.Def.Indexes {
		out[i] = d.index(ix)
	}
	return out
}

// Compared renders what extent.lua compares of a row: its entry, or in a score index its score.
func (d indexDescription) Compared(row string) string {
	entry := d.Entry(row)
	if d.index.Traits().Order == schema.ByScore {
		return entry + " and " + d.Score(entry)
	}
	return entry
}
