package mysqlserver

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
)

// What one connection may keep.
const (
	maxStatements = 16382
	// maxHeld bounds the bytes of its prepared statements and their long data together.
	maxHeld = 2 * maxPacket
)

// placeholder describes each parameter of a prepared statement.
var placeholder = frontend.Column{Name: "?", Type: value.Type{Base: value.TypeNull}, Nullable: true}

// statement is a prepared statement.
type statement struct {
	text     string
	prepared *frontend.Prepared
	// types has two bytes for each parameter. A client sends them only when they change.
	types []byte
	// longData has the parameters that were sent in pieces for the next execution.
	longData map[int][]byte
	// failure is reported by that execution, since a piece gets no answer.
	failure error
}

// statements are the prepared statements of one connection.
type statements struct {
	byID   map[uint32]*statement
	lastID uint32
	held   int
}

func (s *statements) add(st *statement) (id uint32, err error) {
	if len(s.byID) >= maxStatements || s.held+len(st.text) > maxHeld {
		return 0, errTooManyStatements
	}
	if s.byID == nil {
		s.byID = map[uint32]*statement{}
	}
	s.lastID++
	for s.lastID == 0 || s.byID[s.lastID] != nil {
		s.lastID++
	}
	s.byID[s.lastID] = st
	s.held += len(st.text)
	return s.lastID, nil
}

func (s *statements) close(id uint32) {
	if s.reset(id) == nil {
		s.held -= len(s.byID[id].text)
		delete(s.byID, id)
	}
}

// reset drops a statement's long data.
func (s *statements) reset(id uint32) error {
	st := s.byID[id]
	if st == nil {
		return unknownStatement(id, "mysqld_stmt_reset")
	}
	for _, data := range st.longData {
		s.held -= len(data)
	}
	st.longData, st.failure = nil, nil
	return nil
}

func (s *statements) addLongData(p *payload) {
	st := s.byID[uint32(p.integer(4))]
	param := int(p.integer(2))
	switch {
	case st == nil:
	case p.short || param >= st.prepared.Params():
		st.failure = errMalformed
	case s.held+len(p.rest) > maxHeld || len(st.longData[param])+len(p.rest) > maxPacket:
		st.failure = errLongData
	default:
		if st.longData == nil {
			st.longData = map[int][]byte{}
		}
		st.longData[param] = append(st.longData[param], p.rest...)
		s.held += len(p.rest)
	}
}

func (c *conn) prepare(ctx context.Context, raw string) error {
	text, err := (&clientText{raw: raw}).next(c.clientCharset(), false)
	if err != nil {
		return err
	}
	prepared, err := c.session.Prepare(script.Text(text))
	if err != nil {
		return err
	}
	if prepared.Params() > math.MaxUint16 {
		return errTooManyPlaceholders
	}
	shape, err := c.session.Describe(ctx, prepared)
	if err != nil {
		return err
	}
	id, err := c.statements.add(&statement{text: text, prepared: prepared})
	if err != nil {
		return err
	}
	b := binary.LittleEndian.AppendUint32([]byte{mysql.OK_HEADER}, id)
	b = binary.LittleEndian.AppendUint16(b, uint16(len(shape.Columns)))
	b = binary.LittleEndian.AppendUint16(b, uint16(prepared.Params()))
	if err := c.write(append(b, 0, 0, 0)); err != nil { // A filler, and no warnings.
		return err
	}
	if err := c.writeColumns(slices.Repeat([]frontend.Column{placeholder}, prepared.Params()), "", 0); err != nil {
		return err
	}
	return c.writeColumns(shape.Columns, shape.Database, 0)
}

func (c *conn) execute(ctx context.Context, p *payload) error {
	id := uint32(p.integer(4))
	st := c.statements.byID[id]
	if st == nil {
		return unknownStatement(id, "mysqld_stmt_execute")
	}
	p.bytes(5) // The kind of cursor, and a count that is always 1.
	args, err := st.arguments(p, c.clientCharset())
	_ = c.statements.reset(id) // It exists.
	if err != nil {
		return err
	}
	return c.track(st.text, func() error {
		result, err := c.session.Exec(ctx, st.prepared, args...)
		if err != nil {
			return err
		}
		return c.writeResult(result, reply{appendRow: appendBinaryRow})
	})
}
