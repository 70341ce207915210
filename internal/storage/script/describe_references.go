package script

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/base/schema"
)

// Parents lists the table's foreign keys.
func (d *description) Parents() []parentDescription {
	out := make([]parentDescription, len(d.table.Parents))
	for i, r := range d.table.Parents {
		out[i] = parentDescription{d.linker, d.table, r, i + 1, changed(r.From)}
	}
	return out
}

type parentDescription struct {
	linker    *linker
	child     *Table
	reference *schema.Reference

	Number  int
	Changed string
}

// Given renders whether a row refers to a parent at all.
func (d parentDescription) Given(row string) string { return d.child.in(row).given(d.reference.From) }

// ParentExists renders the look-up of a row's parent.
func (d parentDescription) ParentExists(row string) string {
	r := d.reference
	if r.Owner == nil {
		return "false"
	}
	k, get := d.linker.other(r.Owner).Keys, d.child.in(row).as(r.From, r.To)
	key := get.key(k.Pattern(r.Target))
	switch {
	case r.Target.Traits().PerValue:
		return "call('GET', " + key + ")"
	case len(k.ExactTextColumns()) > 0:
		return "last_with(" + key + ", " + get.fields(r.Target.Columns) + ")"
	default:
		return "call('ZSCORE', " + key + ", " + get.fields(r.Target.Columns) + ")"
	}
}

// ParentLocks renders the key of the parent table's locks, if there is such a table.
func (d parentDescription) ParentLocks() string {
	if d.reference.Owner == nil {
		return ""
	}
	return quote(d.linker.other(d.reference.Owner).Keys.Locks())
}

// ParentID renders the id of a row's parent. That is false for a unique value which no row has.
func (d parentDescription) ParentID(row string) string {
	r := d.reference
	if r.Target.Traits().PerValue {
		return d.ParentExists(row)
	}
	return d.child.in(row).as(r.From, r.To).segments(r.Owner.Key)
}

// Children lists the foreign keys that refer to the table.
func (d *description) Children() []childDescription {
	out := make([]childDescription, len(d.table.Children))
	for i, r := range d.table.Children {
		// Only a delete leads to the delete action, directly or by cascade.
		acts := r.OnUpdate != schema.Restrict || r.OnDelete != schema.Restrict && d.linker.Uses&OpDelete != 0
		out[i] = childDescription{
			linker: d.linker, parent: d.table, child: d.linker.other(r.Child), reference: r,
			Number: i + 1, OnDelete: r.OnDelete, OnUpdate: r.OnUpdate, ChildColumns: luaColumns(r.From),
			Follows: acts || r.Child.Def.Options.Expires,
		}
	}
	return out
}

type childDescription struct {
	linker        *linker
	parent, child *Table
	reference     *schema.Reference

	Number             int
	OnDelete, OnUpdate schema.Action
	ChildColumns       string
	// Follows is false when it is enough to know that there is a child.
	Follows bool
}

// Given renders whether a parent can have children at all.
func (d childDescription) Given(row string) string { return d.parent.in(row).given(d.reference.To) }

// Reference renders a parent's key, and ChildReference the one that a child refers to.
func (d childDescription) Reference(row string) string {
	return d.parent.in(row).segments(d.reference.To)
}

// ChildReference is described with Reference.
func (d childDescription) ChildReference(row string) string {
	return d.child.in(row).segments(d.reference.From)
}

// ChildSlot returns the child table's number in the script.
func (d childDescription) ChildSlot() int { return d.linker.slot(d.child) }

// ChildValues renders a parent's key as its children store it.
func (d childDescription) ChildValues(row string) string {
	r := d.reference
	return luaList(each(r.From, func(column int) string {
		o := d.parent.in(row)(r.To[slices.Index(r.From, column)])
		return o.stored + " and " + d.child.asStored(column, o.text)
	}))
}

// ChildLengths renders how many characters each of the child's columns takes; 0 is no limit.
func (d childDescription) ChildLengths() string {
	return luaList(each(d.reference.From, func(column int) string {
		if t := d.child.Def.Columns[column].Type; t.IsText() {
			return strconv.Itoa(t.Length)
		}
		return "0"
	}))
}

// ChildRequired renders which of the child's columns are NOT NULL.
func (d childDescription) ChildRequired() string {
	return luaList(each(d.reference.From, func(column int) string {
		return strconv.FormatBool(d.child.Def.Columns[column].NotNull)
	}))
}

func (d childDescription) finder(row string) (*schema.Index, operands) {
	r := d.reference
	return r.Child.Finder(r.From), d.parent.in(row).as(r.To, r.From)
}

// FirstChild renders the look-up of one index member of a parent's children.
func (d childDescription) FirstChild(row string) string {
	ix, get := d.finder(row)
	key := get.key(d.child.Keys.Pattern(ix))
	switch ix.Traits().RedisType {
	case "string":
		return "call('GET', " + key + ")"
	case "set":
		return "call('SRANDMEMBER', " + key + ")"
	default:
		return "last_with(" + key + ", " + get.fields(ix.Columns[:len(d.reference.From)]) + ")"
	}
}

// ParseChild renders the statements that return the probe for such a member.
func (d childDescription) ParseChild(member, row string) string {
	ix, get := d.finder(row)
	return d.child.probe(ix, member, get)
}
