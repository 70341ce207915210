package postgres

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/relkey/relkey/internal/fault"
	"github.com/relkey/relkey/internal/transfer/stage"
)

// catalogQuery gives the statements that define the database's tables.
//
//go:embed catalog.sql
var catalogQuery string

// session makes values print in one known way, and every query see one snapshot.
// With row security off, a policy gives an error instead of hiding rows.
const session = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL search_path = pg_catalog; SET LOCAL client_encoding = 'UTF8'; SET LOCAL standard_conforming_strings = on;
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = 'UTC'; SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex; SET LOCAL lc_monetary = 'C'; SET LOCAL row_security = off;
SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL synchronize_seqscans = off`

const connectTimeout = 10 * time.Second

// ReadServer stages the tables of the database at url, all from one snapshot.
// source names it in messages, and tick is called for each row.
func ReadServer(ctx context.Context, set *stage.Set, url, source string, tick func() error) error {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and does not always find the password in it.
		return fault.New(fault.ErrInvalid, "not a valid URL; the form is postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("%s", strings.Join(strings.Fields(err.Error()), " "))
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, session).ReadAll(); err != nil {
		return err
	}
	r := NewReader(set)
	r.source = source
	if err := r.readCatalog(ctx, conn); err != nil {
		return err
	}
	for _, t := range r.order {
		if t.staged {
			if err := r.readRows(ctx, conn, t, tick); err != nil {
				return stage.At("table "+t.Name.String(), err)
			}
		}
	}
	r.Finish()
	return nil
}

func (r *Reader) readCatalog(ctx context.Context, conn *pgconn.PgConn) error {
	result := conn.ExecParams(ctx, catalogQuery, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	var script strings.Builder
	for _, row := range result.Rows {
		script.Write(row[0])
		script.WriteString(";\n")
	}
	err := r.run(bufio.NewReader(strings.NewReader(script.String())))
	r.lexer = nil
	return err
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
		names = append(names, quoteWith(`"`, col.name))
	}
	from := quoteWith(`"`, t.Name.Table)
	if t.Name.Schema == "" {
		from = "public." + from
	} else {
		from = quoteWith(`"`, t.Name.Schema) + "." + from
	}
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
