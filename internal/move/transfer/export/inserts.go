package export

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/sqltext"
	"github.com/relkey/relkey/internal/storage/store"
)

// An INSERT stays within the smallest usual max_allowed_packet, and within one
// atomic write of relkey.
const (
	statementBytes = 512 << 10
	statementRows  = 1000
)

// inserter writes the rows of one table as INSERT statements.
type inserter struct {
	out   io.Writer
	table *schema.Table
	// zone is the one that the file has set, and lax says that the statement has IGNORE.
	zone value.Zone
	lax  bool
	// statement is unfinished, and has a row for each deadline.
	statement []byte
	deadlines []store.Deadline
}

// inserts writes each row as a session would that gives it the generated values which it has.
func (s *Source) inserts(ctx context.Context, out io.Writer, t *schema.Table) error {
	in, untraced := &inserter{out: out, table: t}, 0
	err := s.walk(ctx, t, func(row schema.Row, deadline store.Deadline) error {
		if t.Rules() == nil {
			return in.add(row, deadline)
		}
		writing, found := t.Retrace(row, in.zone)
		if !found {
			untraced++
		}
		if err := in.become(value.ZoneOf(writing.Now), writing.Lax); err != nil {
			return err
		}
		return in.add(row, deadline)
	})
	if err != nil {
		return err
	}
	if untraced > 0 {
		s.note("%d rows of %s will not load as they are: in no one time zone do they follow from the table's expressions",
			untraced, t.Name())
	}
	return cmp.Or(in.flush(), in.become(value.Zone{}, false))
}

// become makes the rows from now on those of a session in a zone.
func (in *inserter) become(zone value.Zone, lax bool) error {
	if zone == in.zone && lax == in.lax {
		return nil
	}
	err := in.flush()
	if err == nil && zone != in.zone {
		_, err = fmt.Fprintf(in.out, "SET time_zone = '%s';\n", zone)
	}
	in.zone, in.lax = zone, lax
	return err
}

func (in *inserter) add(row schema.Row, deadline store.Deadline) error {
	in.deadlines = append(in.deadlines, deadline)
	if len(in.deadlines) == 1 {
		in.statement = append(in.statement, insertHead(in.table, in.lax)...)
	} else {
		in.statement = append(in.statement, ",\n("...)
	}
	for i, v := range row {
		c := &in.table.Columns[i]
		if c.Type.Base == value.TypeTimestamp {
			v = in.zone.Local(v)
		}
		if c.Generated == nil {
			in.statement = append(sqltext.AppendLiteral(in.statement, c.Type, v), ',')
		}
	}
	in.statement = append(bytes.TrimSuffix(in.statement, []byte(",")), ')')
	if len(in.deadlines) < statementRows && len(in.statement) < statementBytes {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if len(in.deadlines) == 0 {
		return nil
	}
	text := in.statement
	if in.table.Def.Options.Expires {
		text = fmt.Appendf(nil, "%s;\n%s;\n%s", sqltext.SetDeadlines(in.deadlines), text, sqltext.SetDeadlines(nil))
	}
	_, err := in.out.Write(append(text, ";\n"...))
	in.statement, in.deadlines = in.statement[:0], in.deadlines[:0]
	return err
}

// insertHead starts an INSERT. It names the columns if some are generated, which take no value.
func insertHead(t *schema.Table, ignore bool) string {
	var names []string
	for _, c := range t.Def.Columns {
		if c.Generated == nil {
			names = append(names, sqltext.Name(c.Name))
		}
	}
	head := "INSERT INTO " + sqltext.Name(t.Name())
	if ignore {
		head = "INSERT IGNORE INTO " + sqltext.Name(t.Name())
	}
	if len(names) < t.Visible() {
		head += " (" + strings.Join(names, ",") + ")"
	}
	return head + " VALUES\n("
}
