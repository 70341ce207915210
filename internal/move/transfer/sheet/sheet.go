// Package sheet stages the rows of CSV, JSON and xlsx files, into a table that is
// already defined or into a new one whose types it infers.
package sheet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Options say how files become tables. The zero value detects everything.
type Options struct {
	// Table names the table; by default it is named after the file.
	Table string
	// PrimaryKey, Unique and Indexes declare keys by their columns.
	PrimaryKey      []string
	Unique, Indexes [][]string
	// Types gives columns a type instead of the inferred one. The name * stands for the rest.
	Types map[string]value.Type
	CSV   csvfile.Options
	Style infer.Style
	// Nulls are further texts for NULL.
	Nulls []string
	// Verbatim keeps the spaces around unquoted fields, the apostrophe that
	// keeps a spreadsheet from running a formula, and rows of totals, units or repeated headers.
	Verbatim bool
	// AllowIncomplete makes the row in which a file is cut a bad row like any other.
	AllowIncomplete bool
}

// Declares reports whether the options say anything about a table's definition.
func (o *Options) Declares() bool {
	return len(o.PrimaryKey)+len(o.Unique)+len(o.Indexes)+len(o.Types) > 0
}

// Reuse says when the definition of a live table is used.
type Reuse uint8

// The choices.
const (
	Never Reuse = iota
	// IfSame reuses it if the file has the same columns and the options declare nothing.
	IfSame
	Always
)

// Reader stages files. Several files may fill one table.
type Reader struct {
	set    *stage.Set
	opts   Options
	reuse  Reuse
	sheets []*sheet
}

// NewReader returns a Reader that fills set.
func NewReader(set *stage.Set, opts Options, reuse Reuse) *Reader {
	return &Reader{set: set, opts: opts, reuse: reuse}
}

// sheet is a table that files fill.
type sheet struct {
	table *stage.Table
	// fixed says that the table's columns were defined elsewhere.
	fixed   bool
	columns []*column
	likely  infer.Mark
}

type column struct {
	// name is empty for a column that the table has no place for.
	name string
	// unnamed says that the header has no name for it.
	unnamed bool
	profile infer.Profile
	style   infer.Style
}

// layout is the columns of one file.
type layout struct {
	*sheet
	shape   *stage.Shape
	columns []*column
	// extra lists the file's columns that the table lacks.
	extra []string
	// typed says that the cells are a workbook's, where an empty text stands for no value in any type.
	typed bool
}

// Read stages one file.
func (r *Reader) Read(file *input.File) error {
	name := stage.Name{Table: cmp.Or(r.opts.Table, file.Stem)}
	switch {
	case name.Table == "":
		return fault.New(fault.ErrInvalid, "the rows need a table; name it with --table")
	case !r.set.Wants(name):
		return nil
	case file.Format == input.JSON || file.Format == input.JSONLines:
		return r.readJSON(file, name)
	}
	return r.readCSV(file, name)
}

// open finds or starts the table for a file whose first row has these names.
// With whole, they are all the names that the file has.
func (r *Reader) open(name stage.Name, names []string, whole bool) (*sheet, error) {
	table := r.set.Find(name)
	if i := slices.IndexFunc(r.sheets, func(s *sheet) bool { return s.table == table }); i >= 0 {
		return r.sheets[i], nil
	}
	live := r.set.Live(name.Table)
	if live != nil {
		// An earlier import may have left out the same columns.
		names = slices.DeleteFunc(slices.Clone(names), func(header string) bool {
			return findColumn(live.Def.Columns, header) == "" && r.set.Filter.Omits(name, header)
		})
	}
	s := &sheet{fixed: table != nil || live != nil && (r.reuse == Always || r.reuse == IfSame && !r.opts.Declares() && sameColumns(live, names, whole))}
	var err error
	if s.fixed {
		s.table, err = r.set.Target(name)
	} else {
		s.table, err = r.set.Define(name, schema.Definition{})
	}
	r.sheets = append(r.sheets, s)
	return s, err
}

func sameColumns(live *schema.Table, names []string, whole bool) bool {
	found := map[string]bool{}
	for _, name := range names {
		match := findColumn(live.Def.Columns, name)
		if match == "" && name != "" {
			return false
		}
		found[match] = true
	}
	return !whole || len(missing(live.Def.Columns, found)) == 0 || len(found) == 1 && len(names) == live.Visible()
}

