package verify

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/store"
)

var flawKinds = [...]string{store.FlawType: WrongType, store.FlawValue: BadValue, store.FlawFormat: BadFormat}

// locate reads an index member, or returns nil if it is no row's.
func (c *checker) locate(ix *schema.Index, tuple schema.Row, member string) schema.Row {
	probe, err := c.keys.Locate(ix, tuple, member)
	if err != nil || slices.ContainsFunc(c.table.Key, func(column int) bool {
		anyCopy := c.table.Layout == schema.Link && c.table.Columns[column].Hidden && ix.Groups()
		return probe[column].IsNull() && !anyCopy
	}) {
		return nil
	}
	return probe
}

// listed checks the row of a member of ##rows.
func (c *checker) listed(member string) *question {
	primary := c.table.Primary
	stray := func() *question { return c.held(primary, c.keys.Index(primary, nil), nil, member) }
	if probe := c.locate(primary, nil, member); probe != nil && c.keys.Member(primary, probe) == member {
		return c.row(probe, stray)
	}
	return stray()
}

// row checks a row's values, and goes on to its entries and parents. If there is
// no such row, it goes on to absent.
func (c *checker) row(probe schema.Row, absent func() *question) *question {
	counted := false
	reads := c.view.Upkeep().RowReads(c.table, probe)
	own := len(reads)
	if c.Row != nil {
		reads = append(reads, c.view.Upkeep().FieldReads(c.table, probe)...)
	}
	q := ask(func(seen []store.Reading) verdict {
		s := c.view.Upkeep().Examine(c.table, probe, seen[:own])
		v := verdict{fix: s.Reformat}
		for _, flaw := range s.Flaws {
			p := newProblem(flawKinds[flaw.Kind], c.table, nil, flaw.Key, "%s", flaw.Message)
			p.Repairable = p.Kind == BadFormat
			if flaw.Column >= 0 {
				p.Column = c.table.Columns[flaw.Column].Name
			}
			v.problems = append(v.problems, p)
		}
		if s.Retime != nil {
			p := newProblem(Missing, c.table, nil, c.view.Upkeep().RowKey(c.table, probe), "its deadline or its copy does not follow its key")
			p.Repairable = true
			v.problems, v.fix = append(v.problems, p), slices.Concat(v.fix, s.Retime)
		}
		if s.Row != nil {
			if !counted {
				c.summary.Rows, counted = c.summary.Rows+1, true
				c.tell(s, seen[own:])
			}
			c.noteIDs(s.Row)
			v.problems = slices.Concat(v.problems, c.misplaced(s.Row), c.brokenRules(s))
			v.next = append(c.parents(s, false), c.glance(s))
		} else if !s.Opaque && absent != nil {
			v.next = append(v.next, absent())
		}
		return v
	}, reads...)
	q.Plain = len(reads) == 1 && c.view.Upkeep().HasSmallRows(c.table, roundSize)
	return q
}

// tell passes a row to Options.Row. fields is the reading of FieldReads, or empty.
func (c *checker) tell(row *store.Specimen, fields []store.Reading) {
	if c.Row == nil {
		return
	}
	var undescribed []string
	if len(fields) > 0 {
		undescribed = c.view.Upkeep().Undescribed(c.table, fields[0])
	}
	c.Row(c.table, row, undescribed)
}

// glance looks for the entries that a row had a moment ago. It only raises suspicions.
func (c *checker) glance(s *store.Specimen) *question {
	var entries []store.Entry
	var reads []store.Command
	for _, ix := range c.indexes {
		if !s.Knows(ix.Columns) {
			continue
		}
		for _, e := range c.view.Upkeep().Entries(c.table, ix, s.Row) {
			entries, reads = append(entries, e), append(reads, e.Read())
		}
	}
	return askPlainly(func(seen []store.Reading) (v verdict) {
		for i, e := range entries {
			if e.Matches(seen[i]) {
				c.noteSound(e)
			} else {
				v.next = append(v.next, c.entry(e, s.Row))
			}
		}
		return v
	}, reads...)
}

// noteIDs keeps the highest value of each column that counts up.
func (c *checker) noteIDs(row schema.Row) {
	for column := range c.table.Columns {
		def := &c.table.Columns[column]
		if (def.Auto || def.Hidden) && !row[column].IsNull() && row[column].Sign() > 0 {
			c.highest[column] = max(c.highest[column], row[column].Uint64())
		}
	}
}

// counters checks the id counters. One never falls below an id that has been
// stored, so it does not matter whether that row still exists.
func (c *checker) counters() (questions []*question) {
	if auto := c.table.Auto(); auto >= 0 && c.table.Part == 0 {
		questions = append(questions, c.counter(c.keys.Seq(), c.highest[auto]))
	}
	if c.table.Keyless() && c.table.Layout != schema.Link {
		questions = append(questions, c.counter(c.keys.RowIDs(), c.highest[c.table.Visible()]))
	}
	return questions
}

func (c *checker) counter(key string, highest uint64) *question {
	fix := store.Command{"SET", key, strconv.FormatUint(highest, 10)}
	if highest == 0 {
		fix = store.Command{"UNLINK", key}
	}
	return ask(func(seen []store.Reading) verdict {
		cell := seen[0].First()
		last, err := strconv.ParseUint(cell.Text, 10, 64)
		switch {
		case seen[0].WrongType:
			return found(newProblem(WrongType, c.table, nil, key, "the id counter is not a string"), fix)
		case cell.Present && (err != nil || strconv.FormatUint(last, 10) != cell.Text):
			p := newProblem(BadValue, c.table, nil, key, "the id counter holds %s", value.Text(cell.Text).Brief())
			return found(p, fix)
		case !cell.Present && highest > 0:
			return found(newProblem(Behind, c.table, nil, key, "it does not exist, and a row has id %d", highest), fix)
		case last < highest:
			return found(newProblem(Behind, c.table, nil, key, "it is at %d, and a row has id %d", last, highest), fix)
		}
		return verdict{}
	}, store.Command{"GET", key})
}

// deadline checks that a member of ##expiry has a row.
func (c *checker) deadline(member string) *question {
	e := store.Entry{Type: "zset", Key: c.keys.Expiry(), Member: member}
	reads := []store.Command{e.Read()}
	probe, err := c.keys.ParseID(member)
	if err != nil || c.keys.ID(probe) != member || slices.ContainsFunc(c.table.KeyOf(probe), value.Value.IsNull) {
		probe = nil
	}
	return ask(func(seen []store.Reading) verdict {
		if s := c.examine(probe, seen[1:]); !e.Found(seen[0]) || s.Row != nil || s.Opaque {
			return verdict{}
		}
		p := newProblem(Dangling, c.table, nil, e.Key, "there is a deadline for %.200q, and no such row", member)
		if c.table.Def.Options.RedisExpiry {
			return found(p, e.Remove(), store.Command{"HDEL", c.keys.Copies(), member})
		}
		return found(p, e.Remove())
	}, append(reads, c.reads(probe)...)...)
}

// reads and examine are the view's, for a probe that may be nil.
func (c *checker) reads(probe schema.Row) []store.Command {
	if probe == nil {
		return nil
	}
	return c.view.Upkeep().RowReads(c.table, probe)
}

func (c *checker) examine(probe schema.Row, seen []store.Reading) *store.Specimen {
	if probe == nil {
		return &store.Specimen{}
	}
	return c.view.Upkeep().Examine(c.table, probe, seen)
}
