package schema

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// A mirror is a second structure of a declared index, in a shape that other programs read.
// Writes keep it like any index, and no query uses it. A hash's field, or a sorted set's
// score, is the first of its Columns; the others are in the names of its keys.

// The kinds of mirror. An index's comment asks for one by its Redis type.
const (
	MirrorHash Kind = "mirror hash" // one hash from each value to the primary key
	MirrorSet  Kind = "mirror set"  // one set of primary keys, or one per value
	MirrorZSet Kind = "mirror zset" // primary keys scored by the last column, per value of the others
)

var mirrorKinds = [...]Traits{
	{Kind: MirrorHash, Order: Unsearched, RedisType: "hash", KeyPrefix: "#mirror:"},
	{Kind: MirrorSet, Order: Unsearched, RedisType: "set", KeyPrefix: "#mirror:"},
	{Kind: MirrorZSet, Order: Unsearched, RedisType: "zset", KeyPrefix: "#mirror:"},
}

// IsMirror reports whether the structure is kept only for other programs.
func (ix *Index) IsMirror() bool { return ix.Traits().Order == Unsearched }

// HasScore reports whether an entry's score is the value of the first column.
func (ix *Index) HasScore() bool { return ix.Traits().Order == ByScore || ix.Kind == MirrorZSet }

func (ix *Index) mirrorNames() []int {
	switch {
	case ix.Kind == MirrorZSet && len(ix.Columns) > 1:
		return ix.Columns[1:]
	case ix.Kind == MirrorSet && strings.Contains(ix.Template, "<"):
		return ix.Columns
	}
	return nil
}

// MemberColumns returns the columns that a member template holds: the primary key,
// but in a mirror only as much of it as the key's name lacks.
func (t *Table) MemberColumns(ix *Index) []int {
	rest := slices.DeleteFunc(slices.Clone(t.Key), func(column int) bool { return slices.Contains(ix.NamedColumns(), column) })
	if !ix.IsMirror() || len(rest) == 0 {
		return t.Key
	}
	return rest
}

// HoldsRows reports whether a mirror has all that there is to know of each row, as a sorted
// set of each user's followers does. An adoption makes rows of its members.
func (t *Table) HoldsRows(ix *Index) bool {
	named := ix.NamedColumns()
	if !ix.IsMirror() || named == nil || t.Layout != Hash || t.Def.Options.Row != "" {
		return false
	}
	for column := range t.Columns {
		scored := ix.HasScore() && column == ix.Columns[0]
		if !slices.Contains(t.Key, column) && !scored {
			return false
		}
	}
	return true
}

// ForgetKeys removes what names the index's keys and members.
func (ix *IndexDef) ForgetKeys() {
	ix.Stored, ix.Template, ix.Member, ix.Mirror, ix.MirrorKey = "", "", "", "", ""
}

func (t *Table) planMirrors(*Table) error {
	for i := range t.Def.Indexes {
		if def := &t.Def.Indexes[i]; def.Mirror != "" {
			if err := t.planMirror(def); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Table) planMirror(def *IndexDef) error {
	refuse := func(rule string) error {
		return fault.New(fault.ErrInvalid, "%s= %s", def.Mirror.Traits().RedisType, rule).InIndex("", def.Name)
	}
	if def.IsComputed() {
		return refuse("takes only a key of whole columns")
	}
	columns, err := t.Positions(def.Columns)
	if err != nil {
		return err
	}
	last := columns[len(columns)-1]
	switch {
	case t.Columns[last].Type.Base == value.TypeList:
		return refuse("takes no list column")
	case def.Mirror == MirrorHash && (def.Kind != Unique || len(columns) > 1):
		return refuse("takes a UNIQUE key of one column")
	case def.Mirror == MirrorZSet && !Score.Traits().takes(t.Columns[last].Type):
		return refuse("takes a key whose last column, the score, is a number, a date or a time")
	case def.Mirror == MirrorZSet:
		columns = append([]int{last}, columns[:len(columns)-1]...)
	}
	ix := &Index{
		Name: def.Name + " (" + def.Mirror.Traits().RedisType + ")", Kind: def.Mirror, Columns: columns,
		Template: def.MirrorKey, Member: def.Member,
	}
	// A field, and a member of one column, are the value as it is.
	if members := t.MemberColumns(ix); len(members) == 1 && ix.Member == "" {
		t.makeBinary(members[0])
	}
	if ix.Kind == MirrorHash {
		t.makeBinary(last)
	}
	t.Indexes = append(t.Indexes, ix)
	return nil
}
