package plan

// A TIMESTAMP is in UTC in frames and indexes. This file converts where one meets the
// session's zone outside an expression. A plan serves one zone.

import (
	"time"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// shown returns e as the user sees it.
func (p *planner) shown(e *Expr) *Expr {
	if r, _ := p.columnOf(e.Source); e.Type.Zerofill && (r == nil || r.compound != nil) {
		// What is computed from a ZEROFILL column, even by a UNION, is a plain number.
		plain := *e.Compiled
		plain.Type.Zerofill = false
		return &Expr{Compiled: &plain, Source: e.Source}
	}
	if e.Type.Base != value.TypeTimestamp || p.Env.Zone().IsUTC() {
		return e
	}
	local := e.Local()
	local.Type = e.Type
	return &Expr{Compiled: local, Source: e.Source}
}

// storedAs returns e as a column or a slot of type t takes it.
func (p *planner) storedAs(e *Expr, t value.Type) *Expr {
	if p.Env.Zone().IsUTC() {
		return e
	}
	return &Expr{Compiled: e.StoredAs(t), Source: e.Source}
}

// comparedWith returns e as it is compared with values of type t.
func (p *planner) comparedWith(e *Expr, t value.Type) *Expr {
	if t.Base == value.TypeTimestamp || e.Type.Base != value.TypeTimestamp {
		return e
	}
	return p.storedAs(e, t)
}

// zoneOf returns the zone from which values of a type must be converted for a column.
func (p *planner) zoneOf(column, values value.Type) value.Zone {
	if column.Base == value.TypeTimestamp && values.Base != value.TypeTimestamp {
		return p.Env.Zone()
	}
	return value.Zone{}
}

// inUTC moves a place among a zone's times to where it is among TIMESTAMPs. It reports
// false for a time that the clocks show twice, and for a date without its month or day.
func (place Place) inUTC(zone value.Zone) (Place, bool) {
	moment := zone.UTC(place.Value)
	if moment.Skipped {
		return Place{Value: moment.UTC.WithDigits(0).WithDigits(moment.UTC.Scale()), Order: 1}, true
	}
	_, complete := place.Value.Time()
	return Place{Value: moment.UTC, Order: place.Order}, moment.Repeat == 0 && (complete || place.Value.Micros() == 0)
}

// aroundRepeats serves a comparison of a TIMESTAMP column with a time that the clocks show
// twice. That has no one place in an index, so it gets a range that takes in both.
func (p *planner) aroundRepeats(b *block, c *cond) {
	if len(c.terms) > 0 || p.Env.Zone().IsFixed() {
		return
	}
	switch n := c.Expr.(type) {
	case *expr.Binary:
		p.widerTerms(b, c, n.Left, n.Op, n.Right)
		p.widerTerms(b, c, n.Right, n.Op.Flip(), n.Left)
	case *expr.Between:
		if !n.Not {
			p.widerTerms(b, c, n.X, expr.Ge, n.Low)
			p.widerTerms(b, c, n.X, expr.Le, n.High)
		}
	}
}

func (p *planner) widerTerms(b *block, c *cond, column expr.Expr, op expr.Op, e expr.Expr) {
	slot, ok := column.(*expr.Slot)
	if !ok || slot.Type.Base != value.TypeTimestamp || !expr.Constant(e) {
		return
	}
	v, _ := p.compile(e).Local().Eval(p.Env, nil)
	v, _ = v.ToDateTime()
	clock, ok := v.Time()
	if !ok {
		return
	}
	p.plan.Narrow, c.whole = true, false
	repeat := p.Env.Zone().UTC(v).Repeat
	limit := func(op expr.Op, margin time.Duration) {
		end := &expr.Literal{Value: value.DateTime(clock.Add(margin), value.MaxDigits)}
		p.addTerm(b, c, []expr.Expr{slot}, op, []expr.Expr{end})
	}
	if op == expr.Gt || op == expr.Ge || op == expr.Eq {
		limit(expr.Ge, -repeat)
	}
	if op == expr.Lt || op == expr.Le || op == expr.Eq {
		limit(expr.Le, repeat)
	}
}
