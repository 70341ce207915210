package postgres

import (
	"regexp"

	"github.com/relkey/relkey/internal/base/value"
)

// Only a nondeterministic collation makes different texts equal, so only those matter to keys.

var (
	nondeterministic = regexp.MustCompile(`(?i)deterministic ?= ?'?(false|off)`)
	ignoringCase     = regexp.MustCompile(`(?i)ks-level[12]|strength=(primary|secondary)`)
)

func (r *Reader) createCollation(c *cursor) {
	c.accept("if not exists")
	name := c.name()
	if options := c.String(); nondeterministic.MatchString(options) {
		r.ignoresCase[name] = ignoringCase.MatchString(options)
	}
}

// collate treats a column whose collation ignores case as citext.
func (r *Reader) collate(t *table, col *column, c *cursor) {
	typ := &t.Column(col.name).Type
	switch ignoresCase, matters := r.ignoresCase[c.name()]; {
	case !matters:
	case ignoresCase && typ.IsText():
		typ.Collation = value.GeneralCI
	default:
		r.loseCollation(t, col.name)
	}
}

// checkCollations lists those that the items of a unique index name.
func (r *Reader) checkCollations(t *table, index string, items []*cursor) {
	for _, item := range items {
		if named := (&cursor{item.rest}); named.seek("collate") {
			if _, matters := r.ignoresCase[named.name()]; matters {
				r.loseCollation(t, index)
			}
		}
	}
}

func (r *Reader) loseCollation(t *table, name string) {
	r.skip(t, "collation", t.place(name)+" (so texts that it finds equal are different)")
}
