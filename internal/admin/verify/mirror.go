package verify

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

var scanCommands = map[string]string{"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}

// mirror checks the type of a mirror's key, whose name has the values of named, and each of its entries.
func (c *checker) mirror(ix *schema.Index, key string, named schema.Row) *question {
	want := ix.Traits().RedisType
	each := func(member, content string) *question {
		e := store.Entry{Index: ix, Type: want, Key: key, Member: member}
		if ix.Kind == schema.MirrorHash {
			e.Field, e.Member = member, content
		}
		return c.entry(e, c.locate(ix, named, e.Member))
	}
	return ask(func(seen []store.Reading) verdict {
		if kind := seen[0].First().Text; kind != want && kind != "none" {
			return c.wrongType(ix, key, want)
		}
		return then(c.scan(scanCommands[want], key, "0", pageSize, each))
	}, store.Command{"TYPE", key})
}

// adoptMember makes a row of a member of a mirror that holds rows. probe is nil if the member names none.
func (c *checker) adoptMember(e store.Entry, probe schema.Row, seen store.Reading) verdict {
	row := slices.Clone(probe)
	if row != nil && e.Index.HasScore() {
		column := e.Index.Columns[0]
		row[column] = keys.ParseScore(c.table.Columns[column].Type, seen.First().Text)
	}
	var err error
	if row != nil {
		row, err = c.view.Writer().AdmitRow(c.table, row)
	}
	if own, owed := c.owed(e, row); err != nil || !owed || !own.Matches(seen) || slices.ContainsFunc(row, value.Value.IsNull) {
		return found(newProblem(BadValue, c.table, e.Index, e.Key, "the columns cannot hold %s", describe(e, seen)))
	}
	listing := c.view.Upkeep().Entries(c.table, c.table.Primary, row)[0]
	p := newProblem(Unlisted, c.table, nil, listing.Key, "row %s is only in %q", c.name(row), e.Key)
	v := found(p, c.view.Upkeep().NewHash(c.table, row), listing.Add())
	v.mended = []*question{c.row(row, nil)}
	if !c.Repair && c.unlisted.add(listing.Member) {
		c.summary.Rows++
		specimen := &store.Specimen{Row: row}
		c.tell(specimen, nil)
		v.next = c.parents(specimen, true)
	}
	return v
}
