package history

import (
	"fmt"
	"slices"
)

// version is a state of a row. Its first is that it does not exist, by no writer.
type version struct {
	Row
	exists bool
}

// span is a run of versions of a row: from the transaction that wrote the first, until the
// one that replaced the last. Either is 0 if there is none.
type span struct{ from, until int64 }

// absence is a row that a read has not returned. So the reader saw a version in one of the spans.
type absence struct {
	reader, row int64
	spans       []span
}

type checker struct {
	*graph
	// versions has each row's, in order.
	versions map[int64][]version
	// open are the absences that more than one span may still explain.
	open []absence
}

// Check returns why committed transactions, which began with an empty table, have no serial
// order. It never rejects ones that have. It may pass ones that have none, if only trying
// every explanation of their missing rows together would show that.
func Check(committed []Transaction) error {
	c := &checker{graph: newGraph(committed), versions: map[int64][]version{}}
	if err := c.orderWrites(committed); err != nil {
		return err
	}
	for _, tx := range committed {
		for _, earlier := range tx.After {
			c.order(earlier, tx.ID, "acknowledged first", 0)
		}
		for _, read := range tx.Reads {
			if err := c.orderRead(tx.ID, read); err != nil {
				return err
			}
		}
	}
	for settled := false; !settled; settled = !c.grown {
		if err := c.connect(); err != nil {
			return err
		}
		if err := c.narrowAbsences(); err != nil {
			return err
		}
	}
	return nil
}

// orderWrites puts each row's versions in a line.
func (c *checker) orderWrites(committed []Transaction) error {
	type replaced struct{ row, version int64 }
	successors := map[replaced]version{}
	for _, tx := range committed {
		for _, w := range tx.Writes {
			old := replaced{w.ID, w.Replaces}
			if rival, taken := successors[old]; taken {
				return fmt.Errorf("a lost update: %d and %d both replace version %d of row %d",
					rival.Version, tx.ID, w.Replaces, w.ID)
			}
			successors[old] = version{Row{w.ID, w.K, tx.ID}, !w.Deletes}
			c.versions[w.ID] = []version{{}}
		}
	}
	for row := range c.versions {
		old := replaced{row, 0}
		for next, found := successors[old]; found; next, found = successors[old] {
			delete(successors, old)
			c.order(old.version, next.Version, "overwritten", row)
			c.versions[row] = append(c.versions[row], next)
			old.version = next.Version
		}
	}
	for old, next := range successors {
		return fmt.Errorf("a dirty write: %d replaces version %d of row %d, which was not committed",
			next.Version, old.version, old.row)
	}
	return nil
}

func (c *checker) orderRead(reader int64, read Read) error {
	returned := map[int64]bool{}
	for _, row := range read.Rows {
		versions := c.versions[row.ID]
		place := slices.Index(versions, version{row, true})
		switch {
		case place < 0:
			return fmt.Errorf("a dirty read: %d has read %+v, which was not committed", reader, row)
		case returned[row.ID] || !read.matches(row):
			return fmt.Errorf("a wrong answer: %d has read %+v", reader, read)
		}
		returned[row.ID] = true
		c.order(row.Version, reader, "read", row.ID)
		if place+1 < len(versions) {
			c.order(reader, versions[place+1].Version, "changed after the read of", row.ID)
		}
	}
	for row, versions := range c.versions {
		if returned[row] {
			continue
		}
		if spans := spansOutside(read, versions); spans[0] != (span{}) {
			c.open = append(c.open, absence{reader, row, spans})
		}
	}
	return nil
}

// spansOutside returns the runs of a row's versions that a read would not return.
func spansOutside(read Read, versions []version) []span {
	var spans []span
	inside := true
	for _, v := range versions {
		matches := v.exists && read.matches(v.Row)
		if inside && !matches {
			spans = append(spans, span{from: v.Version})
		} else if matches && !inside {
			spans[len(spans)-1].until = v.Version
		}
		inside = matches
	}
	return spans
}

// narrowAbsences drops the spans that a reader cannot lie in, and puts it within the rest.
func (c *checker) narrowAbsences() error {
	var open []absence
	for _, a := range c.open {
		a.spans = slices.DeleteFunc(a.spans, func(s span) bool {
			// A transaction reads before it writes.
			return s.from == a.reader || c.precedes(a.reader, s.from) || c.precedes(s.until, a.reader)
		})
		if len(a.spans) == 0 {
			return fmt.Errorf("a phantom: %d has missed row %d, whose versions are %+v", a.reader, a.row, c.versions[a.row])
		}
		c.order(a.spans[0].from, a.reader, "took away", a.row)
		c.order(a.reader, a.spans[len(a.spans)-1].until, "missed", a.row)
		if len(a.spans) > 1 {
			open = append(open, a)
		}
	}
	c.open = open
	return nil
}
