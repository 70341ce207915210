package postgres

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// catalogQuery gives the statements that define the database's tables.
//
//go:embed catalog.sql
var catalogQuery string

// settingsQuery sets whichever of its settings the server's version has. With row security
// off, a policy gives an error instead of hiding rows. lc_monetary stays as it is, since it
// decides what a stored amount means.
const settingsQuery = `SELECT pg_catalog.set_config(name, wanted, %t) FROM pg_catalog.pg_settings JOIN (VALUES
  ('search_path', 'pg_catalog'), ('client_encoding', 'UTF8'), ('standard_conforming_strings', 'on'),
  ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'),
  ('bytea_output', 'hex'), ('row_security', 'off'), ('synchronize_seqscans', 'off'), ('jit', 'off'),
  ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
  ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0')) wanted (name, wanted) USING (name)`

// Settings returns the statement that makes values print in one known way, and lifts the
// time limits: with local until the transaction ends, and else for the session.
func Settings(local bool) string { return fmt.Sprintf(settingsQuery, local) }

const connectTimeout = 10 * time.Second

// Config turns a postgres:// URL into the driver's settings.
func Config(url string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and does not always find the password in it.
		return nil, fault.New(fault.ErrInvalid, "not a valid URL; the form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return config, nil
}

// ReadServer stages the tables of the database at url, all from one snapshot.
// source names it in messages, and tick is called for each row.
func ReadServer(ctx context.Context, set *stage.Set, url, source string, tick func() error) error {
	config, err := Config(url)
	if err != nil {
		return err
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return errors.New(strings.Join(strings.Fields(err.Error()), " "))
	}
	defer conn.Close(ctx)
	if err := BeginLocked(ctx, conn, "", set.Filter); err != nil {
		return err
	}
	_, err = ReadSnapshot(ctx, set, conn, source, tick)
	return err
}

// Begin opens a transaction, on an exported snapshot if one is named. That is enough to read definitions.
func Begin(ctx context.Context, conn *pgconn.PgConn, snapshot string) error {
	begin := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
	if snapshot != "" {
		begin += "SET TRANSACTION SNAPSHOT " + quoteWith("'", snapshot) + ";"
	}
	_, err := conn.Exec(ctx, begin+Settings(true)).ReadAll()
	return err
}

// ReadSnapshot stages the tables as the connection's transaction sees them, and
// returns the types of their columns. With a nil tick it reads no rows.
func ReadSnapshot(ctx context.Context, set *stage.Set, conn *pgconn.PgConn, source string, tick func() error) (map[stage.Name]map[string]Type, error) {
	r := NewReader(set)
	r.source = source
	if err := r.readCatalog(ctx, conn); err != nil {
		return nil, err
	}
	types := map[stage.Name]map[string]Type{}
	for _, t := range r.order {
		types[t.Name] = map[string]Type{}
		for _, col := range t.columns {
			types[t.Name][col.name] = col.typ
		}
		if t.staged && tick != nil {
			if err := r.readRows(ctx, conn, t, tick); err != nil {
				return nil, stage.At("table "+t.Name.String(), err)
			}
		}
	}
	r.Finish()
	return types, nil
}

func (r *Reader) readCatalog(ctx context.Context, conn *pgconn.PgConn) error {
	result := conn.ExecParams(ctx, catalogQuery, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	var script bytes.Buffer
	for _, row := range result.Rows {
		fmt.Fprintf(&script, "%s;\n", row[0])
	}
	err := r.run(bufio.NewReader(&script))
	r.lexer = nil
	return err
}

func quoteName(name stage.Name) string {
	return quoteWith(`"`, cmp.Or(name.Schema, "public")) + "." + quoteWith(`"`, name.Table)
}

// readRows streams a table through one query, so that each row costs the same.
func (r *Reader) readRows(ctx context.Context, conn *pgconn.PgConn, t *table, tick func() error) error {
	if len(t.columns) == 0 {
		return nil
	}
	shape, err := r.shape(t.Name, nil)
	if err != nil {
		return err
	}
	var names []string
	for _, col := range t.columns {
		if t.Omits(col.name) {
			names = append(names, "NULL")
		} else {
			names = append(names, quoteWith(`"`, col.name))
		}
	}
	from := quoteName(t.Name)
	if !t.partitioned {
		from = "ONLY " + from
	}
	// Cancelling spares reading the rest of the table after an error.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows := conn.ExecParams(ctx, "SELECT "+strings.Join(names, ", ")+" FROM "+from, nil, nil, nil, nil)
	for number := 1; rows.NextRow(); number++ {
		shape.cells = shape.cells[:0]
		for _, field := range rows.Values() {
			cell := stage.Cell{Kind: stage.Text, Text: string(field)}
			if field == nil {
				cell.Kind = stage.Null
			}
			shape.cells = append(shape.cells, cell)
		}
		if err = shape.put(number, nil); err == nil {
			err = tick()
		}
		if err != nil {
			cancel()
			_, _ = rows.Close()
			return err
		}
	}
	_, err = rows.Close()
	return err
}
