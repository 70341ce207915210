package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// printer shows results as the flags ask.
type printer struct {
	*app
	format  rowtext.Format
	options rowtext.Options
}

const formulasHelp = "CSV: put no apostrophe before text that a spreadsheet would run as a formula"

func (p *printer) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(&p.format), "format", string(rowtext.Table), "`FORMAT` of the rows: "+either(resultFormats))
	cmd.Flags().BoolVar(&p.options.Formulas, "allow-formulas", false, formulasHelp)
}

// print writes a result's notices and rows, and returns the number of rows.
func (p *printer) print(ctx context.Context, result *frontend.Result) (rows int64, err error) {
	for _, text := range result.Notices {
		p.notice("notice: %s", text)
	}
	if result.Columns == nil {
		return 0, nil
	}
	// A query that fails before its first row prints no heading.
	row, err := result.Next()
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		return 0, err
	}
	return p.printFrom(ctx, row, result)
}

// printFrom writes a result whose first row, or nil for none, has been read.
func (p *printer) printFrom(ctx context.Context, row []value.Value, result *frontend.Result) (rows int64, err error) {
	columns := make([]rowtext.Column, len(result.Columns))
	for i, column := range result.Columns {
		columns[i] = rowtext.Column{Name: column.Name, Type: column.Type}
	}
	out := p.stdout
	if isTerminal(out) {
		out = newScreen(ctx, out)
	}
	w, err := rowtext.New(out, p.format, columns, p.options)
	if err != nil {
		return 0, err
	}
	for ; row != nil && err == nil; row, err = result.Next() {
		if err := w.Write(row); err != nil {
			return rows, err
		}
		rows++
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection.
		if unwritten := w.Abandon(); !errors.Is(unwritten, ctx.Err()) {
			err = errors.Join(err, unwritten)
		}
		return rows, err
	}
	return rows, w.Close()
}

func changesRows(statement script.Statement) bool {
	lexer := script.NewLexer(statement.Text)
	return slices.Contains([]string{"INSERT", "REPLACE", "UPDATE", "DELETE"}, lexer.Next().Keyword())
}

// summary says in a few words what a statement did.
func summary(o executed, rows int64) string {
	text := "OK"
	if o.result.Columns != nil {
		text = countRows(rows)
	} else if changesRows(o.statement) {
		text = countRows(o.result.Affected) + " affected"
	}
	if count := o.result.Warnings.Count; count > 0 {
		text += ", " + quantity(int64(count), "warning", "warnings")
	}
	return text
}

// numbered adds MySQL's number to the error of a statement, if it has one of its own.
func numbered(err error) error {
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Number != fault.Unknown {
		return fmt.Errorf("%w (ERROR %d, SQLSTATE %s)", err, failure.Number, failure.SQLState)
	}
	return err
}
