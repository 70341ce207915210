package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

type downloadRequest struct {
	// SQL is a script, and Statement the position in it of the query whose rows are wanted.
	SQL       string         `json:"sql"`
	Statement int            `json:"statement"`
	Format    rowtext.Format `json:"format"`
}

// download answers with a file, or else as any route does. The file is complete before
// its first byte is sent, so that a query which fails half way gives an error.
func (s *server) download(w http.ResponseWriter, r *http.Request) {
	var in downloadRequest
	if !readRequest(w, r, &in) {
		return
	}
	file, err := os.CreateTemp("", "relkey-download-")
	if err == nil {
		defer os.Remove(file.Name())
		defer file.Close()
		err = within(r.Context(), s.limits.long, func(ctx context.Context) error { return s.export(ctx, in, file) })
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		reply(s, w, struct{}{}, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = io.Copy(w, file) // It fails only if the browser has gone.
}

// export runs a script up to a query, and writes all its rows. It leaves out the statements that write.
func (s *server) export(ctx context.Context, in downloadRequest, out io.Writer) error {
	statements, err := split(in.SQL)
	if err != nil {
		return err
	} else if in.Statement < 0 || in.Statement >= len(statements) {
		return fault.New(fault.ErrInvalid, "the script has no such statement")
	}
	session := s.engine.Session()
	defer session.Close()
	errWrites := fault.New(fault.ErrInvalid, "a download does not run a statement that writes")
	session.RefuseWrites(errWrites)
	// They may set variables that the query reads.
	for i, statement := range statements[:in.Statement] {
		result, err := session.Run(ctx, statement)
		if err == nil {
			_, err = take(result, largestPage, func([]value.Value) bool { return true })
		}
		if err != nil && !errors.Is(err, errWrites) {
			return err
		}
		if err != nil && (changesSession(statement) || slices.ContainsFunc(statements[i+1:in.Statement+1], readsLastWrite)) {
			return fault.New(fault.ErrInvalid,
				"the query depends on the statement on line %d, which a download does not run again; run the query by itself", statement.Line)
		}
	}
	result, err := session.Run(ctx, statements[in.Statement])
	if err != nil {
		return err
	}
	defer result.Close()
	return writeRows(result, in.Format, out)
}

// changesSession reports whether a statement assigns a variable, or makes a table that only its session has.
func changesSession(statement script.Statement) bool {
	return contains(statement, ":", "=") || contains(statement, "INTO", "@") || contains(statement, "TEMPORARY", "TABLE")
}

func readsLastWrite(statement script.Statement) bool {
	return contains(statement, "LAST_INSERT_ID") || contains(statement, "ROW_COUNT")
}

// contains reports whether a statement has the keywords or symbols, one after the other.
func contains(statement script.Statement, words ...string) bool {
	for lex := script.NewLexer(statement.Text); lex.Peek().Kind != script.End; lex.Next() {
		if lex.Accept(words...) {
			return true
		}
	}
	return false
}

func writeRows(result *frontend.Result, format rowtext.Format, out io.Writer) error {
	columns := make([]rowtext.Column, len(result.Columns))
	for i, c := range result.Columns {
		columns[i] = rowtext.Column{Name: c.Name, Type: c.Type}
	}
	w, err := rowtext.New(out, format, columns, rowtext.Options{})
	if err != nil {
		return err
	}
	for {
		row, err := result.Borrow()
		if atEnd(err) {
			return w.Close()
		} else if err == nil {
			err = w.Write(row)
		}
		if err != nil {
			return errors.Join(err, w.Abandon())
		}
	}
}
