package sheet

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/csvfile"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/move/transfer/xlsxfile"
)

// defaultSheet matches the names that spreadsheets give a new sheet.
var defaultSheet = regexp.MustCompile(`(?i)^(sheet|worksheet|tabelle|feuille?|hoja|foglio|planilha|blad|arkusz|лист|工作表|シート|시트) ?\d*$`)

// ReadWorkbook stages each sheet of an xlsx file that has a value. tick is called for each row.
func (r *Reader) ReadWorkbook(file *input.File, tick func() error) error {
	book, err := xlsxfile.Open(file.Archive, tick)
	if err != nil {
		return err
	}
	defer book.Close()
	sheets, err := r.chooseSheets(book, file.Stem)
	if err != nil {
		return err
	}
	for _, s := range sheets {
		name := stage.Name{Table: cmp.Or(r.opts.Table, cleanName(s.Name))}
		if len(sheets) == 1 && defaultSheet.MatchString(s.Name) {
			name.Table = cmp.Or(r.opts.Table, file.Stem, name.Table)
		}
		source := file.Name + ": sheet " + s.Name
		if err := r.readSheet(s, source, name); err != nil {
			return stage.At("sheet "+s.Name, err)
		}
		if s.Filled != "" {
			r.set.Note("%s: cells that are merged over several rows, such as %s, give their value to each row", source, s.Filled)
		}
	}
	return nil
}

// chooseSheets returns the sheets that are wanted and not empty. One with a
// default name also answers to the name of the file.
func (r *Reader) chooseSheets(book *xlsxfile.Workbook, stem string) (chosen []*xlsxfile.Sheet, err error) {
	empty := 0
	for _, s := range book.Sheets {
		wanted := r.set.Wants(stage.Name{Table: cleanName(s.Name)})
		if !wanted && len(r.set.Filter.Include) > 0 && defaultSheet.MatchString(s.Name) {
			wanted = r.set.Wants(stage.Name{Table: stem})
		}
		if !wanted {
			continue
		}
		filled, err := s.Survey()
		switch {
		case err != nil:
			return nil, stage.At("sheet "+s.Name, err)
		case filled:
			chosen = append(chosen, s)
		default:
			empty++
		}
	}
	switch {
	case empty == len(book.Sheets):
		return nil, fault.New(fault.ErrInvalid, "the workbook is empty")
	case len(chosen) > 1 && r.opts.Table != "" && len(r.set.Filter.Include) == 0:
		return nil, fault.New(fault.ErrInvalid, "the workbook has several sheets, such as %q and %q; choose those for table %s with --tables",
			chosen[0].Name, chosen[1].Name, r.opts.Table)
	}
	return chosen, nil
}

func (r *Reader) readSheet(s *xlsxfile.Sheet, source string, name stage.Name) error {
	rows, err := s.Rows()
	if err != nil {
		return err
	}
	defer rows.Close()
	var cells []stage.Cell
	next := func(record *csvfile.Record) error {
		if err := rows.Next(record); err != nil {
			return err
		}
		cells = slices.Grow(cells[:0], len(record.Fields))
		for _, field := range record.Fields {
			cells = append(cells, stage.Cell{Text: field.Text})
		}
		record.Raw = formatCSV(cells, ",")
		return nil
	}
	in, err := csvfile.NewGrid(next, r.csvOptions())
	if err != nil {
		return err
	}
	return r.readRecords(in, source, name, true)
}

// typedCell is for a field of a workbook, which knows its kind.
func (c *csvRows) typedCell(field csvfile.Field) stage.Cell {
	if slices.Contains(c.opts.Nulls, field.Text) || field.Kind == stage.Null {
		return stage.Cell{Kind: stage.Null}
	}
	return stage.Cell{Kind: cmp.Or(field.Kind, stage.Blank), Text: field.Text}
}
