package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// csvRows turns the records of one file into cells.
type csvRows struct {
	*Reader
	*layout
	// quotesAll says that the file's writer quotes every text, so that "" is all
	// it has for no value.
	quotesAll bool
	// required is the number of fields up to the last that has a name.
	required          int
	trimmed, undefuse int
	cells             []stage.Cell
	// totalsLine, if set, is the line of the cells, which wait because they may be the last row's totals.
	totalsLine int
}

func (r *Reader) csvOptions() csvfile.Options {
	opts := r.opts.CSV
	opts.IsValue, opts.Verbatim = infer.IsValue, r.opts.Verbatim
	return opts
}

func (r *Reader) readCSV(file *input.File, name stage.Name) error {
	opts := r.csvOptions()
	if file.Format == input.TSV {
		opts.Likely = '\t'
	}
	in, err := csvfile.NewReader(file.Reader, opts)
	if err != nil {
		return err
	}
	return r.readRecords(in, file.Name, name, false)
}

// readRecords stages the rows of a CSV file, or with typed those of a workbook's sheet.
func (r *Reader) readRecords(in *csvfile.Reader, source string, name stage.Name, typed bool) error {
	rows, err := r.startCSV(in, source, name)
	if err != nil {
		return stage.AtLine(in.Header.Line, err)
	}
	rows.typed, rows.shape.Numbered = typed, typed
	for {
		record, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = rows.take(record)
		}
		if err != nil {
			return err
		}
	}
	rows.report(in.Notes)
	if err := rows.settleTotals(); err != nil {
		return err
	}
	return r.checkExtra(rows.layout)
}

func (r *Reader) startCSV(in *csvfile.Reader, source string, name stage.Name) (*csvRows, error) {
	rows := &csvRows{Reader: r, quotesAll: true}
	names := make([]string, len(in.Header.Fields))
	for i, field := range in.Header.Fields {
		if !utf8.ValidString(field.Text) {
			return nil, notUTF8(field.Text)
		}
		if names[i] = rowtext.Undefuse(cleanName(field.Text)); names[i] != "" || r.opts.CSV.NoHeader {
			rows.required, rows.quotesAll = i+1, rows.quotesAll && field.Quoted
		}
	}
	s, err := r.open(name, names, true)
	if err != nil {
		return nil, err
	}
	if in.Separator != ';' {
		s.likely = infer.Point
	}
	format := func(cells []stage.Cell) string { return formatCSV(cells, string(rune(in.Separator))) }
	rows.layout = s.newLayout(stage.Shape{Source: source, Positional: true, Format: format, Heading: in.Header.Raw}, false)
	for i, header := range names {
		unnamed := header == "" && !r.opts.CSV.NoHeader
		if r.opts.CSV.NoHeader && s.fixed && i < len(s.table.Def.Columns) {
			header = s.table.Def.Columns[i].Name
		} else if header == "" {
			header = fmt.Sprintf("column%d", i+1)
		}
		if err := rows.add(header, unnamed); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (c *csvRows) take(record *csvfile.Record) error {
	// A wrong encoding is the file's fault, and no reason to set rows aside.
	if !utf8.ValidString(record.Raw) {
		i := slices.IndexFunc(record.Fields, func(f csvfile.Field) bool { return !utf8.ValidString(f.Text) })
		return &stage.RowError{Shape: c.shape, Line: record.Line, Column: i + 1, Err: notUTF8(record.Fields[max(i, 0)].Text)}
	}
	if problem, column := c.check(record); problem != "" {
		cut := record.OpenQuote || record.Unended && len(record.Fields) < c.required
		return c.rejectRow(&stage.RowError{
			Shape: c.shape, Line: record.Line, Column: column, Text: record.Raw, Err: fault.New(fault.ErrInvalid, "%s", problem),
		}, cut)
	}
	if err := c.releaseTotals(); err != nil {
		return err
	}
	c.cells = c.cells[:0]
	for _, field := range record.Fields[:min(len(record.Fields), len(c.columns))] {
		c.cells = append(c.cells, c.cell(field, record.Line))
	}
	if !c.opts.Verbatim && looksLikeTotals(c.cells) {
		c.totalsLine = record.Line
		return nil
	}
	return c.put(record.Line, c.cells)
}

func (c *csvRows) check(record *csvfile.Record) (problem string, column int) {
	width, have := len(c.columns), len(record.Fields)
	if record.Problem != "" {
		return record.Problem, record.Column
	}
	if have < c.required {
		return fmt.Sprintf("the row has %d fields and the table has %d; if it is a footer, give --skip-last-rows", have, c.required), have + 1
	}
	for i := width; i < have; i++ {
		if strings.TrimSpace(record.Fields[i].Text) != "" {
			return fmt.Sprintf("the row has %d fields and the table has %d; quote the field that holds a separator, or give --delimiter or --skip-lines", have, width), i + 1
		}
	}
	return "", 0
}

func (c *csvRows) cell(field csvfile.Field, line int) stage.Cell {
	if c.typed {
		return c.typedCell(field)
	}
	text, kind := field.Text, stage.Text
	if field.Quoted && !c.quotesAll && (text == "" || text == "NULL") {
		return stage.Cell{Kind: stage.Quoted, Text: text}
	}
	if !field.Quoted && !c.opts.Verbatim {
		if text = strings.TrimSpace(text); len(text) < len(field.Text) && c.trimmed == 0 {
			c.trimmed = line
		}
	}
	switch {
	case text == "":
		kind = stage.Blank
	case text == `\N` && !field.Quoted, slices.Contains(c.opts.Nulls, text):
		return stage.Cell{Kind: stage.Null}
	case text[0] == '\'' && !c.opts.Verbatim:
		if plain := rowtext.Undefuse(text); plain != text {
			if text, kind = plain, stage.Quoted; c.undefuse == 0 {
				c.undefuse = line
			}
		}
	}
	return stage.Cell{Kind: kind, Text: text}
}

func (c *csvRows) report(notes []string) {
	if c.trimmed > 0 {
		notes = append(notes, fmt.Sprintf("spaces around unquoted fields are removed, first on line %d (--verbatim keeps them)", c.trimmed))
	}
	if c.undefuse > 0 {
		notes = append(notes, fmt.Sprintf("the apostrophe that guards a formula is removed, first on line %d (--verbatim keeps it)", c.undefuse))
	}
	for _, note := range notes {
		c.set.Note("%s: %s", c.shape.Source, note)
	}
}

func formatCSV(cells []stage.Cell, separator string) string {
	fields := make([]string, len(cells))
	for i, cell := range cells {
		fields[i] = cell.Text
		if cell.Kind == stage.Quoted || strings.ContainsAny(cell.Text, "\"\r\n"+separator) || strings.TrimSpace(cell.Text) != cell.Text {
			fields[i] = `"` + strings.ReplaceAll(cell.Text, `"`, `""`) + `"`
		}
	}
	return strings.Join(fields, separator)
}
