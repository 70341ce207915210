package read

import (
	"cmp"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/resident"
)

// membersPerRow is how many members of a set Redis goes through in the time that it takes to give a row.
const membersPerRow = 8

// residentSet returns the set of a scan, or nil unless the tables of all its leaves are resident.
func (r *Reader) residentSet(scan *index.SetScan) (_ *resident.Set, err error) {
	if len(r.copies.uses) == 0 {
		return nil, nil
	}
	formula := scan.Formula()
	if formula == nil {
		return nil, nil
	}
	scan.Set.Leaves(func(t *schema.Table, _ int) { r.useOf(t).visit() })
	set := resident.NewSet(formula, scan.Order.Desc, func(t *schema.Table, ix *schema.Index) *resident.Rows {
		rows, failure := r.residentRows(t, ix)
		err = cmp.Or(err, failure)
		return rows
	})
	return set, err
}

func (r *Reader) noteMembers(t *schema.Table, n int) { r.noteRows(t, n/membersPerRow) }

// ScanSet hands each member of a set to visit once, in batches, until that returns false.
func (r *Reader) ScanSet(scan index.SetScan, visit func([]value.Value) (more bool, err error)) error {
	set, err := r.residentSet(&scan)
	if err != nil {
		return err
	}
	if set == nil || !set.Listable {
		defer scan.Set.Leaves(r.noteMembers)
		return r.Session.ScanSet(scan, visit)
	}
	defer set.Work(r.noteMembers)
	members := set.Members()
	next := func() (member value.Value, ok bool) {
		member, ok = members()
		if ok && member.Kind() != scan.Type.Kind() {
			// The leaves may differ in whether their integers are signed.
			member, err = keys.ParseSegment(scan.Type, keys.Segment(scan.Type, member))
		}
		return member, ok && err == nil
	}
	failure := r.ScanMembers(scan, next, visit)
	return cmp.Or(failure, err)
}

// Contains reports for each value, of the given type, whether the set has it.
func (r *Reader) Contains(s *index.Set, typ value.Type, values []value.Value) ([]bool, error) {
	set, err := r.residentSet(&index.SetScan{Set: s})
	if err != nil {
		return nil, err
	}
	if set == nil {
		s.Leaves(func(t *schema.Table, _ int) { r.noteMembers(t, len(values)) })
		return r.Session.Contains(s, typ, values)
	}
	defer set.Work(r.noteMembers)
	s.NoteLeaves()
	found := make([]bool, len(values))
	for i, v := range values {
		found[i] = set.Contains(typ, v)
	}
	return found, nil
}

// SetIsResident reports whether ScanSet and Contains read no Redis for a set.
func (r *Reader) SetIsResident(s *index.Set) (bool, error) {
	set, err := r.residentSet(&index.SetScan{Set: s})
	return set != nil, err
}
