package schema

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// A key on anything but whole columns is an ordinary index on generated columns that users do not see:
//
//	KEY ((lower(a)))       a sorted index on lower(a)
//	UNIQUE (a) WHERE c     a unique index on a and IF(c, 1, NULL)
//	UNIQUE (a(3))          unique indexes on a, which finds rows, and on LEFT(a, 3)
//	FULLTEXT (a, b)        a set index on the list of their words

// MySQL's numbers for keys that do not suit their columns.
const (
	badPrefix   = 1089
	badFullText = 1283
)

// KeyPart says what an index takes in one of its places, if that is not a whole column in ascending order.
type KeyPart struct {
	// Prefix is the number of leading characters that must be unique. Any other index holds the whole value.
	Prefix int `json:"prefix,omitempty"`
	// Descending is only shown, since an index is read in either direction.
	Descending bool `json:"descending,omitempty"`
	// Expression stands in the place of the column, whose name is then empty.
	Expression *Expression `json:"expression,omitempty"`
}

// Part returns what the index takes in the place of column i.
func (ix *IndexDef) Part(i int) KeyPart {
	if i >= len(ix.Parts) {
		return KeyPart{}
	}
	return ix.Parts[i]
}

// HasExpression reports whether the index is partial or on an expression.
func (ix *IndexDef) HasExpression() bool {
	return ix.Where != nil || slices.ContainsFunc(ix.Parts, func(part KeyPart) bool { return part.Expression != nil })
}

// HasUniquePrefix reports whether the index keeps the prefix of a column unique.
func (ix *IndexDef) HasUniquePrefix() bool {
	return ix.Kind == Unique && slices.ContainsFunc(ix.Parts, func(part KeyPart) bool { return part.Prefix > 0 })
}

// IsComputed reports whether the index takes anything but whole columns of all rows.
func (ix *IndexDef) IsComputed() bool {
	return ix.Kind == FullText || ix.HasExpression() || ix.HasUniquePrefix()
}

// Reads reports whether the index depends on a column.
func (ix *IndexDef) Reads(column string) bool {
	read := slices.Clone(ix.Columns)
	for _, part := range append(slices.Clip(ix.Parts), KeyPart{Expression: ix.Where}) {
		if part.Expression != nil {
			read = append(read, part.Expression.Tree.ColumnNames()...)
		}
	}
	return slices.ContainsFunc(read, func(name string) bool { return strings.EqualFold(name, column) })
}

// plainColumns finds the columns that an index names, and rewrites their names as declared.
func (t *Table) plainColumns(def *IndexDef) ([]int, error) {
	if !slices.Contains(def.Columns, "") || len(def.Parts) != len(def.Columns) {
		return t.keyColumns(def.Columns)
	}
	var columns []int
	for i := range def.Columns {
		if def.Parts[i].Expression != nil {
			continue
		}
		column, err := t.keyColumns(def.Columns[i : i+1])
		if err != nil {
			return nil, err
		}
		columns = append(columns, column...)
	}
	return columns, nil
}

// structureOf returns the kind and the columns of the structure that serves a declared index.
func (t *Table) structureOf(def *IndexDef) (Kind, []int, error) {
	if def.Kind == FullText {
		tree, err := t.wordsOf(def)
		if err != nil {
			return "", nil, err
		}
		column, err := t.compute("words", tree)
		return Set, []int{column}, err
	}
	columns, err := t.partColumns(def, false)
	if err == nil && def.HasExpression() {
		err = t.checkIndexTypes(&Index{Name: def.Name, Kind: def.Kind, Columns: columns})
	}
	return def.Kind, columns, err
}

func (t *Table) wordsOf(def *IndexDef) (Node, error) {
	tree := Node{Op: OpWords, Text: string(def.Parser)}
	if def.HasExpression() {
		return tree, fault.New(fault.ErrUnsupported, "a FULLTEXT key takes whole columns and all rows").
			InIndex("", def.Name)
	}
	columns, _ := t.Positions(def.Columns)
	for _, column := range columns {
		c := &t.Columns[column]
		textual := c.Type.IsText() || c.Type.Base == value.TypeJSON
		if !textual || c.Type.Collation != t.Columns[columns[0]].Type.Collation {
			return tree, fault.New(fault.ErrInvalid, "a FULLTEXT key takes text columns of one collation").
				InColumn("", c.Name).Numbered(badFullText)
		}
		tree.Args = append(tree.Args, Node{Op: OpColumn, Text: c.Name})
	}
	return tree, nil
}

func (t *Table) partColumns(def *IndexDef, prefixes bool) ([]int, error) {
	var columns []int
	for i, name := range def.Columns {
		column, _ := t.Column(name)
		var err error
		if part := def.Part(i); part.Expression != nil {
			column, err = t.compute("key", part.Expression.Tree)
		} else if part.Prefix > 0 && prefixes {
			column, err = t.prefixOf(column, part.Prefix)
		}
		if err != nil {
			return nil, err
		}
		if slices.Contains(columns, column) {
			return nil, fault.New(fault.ErrInvalid, "it has the same part twice").InIndex("", def.Name)
		}
		columns = append(columns, column)
	}
	if def.Where == nil {
		return columns, nil
	}
	// Any other partial index gives the same answers with all the rows.
	if def.Kind != Unique {
		_, err := t.Compile(def.Where.Tree, "a key", false)
		return columns, err
	}
	flag := []Node{def.Where.Tree, {Op: OpInteger, Text: "1"}, {Op: OpNull}}
	column, err := t.compute("where", Node{Op: OpCall, Text: "IF", Args: flag})
	return append(columns, column), err
}

