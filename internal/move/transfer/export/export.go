// Package export writes tables as SQL that MariaDB loads, as CSV, as JSON Lines
// or as xlsx. All tables are read as of one moment, in each hash slot.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/read"
	"github.com/relkey/relkey/internal/storage/store"
)

// Source is the tables to export, as they were when it was opened.
type Source struct {
	Tables []*schema.Table
	// Views are by name. Only SQL holds them.
	Views map[string]*schema.View
	// Notices say what the SQL that has been written will lose when it is loaded.
	Notices []string

	view store.Reader
	rows *read.Tables
}

func (s *Source) note(format string, args ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf(format, args...))
}

// Open finds the named tables and views, or with no names all. The caller must Close the source.
func Open(ctx context.Context, cat *catalog.Catalog, names []string) (*Source, error) {
	if _, err := cat.Refresh(ctx); err != nil {
		return nil, err
	}
	var s *Source
	err := cat.Do(ctx, func(v *store.View) (err error) {
		wanted := names
		if len(names) == 0 {
			wanted = slices.AppendSeq(v.Names(), maps.Keys(v.SQLViews()))
		}
		s = &Source{Views: map[string]*schema.View{}, view: v.Reader()}
		var tables []string
		for _, name := range wanted {
			if view := v.SQLViews()[name]; view != nil {
				s.Views[name] = view
			} else {
				tables = append(tables, name)
			}
		}
		if len(tables) > 0 {
			s.Tables, err = v.Choose(tables)
		}
		if err == nil {
			s.rows, err = read.OpenTables(ctx, v, s.Tables)
		}
		return err
	})
	return s, err
}

// Close stops following the changes that are made to the tables.
func (s *Source) Close() { s.rows.Close() }

// walk calls each for every row, in key order.
func (s *Source) walk(ctx context.Context, t *schema.Table, each func(schema.Row, store.Deadline) error) error {
	err := s.rows.Walk(ctx, t, func(rows []schema.Row, deadlines []store.Deadline) error {
		for i, row := range rows {
			if err := each(row[:t.Visible()], deadlines[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, store.ErrStale) {
		return fault.New(fault.ErrConflict, "its definition changed during the export").InTable(t.Name())
	}
	return err
}

// Rows writes one table as CSV or JSON Lines. With formulas, CSV text is left as
// it is even where a spreadsheet would run it.
func (s *Source) Rows(ctx context.Context, out io.Writer, t *schema.Table, format rowtext.Format, formulas bool) error {
	w, err := rowtext.New(out, format, columns(t), rowtext.Options{Formulas: formulas, Stored: true})
	if err != nil {
		return err
	}
	err = s.walk(ctx, t, func(row schema.Row, _ store.Deadline) error { return w.Write(row) })
	return cmp.Or(err, w.Close())
}

// Workbook writes the tables as the sheets of one xlsx file.
func (s *Source) Workbook(ctx context.Context, out io.Writer) error {
	book := rowtext.NewWorkbook(out, rowtext.Options{Stored: true})
	for _, t := range s.Tables {
		err := book.AddSheet(t.Name(), columns(t))
		if err == nil {
			err = s.walk(ctx, t, func(row schema.Row, _ store.Deadline) error { return book.Write(row) })
		}
		if err != nil {
			return errors.Join(fmt.Errorf("sheet %s: %w", t.Name(), err), book.Abandon())
		}
	}
	return book.Close()
}

func columns(t *schema.Table) []rowtext.Column {
	columns := make([]rowtext.Column, t.Visible())
	for i, c := range t.Def.Columns {
		columns[i] = rowtext.Column{Name: c.Name, Type: c.Type}
	}
	return columns
}