// missing lists the columns that are not found and that nothing else fills.
func missing(columns []schema.Column, found map[string]bool) []string {
	var names []string
	for _, c := range columns {
		if !found[c.Name] && !c.Auto && c.Default == nil && !c.DefaultNow && c.DefaultExpression == nil && c.Generated == nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// findColumn returns the name of the column that a header means, or "". "First
// Name" means first_name, unless a column is named more like it.
func findColumn(columns []schema.Column, name string) string {
	for _, fold := range []func(string) string{strings.ToLower, letters} {
		for _, c := range columns {
			if wanted := fold(name); wanted != "" && fold(c.Name) == wanted {
				return c.Name
			}
		}
	}
	return ""
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '.' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// cleanName removes what a header picks up in a spreadsheet: line breaks,
// no-break spaces and macOS's split accents.
func cleanName(name string) string {
	return norm.NFC.String(strings.Join(strings.Fields(strings.ReplaceAll(name, "\uFEFF", "")), " "))
}

func (s *sheet) newLayout(shape stage.Shape, json bool) *layout {
	l := &layout{sheet: s}
	shape.Decode = func(position int, cell stage.Cell, c *schema.Column) (value.Value, error) {
		style := l.columns[position].style
		style.JSON = json
		return style.Decode(cell, c)
	}
	shape.Inferred = true
	l.shape = s.table.NewShape(shape)
	return l
}

// add gives the file its next column.
func (l *layout) add(header string, unnamed bool) error {
	if !utf8.ValidString(header) {
		return notUTF8(header)
	}
	if len(l.columns) == schema.MaxColumns {
		return fault.New(fault.ErrLimit, "more than %d columns", schema.MaxColumns)
	}
	taken := func(name string) bool {
		return slices.ContainsFunc(l.shape.Columns, func(other string) bool { return strings.EqualFold(other, name) })
	}
	def := &l.table.Def
	name := findColumn(def.Columns, header)
	// Within one file, first_name and firstname are two columns.
	if name == "" || taken(name) {
		if name = ""; l.fixed {
			l.extra = append(l.extra, header)
		} else {
			name = schema.FreeName(header, func(name string) bool { return l.table.Column(name) != nil })
			def.Columns = append(def.Columns, schema.Column{Name: name})
		}
	}
	if name != "" && l.table.Omits(header) {
		l.table.Exclude(name)
	}
	i := slices.IndexFunc(l.sheet.columns, func(c *column) bool { return c.name == name && name != "" })
	if i < 0 {
		i = len(l.sheet.columns)
		l.sheet.columns = append(l.sheet.columns, &column{name: name, unnamed: unnamed})
		l.sheet.columns[i].profile.Fixed = l.fixed && name != "" && !l.table.Column(name).Type.Kind().IsString()
	}
	l.columns, l.shape.Columns = append(l.columns, l.sheet.columns[i]), append(l.shape.Columns, name)
	return nil
}

func notUTF8(text string) error {
	return fault.New(fault.ErrInvalid, "%s %s", value.Text(text).Brief(), value.NotUTF8)
}

// rejectRow deals with a bad row. One in which the file is cut stands for all
// the rows that are lost, so setting it aside would hide them.
func (r *Reader) rejectRow(bad *stage.RowError, cut bool) error {
	if cut && !r.opts.AllowIncomplete {
		return fmt.Errorf("%w (the file ends in this row; --allow-incomplete with --skip-bad FILE imports the rows above)", bad)
	}
	return r.set.Reject(bad)
}

// put stages one row.
func (l *layout) put(line int, cells []stage.Cell) error {
	l.table.Withhold(l.shape, cells)
	for i, cell := range cells {
		l.columns[i].profile.Typed = l.typed
		if cell.Text != "" || !l.typed {
			l.columns[i].profile.Observe(l.shape.Source, line, cell)
		}
	}
	return l.table.Add(l.shape, line, cells)
}

// checkExtra deals with the file's columns that the table lacks. If the file
// also lacks some of the table's, a name is probably misspelled.
func (r *Reader) checkExtra(l *layout) error {
	found := map[string]bool{}
	var extra []string
	at := 0
	for i, name := range l.shape.Columns {
		if found[name] = true; name == "" {
			if c := l.columns[i]; (!c.unnamed || !c.profile.Empty()) && !l.table.Omits(l.extra[at]) {
				extra = append(extra, l.extra[at])
			}
			at++
		}
	}
	lacking := missing(l.table.Def.Columns, found)
	switch {
	case len(extra) == 0:
	case len(lacking) > 0 || len(found) == 1:
		return fault.New(fault.ErrSchema, "no column is named %q; the file lacks %q", extra[0], lacking).InTable(l.table.Def.Name)
	default:
		for _, name := range extra {
			r.set.Skip("column that the table lacks", l.table.Def.Name+"."+name)
		}
	}
	return nil
}
