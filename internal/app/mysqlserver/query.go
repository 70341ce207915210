package mysqlserver

import (
	"context"
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

// loggedText is how many characters of a slow statement the log gets.
const loggedText = 2000

// query runs the statements of a text, up to the first that fails.
func (c *conn) query(ctx context.Context, raw string) error {
	text := clientText{raw: raw}
	if text.blank() {
		if raw == "" {
			return errEmptyQuery
		}
		return c.acknowledge(nil)
	}
	for {
		statement, err := text.next(c.clientCharset(), c.can(mysql.CLIENT_MULTI_STATEMENTS))
		if err != nil {
			return err
		}
		reply := reply{appendRow: appendTextRow}
		if !text.blank() {
			reply.status = mysql.SERVER_MORE_RESULTS_EXISTS
		}
		err = c.track(statement, func() error {
			result, err := c.session.Run(ctx, script.Text(statement))
			if err != nil {
				return err
			}
			return c.writeResult(result, reply)
		})
		if err != nil || reply.status == 0 {
			return err
		}
	}
}

// track runs a statement, and shows it in the process list, the metrics and the slow log.
func (c *conn) track(statement string, run func() error) error {
	c.activity.setStatement(statement)
	start := time.Now()
	err := run()
	took := time.Since(start)
	counters := &c.server.counters
	counters.statements.Add(1)
	counters.busy.Add(int64(took))
	if slow := c.server.options.SlowQuery; slow > 0 && took >= slow {
		counters.slow.Add(1)
		c.log.Warn("slow query", "duration", took, "database", c.session.Database(),
			"statement", fmt.Sprintf("%.*s", loggedText, statement))
	}
	return err
}

// listFields describes a table's columns, for the completion in the mysql program.
func (c *conn) listFields(ctx context.Context, table string) error {
	table, err := c.clientCharset().Decode(table)
	if err != nil {
		return err
	}
	prepared, err := c.session.Prepare(script.Text("SELECT * FROM " + sqltext.Name(table)))
	if err != nil {
		return err
	}
	shape, err := c.session.Describe(ctx, prepared)
	if err != nil {
		return err
	}
	for _, column := range shape.Columns {
		definition := describe(column, shape.Database, c.resultCharset())
		if err := c.write(append(definition.Dump(), nullCell)); err != nil {
			return err
		}
	}
	return c.writeEOF(0, nil)
}
