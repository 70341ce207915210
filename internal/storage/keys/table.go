package keys

import (
	"regexp"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Table names the keys of one table. It is immutable.
type Table struct {
	table   *schema.Table
	space   Space
	base    string
	seq     string
	locks   string
	row     Pattern
	cells   []Cell
	indexes map[*schema.Index]*index
	// parts and partitionKey are set for the whole of a partitioned table.
	parts        []*Table
	partitionKey []int
}

// Cell is the key of one column in the columns layout.
type Cell struct {
	Column  int
	Pattern Pattern
}

type index struct {
	pattern Pattern
	// named and order are copied from the index, since each entry that is read needs them.
	named []int
	order schema.Order
	// member lists the columns that a member encodes.
	member []int
	// sorted lists the index's columns, and then the rest of the primary key.
	sorted []int
	// label has parts if the members follow a template, and unlabel reads them.
	label   Pattern
	unlabel *regexp.Regexp
}

// Table returns the key names of a table. A staged table ignores its templates,
// which belong to the place that it will move to.
func (s Space) Table(t *schema.Table) (*Table, error) {
	s = s.Of(t)
	k := &Table{table: t, space: s, base: s.prefix + Escape(t.Stored), indexes: map[*schema.Index]*index{}}
	if t.Stage != "" {
		k.base = s.prefix + "##stage:" + t.Stage
	}
	k.locks = k.base + ":##locks"
	var failure error
	choose := func(template string, columns []int, field bool, usual Pattern) Pattern {
		if template == "" || t.Stage != "" {
			return usual
		}
		parts, err := t.ParseTemplate(template, columns, field)
		if err != nil {
			failure = err
			return usual
		}
		parts[0].Literal = s.prefix + parts[0].Literal
		return Pattern{t, parts}
	}
	k.seq = choose(t.Def.Options.Seq, nil, false, k.start("##seq")).Key(nil)
	k.row = choose(t.Def.Options.Row, t.Key, t.Layout == schema.Columns && !t.SingleValued(), k.usualRow())
	for i := range t.Columns {
		// An integer in the key name needs no key of its own; any other value may have been normalized there.
		inName := slices.Contains(t.Key, i) && (ClassOf(t.Columns[i].Type) == ClassInteger || t.SingleValued())
		if t.Layout == schema.Columns && !inName {
			k.cells = append(k.cells, Cell{i, k.row.WithField(Escape(t.Columns[i].Stored))})
		}
	}
	for _, ix := range append([]*schema.Index{t.Primary}, t.Indexes...) {
		own := &index{named: ix.NamedColumns(), order: ix.Traits().Order, member: memberColumns(t, ix)}
		own.sorted = slices.Concat(ix.Columns, t.Rest(ix))
		own.pattern = choose(ix.Template, own.named, false, k.usualIndex(ix))
		own.label = choose(ix.Member, t.MemberColumns(ix), false, k.usualLabel(ix))
		if own.label.parts != nil {
			own.unlabel = own.label.Regexp()
		}
		k.indexes[ix] = own
	}
	for n := 1; t.Partitioned() && n <= len(t.Tags) && failure == nil; n++ {
		var part *Table
		part, failure = s.Table(t.Partition(n))
		k.parts = append(k.parts, part)
	}
	k.partitionKey = t.PartitionKey()
	return k, failure
}

func (k *Table) start(text string) Pattern {
	return Pattern{table: k.table}.literal(k.base + ":" + text)
}

func (k *Table) names(columns []int) string {
	names := k.table.StoredNames(columns)
	for i := range names {
		names[i] = Escape(names[i])
	}
	return strings.Join(names, ",")
}

func (k *Table) usualRow() Pattern {
	p := k.start("")
	if k.table.Def.Options.Named {
		p = p.literal(k.names(k.table.Key) + ":")
	}
	p = p.values(k.table.Key)
	if k.table.Layout == schema.Columns {
		p = p.with(schema.Part{Literal: ":"}, schema.Part{Field: true})
	}
	return p
}

func (k *Table) usualIndex(ix *schema.Index) Pattern {
	traits := ix.Traits()
	name := traits.KeyPrefix + k.names(ix.Columns)
	switch {
	case ix.IsMirror():
		return k.start(traits.KeyPrefix + Escape(ix.Name) + ":").values(ix.NamedColumns())
	case traits.Order == schema.ByMember:
		return k.start(traits.KeyPrefix + Escape(ix.Stored))
	case !traits.PerValue:
		return k.start(name)
	case traits.Chunked:
		return k.start(name + ":").values(ix.Columns)
	default:
		return k.start(name + ":").values(ix.Columns).literal(":" + k.names(memberColumns(k.table, ix)))
	}
}

// usualLabel has no parts, except for a mirror's member of one column, which is not escaped.
func (k *Table) usualLabel(ix *schema.Index) Pattern {
	if columns := k.table.MemberColumns(ix); ix.IsMirror() && len(columns) == 1 {
		return k.Verbatim(columns[0])
	}
	return Pattern{}
}

// Verbatim returns the pattern that is a column's value as it is.
func (k *Table) Verbatim(column int) Pattern {
	return Pattern{k.table, []schema.Part{{Column: column, Raw: true}}}
}

func memberColumns(t *schema.Table, ix *schema.Index) []int {
	switch {
	case ix.Traits().Order == schema.ByMember:
		return slices.Concat(ix.Columns, t.Rest(ix))
	case ix.Groups():
		return t.Rest(ix)
	default:
		return t.MemberColumns(ix)
	}
}

// Seq names the counter that holds the last AUTO_INCREMENT value.
func (k *Table) Seq() string { return k.seq }

// RowIDs names the counter that holds the last hidden row id.
func (k *Table) RowIDs() string { return k.base + ":##rowid" }

// Expiry names the sorted set of deadlines: primary key to Unix milliseconds.
func (k *Table) Expiry() string { return k.base + ":##expiry" }

// Copies names the hash with the values of rows whose keys have a Redis TTL.
func (k *Table) Copies() string { return k.base + ":##copies" }

// Lease names the key that a process keeps alive while it changes the table.
func (k *Table) Lease() string { return k.base + ":##lease" }

// Steps names the hash in which long jobs count their writes.
func (k *Table) Steps() string { return k.base + ":##steps" }

// Log names the sorted set of the table's latest changes.
func (k *Table) Log() string { return k.base + ":##log" }

// Locks names the hash of the locks that transactions hold on the table.
func (k *Table) Locks() string { return k.locks }

// Undo names the hash in which a large write keeps the old rows until it commits.
func (k *Table) Undo() string { return k.base + ":##undo" }

// Row returns the pattern of a row's key in the hash and json layouts.
func (k *Table) Row() Pattern { return k.row }

// Cells returns the keys of a row in the columns layout.
func (k *Table) Cells() []Cell { return k.cells }

// StoredCells returns Cells and then the keys of the table's pending columns, which are
// numbered on from its columns.
func (k *Table) StoredCells() []Cell {
	cells := slices.Clone(k.cells)
	for i, column := range k.table.Pending {
		cells = append(cells, Cell{len(k.table.Columns) + i, k.row.WithField(Escape(column.Stored))})
	}
	return cells
}

// Pattern returns the pattern of an index's keys.
func (k *Table) Pattern(ix *schema.Index) Pattern { return k.indexes[ix].pattern }

// Label returns the template of an index's members, if it has one.
func (k *Table) Label(ix *schema.Index) (Pattern, bool) {
	return k.indexes[ix].label, k.indexes[ix].unlabel != nil
}

// Index returns the key that holds an index's entries: for a unique or set index,
// those with the given values, and for a bitmap the list of their chunks.
func (k *Table) Index(ix *schema.Index, tuple schema.Row) string {
	return k.IndexIn(nil, ix, tuple)
}

// IndexIn is Index with its working memory taken from an arena.
func (k *Table) IndexIn(arena *schema.Arena, ix *schema.Index, tuple schema.Row) string {
	own := k.indexes[ix]
	return own.pattern.Key(k.SpreadIn(arena, own.named, tuple))
}

// Spread returns a row that has the tuple's values in the given columns.
func (k *Table) Spread(columns []int, tuple schema.Row) schema.Row {
	return k.SpreadIn(nil, columns, tuple)
}

// SpreadIn is Spread with the row taken from an arena.
func (k *Table) SpreadIn(arena *schema.Arena, columns []int, tuple schema.Row) schema.Row {
	row := arena.Row(len(k.table.Columns))
	for i, column := range columns[:min(len(columns), len(tuple))] {
		row[column] = tuple[i]
	}
	return row
}

// Order returns the columns that an index's members encode. For the primary and
// sorted indexes that is also their order.
func (k *Table) Order(ix *schema.Index) []int { return k.indexes[ix].member }

// SortOrder returns the Order that an index has, or would have if it were a sorted one.
func (k *Table) SortOrder(ix *schema.Index) []int { return k.indexes[ix].sorted }

// Prefix returns what the members of a primary or sorted index start with when
// their leading columns have the given values. Any other is taken as if it were sorted.
func (k *Table) Prefix(ix *schema.Index, tuple schema.Row) string {
	prefix := make([]byte, 0, 64)
	for i, column := range k.SortOrder(ix)[:len(tuple)] {
		prefix = AppendField(prefix, k.table.Columns[column].Type, tuple[i])
	}
	return string(prefix)
}

// ExactTextColumns returns the columns whose exact text ends a member of the primary
// index: in a link table, which has nowhere else to keep it, those that get folded.
func (k *Table) ExactTextColumns() []int {
	var columns []int
	for i := 0; k.table.Layout == schema.Link && i < 2; i++ {
		if class := ClassOf(k.table.Columns[i].Type); class == ClassPadded || class == ClassFolded {
			columns = append(columns, i)
		}
	}
	return columns
}

// ID returns text that two rows share exactly when they have the same primary key.
func (k *Table) ID(row schema.Row) string { return k.join(k.table.Key, row) }

// ParseID reverses ID. It returns a row that has the key columns filled.
func (k *Table) ParseID(id string) (schema.Row, error) {
	row := make(schema.Row, len(k.table.Columns))
	return row, k.readSegments(k.table.Key, id, row)
}

func (k *Table) join(columns []int, row schema.Row) string {
	text := Segment(k.table.Columns[columns[0]].Type, row[columns[0]])
	for _, column := range columns[1:] {
		text += "," + Segment(k.table.Columns[column].Type, row[column])
	}
	return text
}

// Member returns a row's member in an index, or for a unique index the key's value.
func (k *Table) Member(ix *schema.Index, row schema.Row) string {
	label, labeled := k.Label(ix)
	if labeled {
		return label.Key(row)
	}
	if ix.Traits().Order != schema.ByMember {
		return k.join(k.Order(ix), row)
	}
	member := k.Prefix(ix, schema.Pick(row, k.Order(ix)))
	if ix.Kind == schema.Primary {
		for _, column := range k.ExactTextColumns() {
			member += string(appendText(nil, row[column].String())) + string(fieldEnd)
		}
	}
	return member
}

// Locate reads a member of the index key for tuple. It returns a row that has the
// key columns filled, with values equal to the stored ones under their collation.
// From a link table's primary index that is the whole row, with its exact text; from its
// sets, the copy number is NULL.
func (k *Table) Locate(ix *schema.Index, tuple schema.Row, member string) (schema.Row, error) {
	return k.LocateIn(nil, ix, tuple, member)
}

// LocateIn is Locate with the row taken from an arena.
func (k *Table) LocateIn(arena *schema.Arena, ix *schema.Index, tuple schema.Row, member string) (schema.Row, error) {
	own := k.indexes[ix]
	row := k.SpreadIn(arena, own.named, tuple)
	var err error
	switch {
	case own.order == schema.ByMember:
		err = k.readFields(ix, member, row)
	case own.unlabel != nil:
		err = own.readLabel(member, row)
	default:
		err = k.readSegments(own.member, member, row)
	}
	if err != nil {
		return nil, fault.New(fault.ErrDamaged, "%v", err).InIndex(k.table.Name(), ix.Name)
	}
	return row, nil
}

func (ix *index) readLabel(member string, row schema.Row) error {
	var read schema.Row
	if texts := ix.unlabel.FindStringSubmatch(member); texts != nil {
		read = ix.label.read(texts[1:])
	}
	if read == nil {
		return fault.New(fault.ErrDamaged, "%.60q in an index does not fit %s", member, ix.label)
	}
	for _, column := range ix.member {
		row[column] = read[column]
	}
	return nil
}

func (k *Table) readFields(ix *schema.Index, member string, row schema.Row) (err error) {
	for _, column := range k.Order(ix) {
		row[column], member, err = cutField(k.table.Columns[column].Type, member)
		if err != nil {
			return err
		}
	}
	if ix.Kind != schema.Primary {
		return nil
	}
	for _, column := range k.ExactTextColumns() {
		row[column], member, err = cutField(value.Type{Base: value.TypeText}, member)
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *Table) readSegments(columns []int, member string, row schema.Row) (err error) {
	for i, column := range columns {
		segment, rest, more := strings.Cut(member, ",")
		if more != (i < len(columns)-1) {
			return fault.New(fault.ErrDamaged, "%.60q in an index is not a primary key", member)
		}
		row[column], err = ParseSegment(k.table.Columns[column].Type, segment)
		if err != nil {
			return err
		}
		member = rest
	}
	return nil
}
