package changelog

import (
	"context"
	"errors"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/index"
)

// Past is how one table or partition differs from what it was at a snapshot.
type Past struct {
	log *Log
	// head is the position up to which the log has been read. Once exact is set, it is that of
	// the table's entry; before, it is the snapshot's.
	head  Position
	exact bool
	// base is the head before the first of the changes.
	base Position
	// rows has the rows that have changed, by keys.Table.ID. It and history are nil while none has.
	rows    map[string]versions
	history *index.History
	size    int
	// reloaded is set once it has taken in a Reload.
	reloaded bool
	// err says why the table cannot be read at the snapshot any more.
	err error
}

// versions are a row at the snapshot, and after its latest change. Either may be nil.
type versions struct {
	was, is schema.Row
	// deadline is that of was.
	deadline int64
}

// errForked means that the server's log is not the one that has been read so far.
var errForked = errors.New("the log has forked")

// Head returns the position of the latest entry that has been taken in.
func (p *Past) Head() Position { return p.head }

// Err returns the reason why the table cannot be read at the snapshot, if there is one.
func (p *Past) Err() error { return p.err }

// History returns how the indexes have changed. It is nil if no row has.
func (p *Past) History() *index.History { return p.history }

// Row returns a row as it was at the snapshot, if it has changed since. The caller must not change it.
func (p *Past) Row(id string) (was schema.Row, changed bool) {
	v, changed := p.rows[id]
	return v.was, changed
}

// Deadline returns the one that a row had at the snapshot, or 0, if the row has changed since.
func (p *Past) Deadline(id string) (millis int64, changed bool) {
	v, changed := p.rows[id]
	return v.deadline, changed
}

// Any reports whether some row that has changed passes a test of its version at the snapshot and its latest.
func (p *Past) Any(test func(was, is schema.Row) bool) bool {
	for _, v := range p.rows {
		if test(v.was, v.is) {
			return true
		}
	}
	return false
}

// stepBack moves a past that has no changes yet to before a large write, if that has begun
// earlier. It had not committed at the snapshot, so none of it may show.
func (p *Past) stepBack(since Position) (moved bool) {
	moved = since > 0 && since <= p.head
	if moved {
		p.head, p.exact = since-1, true
	}
	return moved
}

// catchUp takes in the entries up to a head. Rows whose deadline is not after expired count as gone.
func (p *Past) catchUp(ctx context.Context, head, since Position, expired int64) error {
	if !p.exact {
		p.stepBack(since)
	}
	if head == p.head || head < p.head && !p.exact {
		p.head, p.exact = head, true
		return nil
	}
	chain, err := p.log.between(ctx, p.head, head)
	if err != nil {
		return err
	}
	if !p.exact && p.stepBack(chain[0].since) {
		return p.catchUp(ctx, head, since, expired)
	}
	if len(chain) == 0 || p.exact && chain[0].previous != p.head {
		// If the table has been emptied or replaced, this says so.
		if _, err := p.log.Read(ctx); err != nil {
			return err
		}
		return errForked
	}
	if p.rows == nil {
		p.base = chain[0].previous
	}
	for _, e := range chain {
		p.reloaded = p.reloaded || e.isReload()
		err := p.log.eachChange(e, func(c change) {
			if c.after != nil || c.deadline == 0 || c.deadline > expired {
				p.record(c)
			}
		})
		if errors.Is(err, errMalformed) {
			err = fault.New(fault.ErrDamaged, "%v", err).InTable(p.log.Keys.Table().Name())
		}
		if err != nil {
			return err
		}
		if p.size > MaxKept {
			return ErrOutrun
		}
	}
	p.head, p.exact = head, true
	return nil
}

func (p *Past) record(c change) {
	if p.rows == nil {
		p.rows, p.history = map[string]versions{}, index.NewHistory(p.log.Keys)
	}
	row := c.before
	if row == nil {
		row = c.after
	}
	id := p.log.Keys.ID(row)
	v, found := p.rows[id]
	if !found {
		v.was, v.deadline = c.before, c.deadline
		p.size += index.EntryOverhead + index.RowSize(c.before) + index.RowSize(c.after)
	}
	v.is = c.after
	p.rows[id] = v
	p.size += p.history.Record(c.before, c.after)
}
