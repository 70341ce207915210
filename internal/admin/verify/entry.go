package verify

import (
	"fmt"
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// sortedSet checks the type of a table's sorted set, and asks about each member.
func (c *checker) sortedSet(ix *schema.Index, key string, each func(member string) *question) *question {
	return ask(func(seen []store.Reading) verdict {
		if seen[0].WrongType {
			return c.wrongType(ix, key, "zset")
		}
		return then(c.members("ZSCAN", key, "0", pageSize, each))
	}, store.Command{"ZCARD", key})
}

func (c *checker) wrongType(ix *schema.Index, key, want string) verdict {
	return found(newProblem(WrongType, c.table, ix, key, "the key is not a %s", want), store.Command{"UNLINK", key})
}

// held checks a member that was read from the index key for tuple. It is nil if that is known to be sound.
func (c *checker) held(ix *schema.Index, key string, tuple schema.Row, member string) *question {
	e := store.Entry{Index: ix, Type: ix.Traits().RedisType, Key: key, Member: member}
	if c.sound.has(e) {
		return nil
	}
	return c.entry(e, c.locate(ix, tuple, member))
}

// owed returns e as a row should have it, with its score, if it should.
func (c *checker) owed(e store.Entry, row schema.Row) (store.Entry, bool) {
	if row != nil {
		for _, own := range c.view.Upkeep().Entries(c.table, e.Index, row) {
			if own.Key == e.Key && own.Field == e.Field && own.Member == e.Member {
				return own, true
			}
		}
	}
	return e, false
}

// entry reads an entry together with the row that it stands for, which is nil if
// its member names none, and finds any disagreement between the two.
func (c *checker) entry(e store.Entry, probe schema.Row) *question {
	if probe != nil && c.table.RepeatsPairs() && e.Index.Groups() {
		// The entry stands for any copy of its pair.
		probe = slices.Clone(probe)
		probe[c.table.Visible()] = value.Value{}
	}
	return ask(func(seen []store.Reading) verdict {
		s := c.examine(probe, seen[1:])
		if seen[0].WrongType {
			v := c.wrongType(e.Index, e.Key, e.Type)
			v.mended = []*question{c.entry(e, probe)}
			return v
		} else if !s.Knows(e.Index.Columns) {
			return verdict{}
		}
		own, owed := c.owed(e, s.Row)
		switch {
		case owed && !own.Matches(seen[0]):
			return c.lacking(own, s.Row, seen[0])
		case owed || !e.Found(seen[0]), e.Index.Traits().Chunked && e.Type == "zset":
			// A chunk is listed for all its rows, so one of them cannot show that it should not be.
			return verdict{}
		case s.Row == nil && c.Adopt && c.table.HoldsRows(e.Index):
			return c.adoptMember(e, probe, seen[0])
		case keys.Entry(e).IsBit():
			return c.strayBit(e, s.Row, seen[0])
		case s.Row == nil && probe != nil && c.table.Layout == schema.Link && e.Index.Kind == schema.Set:
			return then(c.pair(e, probe))
		}
		return c.stray(e, s.Row, seen[0])
	}, append([]store.Command{e.Read()}, c.reads(probe)...)...)
}

// describe words an entry that was seen.
func describe(e store.Entry, seen store.Reading) string {
	switch {
	case keys.Entry(e).IsBit():
		return "bit " + e.Member
	case e.Type == "hash":
		return fmt.Sprintf("%.200q under %.200q", e.Member, e.Field)
	case e.Index.Traits().Scored(), e.Index.HasScore():
		return fmt.Sprintf("%.200q with score %s", e.Member, seen.First().Text)
	}
	return fmt.Sprintf("%.200q", e.Member)
}

// stray is the verdict on an entry that its row, if there is one, does not call for.
func (c *checker) stray(e store.Entry, row schema.Row, seen store.Reading) verdict {
	what := describe(e, seen)
	if row == nil {
		p := newProblem(Dangling, c.table, e.Index, e.Key, "it holds %s, and there is no such row", what)
		return found(p, e.Remove())
	}
	p := newProblem(Wrong, c.table, e.Index, e.Key, "it holds %s, which does not fit row %s", what, c.name(row))
	return found(p, e.Remove())
}

// lacking is the verdict on an entry that a row calls for and that is not so.
func (c *checker) lacking(e store.Entry, row schema.Row, seen store.Reading) verdict {
	cell := seen.First()
	rival, contested := c.wanted[e.Key]
	switch {
	case keys.Entry(e).IsBit():
		return c.missingBit(e, row)
	case e.Index.Traits().Chunked:
		p := newProblem(Missing, c.table, e.Index, e.Key, "chunk %s is not listed with its number as the score",
			e.Member)
		return found(p, e.Add())
	case e.Type == "zset" && cell.Present:
		p := newProblem(Wrong, c.table, e.Index, e.Key, "row %s has score %s, not %s", c.name(row), cell.Text, e.Score)
		return found(p, e.Add())
	case e.Index.Kind == schema.Primary:
		p := newProblem(Unlisted, c.table, nil, c.view.Upkeep().RowKey(c.table, row), "row %s is missing from %s",
			c.name(row), e.Key)
		return found(p, e.Add())
	case !e.Index.Traits().Unique:
	case contested && rival != e.Member:
		return then(c.contest(e, row, rival))
	case cell.Present:
		return then(c.contest(e, row, cell.Text))
	default:
		c.want(e)
	}
	return c.missing(e, row)
}

func (c *checker) missing(e store.Entry, row schema.Row) verdict {
	return found(newProblem(Missing, c.table, e.Index, e.Key, "row %s has no entry", c.name(row)), e.Add())
}

// want notes a unique key that stays missing, so that a second row with its value is noticed.
func (c *checker) want(e store.Entry) {
	if !c.Repair {
		c.wanted[e.Key] = e.Member
	}
}

// contest decides between a row and a rival that seems to hold its unique key.
func (c *checker) contest(e store.Entry, probe schema.Row, rival string) *question {
	theirs := e
	theirs.Member = rival
	other, own := c.locate(e.Index, nil, rival), c.reads(probe)
	return ask(func(seen []store.Reading) verdict {
		s, r := c.examine(probe, seen[1:1+len(own)]), c.examine(other, seen[1+len(own):])
		_, mine := c.owed(e, s.Row)
		_, taken := c.owed(theirs, r.Row)
		switch holder := seen[0].First(); {
		case !mine || seen[0].WrongType:
			return verdict{}
		case taken:
			names := []string{c.name(s.Row), c.name(r.Row)}
			slices.Sort(names)
			return found(newProblem(Duplicate, c.table, e.Index, e.Key, "rows %s and %s both have %s",
				names[0], names[1], formatValues(s.Row, c.table.WithoutFlag(e.Index))))
		case e.Found(seen[0]):
			return verdict{}
		case !holder.Present:
			c.want(e)
			return c.missing(e, s.Row)
		case holder.Text != rival:
			return then(c.contest(e, probe, holder.Text))
		}
		c.want(e)
		p := newProblem(Wrong, c.table, e.Index, e.Key, "it holds %.200q, and the value is row %s's",
			rival, c.name(s.Row))
		return found(p, e.Add())
	}, slices.Concat([]store.Command{e.Read()}, own, c.reads(other))...)
}

// pair decides on a pair that a set of a link table has, and ##rows lacks. The
// sets are the only other copies of a row, so it stays if both have it.
func (c *checker) pair(e store.Entry, probe schema.Row) *question {
	row := slices.Clone(probe)
	if c.table.Keyless() {
		row[c.table.Visible()] = value.Int(1)
	}
	otherSet := func(ix *schema.Index) bool { return ix.Kind == schema.Set && ix != e.Index }
	side := c.indexes[slices.IndexFunc(c.indexes, otherSet)]
	mirror := c.view.Upkeep().Entries(c.table, side, row)[0]
	listing := c.view.Upkeep().Entries(c.table, c.table.Primary, row)[0]
	return ask(func(seen []store.Reading) verdict {
		if s := c.examine(probe, seen[2:]); s.Row != nil || s.Opaque || !e.Found(seen[0]) {
			return verdict{}
		}
		_, proper := c.owed(e, row)
		_, err := c.view.Writer().AdmitRow(c.table, row)
		switch {
		case c.Adopt && (err != nil || !proper):
			return found(newProblem(BadValue, c.table, e.Index, e.Key,
				"the columns cannot hold %.200q as it is spelled", e.Member))
		case err != nil || !proper || !c.Adopt && !mirror.Found(seen[1]):
			return c.stray(e, nil, seen[0])
		}
		p := newProblem(Unlisted, c.table, nil, listing.Key, "row %s is only in the sets", c.name(row))
		v := found(p, listing.Add())
		v.mended = []*question{c.row(row, nil)}
		if !c.Repair && c.unlisted.add(listing.Member) {
			c.summary.Rows++
			if !mirror.Found(seen[1]) {
				v.problems = append(v.problems, c.missing(mirror, row).problems...)
			}
			v.next = c.parents(&store.Specimen{Row: row}, true)
		}
		return v
	}, append([]store.Command{e.Read(), mirror.Read()}, c.reads(probe)...)...)
}

// name formats a row's key for a message.
func (c *checker) name(row schema.Row) string {
	if c.table.Layout == schema.Link {
		return formatValues(row, c.table.Key[:2])
	}
	return formatValues(row, c.table.Key)
}
