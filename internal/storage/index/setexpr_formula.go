package index

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Formula is a set expression as a copy in the process reads it: each leaf is a stretch, whose members are in order.
type Formula struct {
	// All is set for an intersection of Args, and Not for the complement of the one. Otherwise it is their union.
	All, Not bool
	Args     []*Formula
	// Listable is set if the members can be listed, and not only tested.
	Listable bool

	// Table is nil except in a leaf. Its entries are Prefix and then the field of Column.
	Table  *schema.Table
	Index  *schema.Index
	Prefix string
	Column int
	Stretch
}

// mostMerged bounds the leaves of a Formula, since each is asked about each member.
const mostMerged = 64

// Leaves calls visit with the table of each leaf, and its size if that has been measured.
func (s *Set) Leaves(visit func(t *schema.Table, size int)) {
	for _, leaf := range s.leaves() {
		visit(leaf.table, leaf.size)
	}
}

// Formula returns that of the scan's set, within its bounds. It is nil where Redis does better: for
// bitmaps, which it combines a word at a time, and for very many sets.
func (scan *SetScan) Formula() *Formula {
	leaves := scan.Set.leaves()
	if len(leaves) == 0 || len(leaves) > mostMerged {
		return nil
	}
	for _, leaf := range leaves {
		if leaf.isBitmap() || len(leaf.keys.SortOrder(leaf.Index)) != len(leaf.tuple)+1 {
			return nil
		}
	}
	return scan.formulaOf(scan.Set)
}

func (scan *SetScan) formulaOf(s *Set) *Formula {
	f := &Formula{All: s.op == setAnd, Not: s.op == setNot, Listable: s.listable()}
	for _, arg := range s.args {
		f.Args = append(f.Args, scan.formulaOf(arg))
	}
	if s.op != setLeaf {
		return f
	}
	o := scan.Order
	o.Start.Values = o.Start.Values[:min(len(o.Start.Values), 1)]
	within := s.spanOf(s.tuple, scan.Bounds).within(s.onwards(s.tuple, o.Start, o.Desc))
	f.Table, f.Index, f.Stretch = s.table, s.Index, Stretch{Lo: within.lo, Hi: within.hi, Desc: o.Desc}
	f.Prefix, f.Column = s.keys.Prefix(s.Index, s.tuple), s.keys.SortOrder(s.Index)[len(s.tuple)]
	return f
}

// ScanMembers is ScanSet for members that next gives, until it returns false.
func (r *Session) ScanMembers(
	scan SetScan, next func() (value.Value, bool), visit func([]value.Value) (more bool, err error),
) error {
	z := r.newSetScanner(scan, visit)
	var batch []value.Value
	for more := true; more; batch = batch[:0] {
		for more && len(batch) < z.size {
			var member value.Value
			member, more = next()
			if more {
				batch = append(batch, member)
			}
		}
		wanted, err := z.yield(batch)
		if !wanted || err != nil {
			return err
		}
		more = more && r.Ctx.Err() == nil
	}
	return r.Ctx.Err()
}
