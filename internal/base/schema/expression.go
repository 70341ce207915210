package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// Expression is SQL that a definition holds. Programs run its tree, and so need no
// parser; the text is for showing. It is immutable.
type Expression struct {
	Text string `json:"text"`
	Tree Node   `json:"tree"`
	// Zone is that of the session that defined it, or empty for UTC. Writers without a session use it.
	Zone string `json:"zone,omitempty"`
}

// Node is an operator with its operands. Package query/stored gives each its meaning.
type Node struct {
	Op string `json:"op"`
	// Text is the name of a column or a function, or a literal's value.
	Text string      `json:"text,omitempty"`
	Not  bool        `json:"not,omitempty"`
	Type *value.Type `json:"type,omitempty"`
	Args []Node      `json:"args,omitempty"`
}

// The operators that this package reads or makes. Most others are named as in SQL.
const (
	OpColumn  = "column"
	OpCall    = "call"
	OpInteger = "integer"
	OpNull    = "null"
	OpAnd     = "AND"
	OpIs      = "IS"
	OpBetween = "BETWEEN"
	// OpWords is the list of a FULLTEXT key's entries. Its text names the parser.
	OpWords = "words"
)

// ColumnNames returns the names of the columns that a tree reads, with repeats.
func (n *Node) ColumnNames() []string {
	if n.Op == OpColumn {
		return []string{n.Text}
	}
	var all []string
	for i := range n.Args {
		all = append(all, n.Args[i].ColumnNames()...)
	}
	return all
}

// MapColumns returns a copy of a tree with each column replaced.
func (n *Node) MapColumns(replace func(name string) Node) Node {
	if n.Op == OpColumn {
		return replace(n.Text)
	}
	out := *n
	out.Args = slices.Clone(n.Args)
	for i := range out.Args {
		out.Args[i] = n.Args[i].MapColumns(replace)
	}
	return out
}

// ReadsOnly reports whether the expression reads this column and no other.
func (e *Expression) ReadsOnly(column string) bool {
	read := e.Tree.ColumnNames()
	return len(read) > 0 && !slices.ContainsFunc(read, func(name string) bool { return !strings.EqualFold(name, column) })
}

// EditExpressions replaces each of the definition's expressions with what edit makes of it.
func (d *Definition) EditExpressions(edit func(*Expression) *Expression) {
	var all []**Expression
	for i := range d.Columns {
		c := &d.Columns[i]
		all = append(all, &c.Generated, &c.DefaultExpression, &c.Check)
	}
	for i := range d.Checks {
		all = append(all, &d.Checks[i].Condition)
	}
	for i := range d.Indexes {
		ix := &d.Indexes[i]
		all = append(all, &ix.Where)
		for j := range ix.Parts {
			all = append(all, &ix.Parts[j].Expression)
		}
	}
	for _, e := range all {
		if *e != nil {
			*e = edit(*e)
		}
	}
}

// Formula is a tree that is ready to run on the rows of one table. It is safe for concurrent use.
type Formula struct {
	Type value.Type
	// Volatile is set if the value depends on the time or on chance.
	Volatile bool
	Eval     func(row Row, w Writing) (value.Value, error)

	// Inputs are the columns that it reads.
	Inputs []int
	// Zoned is set if the value depends on the zone of the session that writes the row.
	Zoned bool

	tree Node
	// zone is that of the definition, if readsZone is set.
	zone      value.Zone
	readsZone bool
	// pinned is set for a VIRTUAL column, which all writers store for that zone.
	pinned bool
	// virtuals are those of the Inputs that are pinned, and to which the zone matters.
	virtuals []Derivation
}

// Compiler gives a tree's type, volatility and evaluator. With strict set, that fails
// where a query would warn, unless the writer is lax.
type Compiler func(t *Table, tree Node, strict bool) (*Formula, error)

var compiler Compiler = func(*Table, Node, bool) (*Formula, error) {
	return nil, fault.New(fault.ErrUnsupported, "this program links no evaluator of expressions")
}

// RegisterCompiler is called by package query/stored as a program starts. Storage must obey
// expressions, and their evaluator lies in a layer above it.
func RegisterCompiler(c Compiler) { compiler = c }

// Compile prepares a tree for the table's rows. The clause names its place in messages.
func (t *Table) Compile(tree Node, clause string, strict bool) (*Formula, error) {
	var inputs []int
	for _, name := range tree.ColumnNames() {
		column, found := t.Column(name)
		if !found {
			return nil, fault.New(fault.ErrSchema, "unknown column %q in %s", name, clause).Numbered(fault.UnknownColumn)
		}
		if !slices.Contains(inputs, column) {
			inputs = append(inputs, column)
		}
	}
	f, err := compiler(t, tree, strict)
	if err != nil {
		return nil, err
	}
	f.Inputs, f.tree = inputs, tree
	return f, nil
}

// signature is the same for trees that give the same values for the same stored rows,
// whatever has been renamed or lengthened.
func (t *Table) signature(tree Node) string {
	// Trees hold nothing that JSON cannot.
	text, _ := json.Marshal(tree.MapColumns(func(name string) Node {
		column, _ := t.Column(name)
		c := &t.Columns[column]
		return Node{Op: OpColumn, Text: c.Stored, Type: new(widest(c.Type))}
	}))
	return string(text)
}

// widest returns the type that holds every value which is written and compared like those of typ.
func widest(typ value.Type) value.Type {
	switch kind := typ.Kind(); {
	case typ.IsText(), typ.Base == value.TypeJSON:
		return value.Type{Base: value.TypeText, Collation: typ.Collation}
	case kind == value.KindBytes:
		return value.Type{Base: value.TypeBlob}
	case kind == value.KindDecimal:
		return value.Type{Base: value.TypeDecimal, Length: value.MaxPrecision, Scale: typ.Scale}
	case typ.IsInteger():
		return value.Type{Base: value.TypeBigInt, Unsigned: kind == value.KindUint}
	}
	return typ
}