// Flags yields the hidden columns that are 1 in the rows of a partial unique key, with its condition.
func (t *Table) Flags() iter.Seq2[int, Node] {
	return func(yield func(int, Node) bool) {
		for _, c := range t.Computed {
			if strings.HasPrefix(c.Stored, "_where_") && !yield(t.Position(c.Stored), c.Generated.Tree.Args[0]) {
				return
			}
		}
	}
}

// WithoutFlag returns the columns of an index that a message shows: all but the flag of a partial unique key.
func (t *Table) WithoutFlag(ix *Index) []int {
	last := len(ix.Columns) - 1
	for flag := range t.Flags() {
		if flag == ix.Columns[last] {
			return ix.Columns[:last]
		}
	}
	return ix.Columns
}

func hasPrefixes(t value.Type) bool {
	return t.IsText() || t.Kind() == value.KindBytes || t.Base == value.TypeJSON
}

func isWhole(t value.Type, prefix int) bool { return t.Length > 0 && prefix >= t.Length }

// trimParts forgets the prefixes that are only shown and no longer suit their columns, and Parts that say nothing.
func (t *Table) trimParts(def *IndexDef) {
	for i := range min(len(def.Parts), len(def.Columns)) {
		column, found := t.Column(def.Columns[i])
		if !found || def.Kind == Unique {
			continue
		}
		if typ := t.Columns[column].Type; !hasPrefixes(typ) || isWhole(typ, def.Parts[i].Prefix) {
			def.Parts[i].Prefix = 0
		}
	}
	if !slices.ContainsFunc(def.Parts, func(part KeyPart) bool { return part != KeyPart{} }) {
		def.Parts = nil
	}
}

func (t *Table) prefixOf(column, length int) (int, error) {
	c := &t.Columns[column]
	if !hasPrefixes(c.Type) {
		return 0, fault.New(fault.ErrInvalid, "only text and bytes have a prefix").InColumn("", c.Name).Numbered(badPrefix)
	}
	if isWhole(c.Type, length) {
		return column, nil
	}
	args := []Node{{Op: OpColumn, Text: c.Name}, {Op: OpInteger, Text: strconv.Itoa(length)}}
	return t.compute("prefix", Node{Op: OpCall, Text: "LEFT", Args: args})
}

// planPrefixes adds the structures that keep prefixes unique.
func (t *Table) planPrefixes(*Table) error {
	for i := range t.Def.Indexes {
		def := &t.Def.Indexes[i]
		if !def.HasUniquePrefix() {
			continue
		}
		columns, err := t.partColumns(def, true)
		if err != nil {
			return err
		}
		ix := &Index{Name: def.Name, Kind: Unique, Columns: columns}
		if t.sharedBy(ix) == nil {
			t.Indexes = append(t.Indexes, ix)
		}
	}
	return nil
}

// Precedence orders unique keys as MariaDB does, the lowest first: those without NULL before
// the others, and within each group those on whole values before those on a prefix.
func (t *Table) Precedence(ix *Index) int {
	const onPrefix, withNull, last = 1, 2, 4
	rank := 0
	for _, column := range ix.Columns {
		if c := &t.Columns[column]; column >= t.Visible() && strings.HasPrefix(c.Stored, "_prefix_") {
			column, _ = t.Column(c.Generated.Tree.Args[0].Text)
			rank |= onPrefix
		}
		if !t.Columns[column].NotNull {
			rank |= withNull
		}
	}
	// The whole values of a key on a prefix only find rows.
	namesake := func(other *Index) bool { return other != ix && other.Name == ix.Name }
	if rank&onPrefix == 0 && slices.ContainsFunc(t.Indexes, namesake) {
		return last
	}
	return rank
}

// compute returns the hidden column that holds a tree's value, and adds it if need be. Its
// name follows from the tree, so a changed expression never inherits the values of another.
func (t *Table) compute(purpose string, tree Node) (int, error) {
	f, err := t.compileInvariant(tree, "a key", false)
	if err != nil {
		return 0, err
	}
	digest := sha256.Sum256([]byte(t.signature(tree)))
	name := fmt.Sprintf("_%s_%x", purpose, digest[:4])
	if column := t.Position(name); column >= t.Visible() {
		return column, nil
	}
	c := Column{Name: name, Stored: name, Type: widest(f.Type), Generated: &Expression{Tree: tree}, Virtual: true}
	if _, taken := t.Column(name); taken || t.Position(name) >= 0 {
		return 0, fault.New(fault.ErrDuplicate, "a key needs this name for its values").InColumn("", name)
	}
	t.Computed = append(t.Computed, c)
	t.Columns = append(t.Columns, c)
	return len(t.Columns) - 1, c.Type.Validate()
}

// HasGenerated reports whether rows may hold values that follow from their others.
func (d *Definition) HasGenerated() bool {
	return slices.ContainsFunc(d.Columns, func(c Column) bool { return c.Generated != nil }) ||
		slices.ContainsFunc(d.Indexes, func(ix IndexDef) bool { return ix.IsComputed() })
}

// Searched returns the columns of the table's FULLTEXT keys, with repeats.
func (t *Table) Searched() (columns []int) {
	if t.rules == nil {
		return nil
	}
	for _, d := range t.rules.Generated {
		if d.tree.Op == OpWords {
			columns = append(columns, d.Inputs...)
		}
	}
	return columns
}
