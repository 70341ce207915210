package mysqlserver

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
)

// reply says how a statement's result is written.
type reply struct {
	appendRow func(b []byte, f *rowFormat, row []value.Value) []byte
	// status holds the flags that do not come from the session.
	status uint16
}

// write buffers a packet. A failure ends the connection.
func (c *conn) write(packet []byte) error { return fatal(c.wire.write(packet)) }

// writeResult sends the rows as they are read, and closes the result.
func (c *conn) writeResult(result *frontend.Result, how reply) error {
	defer result.Close()
	if result.Columns == nil {
		return c.writeOK(result, how.status)
	}
	packet := mysql.AppendLengthEncodedInteger(c.packet[:0], uint64(len(result.Columns)))
	if err := c.write(packet); err != nil {
		return err
	}
	if err := c.writeColumns(result.Columns, result.Database, how.status); err != nil {
		return err
	}
	format := rowFormat{columns: result.Columns, charset: c.resultCharset(), scratch: c.cell[:0]}
	for {
		row, err := result.Borrow()
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a lost connection, not the end.
			return c.writeEOF(how.status, result.Warnings)
		}
		if err != nil {
			return err
		}
		packet = how.appendRow(packet[:0], &format, row)
		if err := c.write(packet); err != nil {
			return err
		}
	}
}

// writeColumns sends the definitions of columns, if there are any.
func (c *conn) writeColumns(columns []frontend.Column, database string, status uint16) error {
	if len(columns) == 0 {
		return nil
	}
	for _, definition := range c.headings.of(columns, database, c.resultCharset()) {
		if err := c.write(definition); err != nil {
			return err
		}
	}
	return c.writeEOF(status, nil)
}

func (c *conn) writeOK(result *frontend.Result, status uint16) error {
	affected := result.Affected
	if c.can(mysql.CLIENT_FOUND_ROWS) {
		affected = result.Found()
	}
	var changes []byte
	if c.can(mysql.CLIENT_SESSION_TRACK) && !result.WroteRows() {
		changes = c.tracker.changes(c.session)
	}
	status |= flagIf(changes != nil, mysql.SERVER_SESSION_STATE_CHANGED)
	b := mysql.AppendLengthEncodedInteger(append(c.packet[:0], mysql.OK_HEADER), uint64(affected))
	b = mysql.AppendLengthEncodedInteger(b, result.InsertID)
	b = binary.LittleEndian.AppendUint16(b, status|c.status())
	b = binary.LittleEndian.AppendUint16(b, warningCount(result.Warnings))
	info := result.Info(c.can(mysql.CLIENT_FOUND_ROWS))
	if info != "" || changes != nil {
		b = appendCounted(b, info)
	}
	if changes != nil {
		b = appendCounted(b, changes)
	}
	return c.write(b)
}

func (c *conn) writeEOF(status uint16, warnings *fault.Warnings) error {
	b := binary.LittleEndian.AppendUint16(append(c.cell[:0], mysql.EOF_HEADER), warningCount(warnings))
	return c.write(binary.LittleEndian.AppendUint16(b, status|c.status()))
}

func warningCount(warnings *fault.Warnings) uint16 {
	if warnings == nil {
		return 0
	}
	return uint16(min(warnings.Count, math.MaxUint16))
}

// status returns the session's state, which pools and drivers read from every answer.
func (c *conn) status() uint16 {
	s := c.session.Status()
	return flagIf(s.InTransaction, mysql.SERVER_STATUS_IN_TRANS) |
		flagIf(s.Autocommit, mysql.SERVER_STATUS_AUTOCOMMIT) |
		flagIf(s.InTransaction && s.ReadOnly, mysql.SERVER_STATUS_IN_TRANS_READONLY)
}

func flagIf(set bool, flag uint16) uint16 {
	if set {
		return flag
	}
	return 0
}
