package expr

import (
	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// JSONColumn is an entry of COLUMNS in JSON_TABLE. The table itself is one of the kind JSONNested.
type JSONColumn struct {
	Kind JSONColumnKind
	Name string
	Type value.Type
	Path string
	// OnEmpty applies if Path finds nothing, and OnError if it finds several values, or one that is no scalar.
	OnEmpty, OnError JSONFallback
	// Columns are those of a JSONNested.
	Columns []*JSONColumn
}

// JSONColumnKind says what a JSONColumn holds.
type JSONColumnKind uint8

// The kinds of JSONColumn.
const (
	JSONValue JSONColumnKind = iota
	JSONExists
	JSONOrdinality
	// JSONNested makes a row of each value at its path.
	JSONNested
)

// JSONFallback is ERROR, or else DEFAULT or NULL.
type JSONFallback struct {
	Fail  bool
	Value value.Value
}

// JSONTable is a compiled JSON_TABLE. It is safe for concurrent use.
type JSONTable struct {
	// Columns are those of its rows, with the nested ones in their places.
	Columns []*JSONColumn
	name    string
	root    *jsonColumn
}

type jsonColumn struct {
	*JSONColumn
	path []step
	// The column, or those nested in it, lie from start to end in a row.
	span
	own, nested []*jsonColumn
}

// CompileJSONTable checks the paths of a table that has some alias.
func CompileJSONTable(root *JSONColumn, alias string) (t *JSONTable, err error) {
	t = &JSONTable{name: alias}
	t.root, err = t.compile(root)
	return t, err
}

func (t *JSONTable) compile(column *JSONColumn) (c *jsonColumn, err error) {
	c = &jsonColumn{JSONColumn: column, span: span{start: len(t.Columns)}}
	if c.Kind != JSONOrdinality {
		c.path, err = parsePath(value.Text(c.Path))
		if err != nil {
			return nil, err
		}
	}
	if c.Kind != JSONNested {
		t.Columns = append(t.Columns, column)
	}
	for _, column := range c.Columns {
		inner, err := t.compile(column)
		switch {
		case err != nil:
			return nil, err
		case inner.Kind == JSONNested:
			c.nested = append(c.nested, inner)
		default:
			c.own = append(c.own, inner)
		}
	}
	c.end = len(t.Columns)
	return c, nil
}

// Each calls visit with each row that a document gives. The row is good until visit returns.
// While it runs, hold has counted the parsed document.
func (t *JSONTable) Each(env *Env, text value.Value, hold func(size int) error, visit func(row []value.Value) error) error {
	if text.IsNull() {
		return nil
	}
	const parsedSize = 100
	values, _ := measureJSON(text.String())
	if err := hold(values * parsedSize); err != nil {
		return err
	}
	d := parseJSON(text.String())
	if d == nil {
		return fault.New(fault.ErrInvalid, "JSON_TABLE %s is given %s, which is not valid JSON", t.name, text.Brief()).Numbered(4038)
	}
	w := &jsonWalk{JSONTable: t, env: env, row: make([]value.Value, len(t.Columns)), visit: visit, size: text.Size()}
	_, err := w.rows(t.root, d)
	return err
}

// jsonWalk is one pass over a document.
type jsonWalk struct {
	*JSONTable
	env   *Env
	row   []value.Value
	visit func([]value.Value) error
	// size is that of the whole text, which a small part must not keep alive.
	size int
}

// rows visits the rows of a nested path, and reports whether it has any. Paths that lie side by
// side take turns, with NULL in the columns of the others.
func (w *jsonWalk) rows(c *jsonColumn, parent *document) (found bool, err error) {
	defer clear(w.row[c.start:c.end])
	matches := parent.find(c.path)
	for i, d := range matches {
		if err := w.fill(c, d, i+1); err != nil {
			return false, err
		}
		visited := false
		for _, nested := range c.nested {
			some, err := w.rows(nested, d)
			if err != nil {
				return false, err
			}
			visited = visited || some
		}
		if visited {
			continue
		}
		if err := w.visit(w.row); err != nil {
			return false, err
		}
	}
	return len(matches) > 0, nil
}

// fill computes the columns of a nested path that are not nested further, for its nth value.
func (w *jsonWalk) fill(nested *jsonColumn, d *document, n int) error {
	for _, c := range nested.own {
		v, err := w.read(c, d, n)
		if err != nil {
			return err
		}
		w.row[c.start], err = w.env.Fit(c.Type, v.Detached(w.size))
		if err != nil {
			return err
		}
	}
	return w.env.Spend(len(d.source) * (len(nested.Columns) + 1))
}

func (w *jsonWalk) read(c *jsonColumn, d *document, n int) (value.Value, error) {
	if c.Kind == JSONOrdinality {
		return integer(n), nil
	}
	switch found := d.find(c.path); {
	case c.Kind == JSONExists:
		return value.Bool(len(found) > 0), nil
	case len(found) == 0:
		return w.fallBack(c, c.OnEmpty, "no value", 4176)
	case len(found) > 1:
		return w.fallBack(c, c.OnError, "several values", 4179)
	case c.Type.Base == value.TypeJSON:
		return value.Text(found[0].source), nil
	case found[0].isArray() || found[0].isObject():
		return w.fallBack(c, c.OnError, "an array or an object", 4178)
	default:
		return found[0].scalarFor(c.Type), nil
	}
}

func (w *jsonWalk) fallBack(c *jsonColumn, to JSONFallback, found string, number uint16) (value.Value, error) {
	if to.Fail {
		return null, fault.New(fault.ErrInvalid, "the path %s finds %s", c.Path, found).InColumn(w.name, c.Name).Numbered(number)
	}
	return to.Value, nil
}

// scalarFor returns a value that is no array or object, as a column of some type is given it.
func (d *document) scalarFor(t value.Type) value.Value {
	switch {
	case d.raw == "null":
		return null
	case d.isString():
		return value.Text(exactjson.Unquote(d.raw))
	case !d.isNumber() && t.Kind().IsNumber():
		return value.Bool(d.raw == "true")
	}
	return value.Text(d.raw)
}
