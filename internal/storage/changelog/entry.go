package changelog

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
)

// An entry is four numbers, each with a space behind it, and then its changes. The numbers are its
// position, that of the table's entry before it, `since`, and the shape of its rows (see Lineage).
// `since` is 0, unless the entry is one of the many of a large write. Then it is 1 more than the head
// that the write has begun after. Whether that commits or is undone, its last entry has no changes.
// Any other entry without changes tells copies of the table to load it anew; see Log.Reload.
//
// A change is one of these letters and packed rows.
const (
	inserted = 'i' // the new row
	deleted  = 'd' // the old row
	updated  = 'u' // the old row, then the new
)

// A packed row is a byte for each cell, then the cells' texts. The byte is the text's length, or one of these.
const (
	// PackedSame is a cell of a new row that is as in the old. It has no text.
	PackedSame = 253
	// PackedLong is a text that has its length in front, as LongDigits digits.
	PackedLong = 254
	PackedNull = 255

	LongDigits = 9
)

var (
	errMalformed    = errors.New("an entry of the change log is cut short or malformed")
	errUnknownShape = fmt.Errorf("%w: its shape is unknown", errMalformed)
)

// Position orders the changes of all tables that share a clock.
type Position int64

func (p Position) String() string { return strconv.FormatInt(int64(p), 10) }

// cutPosition reads a number that ends a text or has a space behind it. Anything else is 0.
func cutPosition(text string) (_ Position, rest string) {
	digits, rest, _ := strings.Cut(text, " ")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return Position(n), rest
}

// entry is what one script call has changed in one table.
type entry struct {
	position, previous, since Position
	shape                     int
	changes                   string
}

func (e entry) isReload() bool { return e.since == 0 && e.changes == "" }

func parseEntry(text string) (e entry) {
	e.position, text = cutPosition(text)
	e.previous, text = cutPosition(text)
	e.since, text = cutPosition(text)
	shape, text := cutPosition(text)
	e.shape, e.changes = int(shape), text
	return e
}

// Cell is a stored text, or NULL.
type Cell struct {
	Text    string
	Present bool
}

// Pack returns texts as a packed row.
func Pack(texts []string) string {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i] = Cell{text, true}
	}
	return PackCells(cells)
}

// PackCells is Pack for a row that may have NULLs.
func PackCells(cells []Cell) string {
	packed := make([]byte, len(cells), max(len(cells), 64))
	for i, cell := range cells {
		switch {
		case !cell.Present:
			packed[i] = PackedNull
		case len(cell.Text) < PackedSame:
			packed[i] = byte(len(cell.Text))
		default:
			packed[i] = PackedLong
			packed = fmt.Appendf(packed, "%0*d", LongDigits, len(cell.Text))
		}
		packed = append(packed, cell.Text...)
	}
	return string(packed)
}

// unpack reads a packed row into cells, which hold the old row's. It returns what follows.
func unpack(cells []Cell, text string) (rest string, err error) {
	if len(text) < len(cells) {
		return "", errMalformed
	}
	rest = text[len(cells):]
	for i := range cells {
		n := int(text[i])
		switch {
		case n == PackedSame:
			continue
		case n == PackedNull:
			cells[i] = Cell{}
			continue
		case n == PackedLong && len(rest) >= LongDigits:
			n, err = strconv.Atoi(rest[:LongDigits])
			rest = rest[LongDigits:]
		}
		if err != nil || n < 0 || n > len(rest) {
			return "", errMalformed
		}
		cells[i], rest = Cell{rest[:n], true}, rest[n:]
	}
	return rest, nil
}

// change is one row before and after. Either may be nil, and both have the same primary key.
type change struct {
	before, after schema.Row
	// deadline is when the old row was to expire, in Unix milliseconds, or 0.
	deadline int64
}

// eachChange decodes an entry's changes, in order.
func (l *Log) eachChange(e entry, visit func(change)) error {
	width, decode, err := l.decoder(e.shape)
	if err != nil {
		return err
	}
	// In a table whose rows expire, the deadline follows the columns.
	hasDeadline := l.Keys.Table().Def.Options.Expires && e.shape == l.Lineage.Shape
	cells, rest := make([]Cell, width), e.changes
	nextRow := func() (row schema.Row) {
		if err == nil {
			rest, err = unpack(cells, rest)
		}
		if err == nil {
			row, err = decode(cells)
		}
		return row
	}
	for rest != "" {
		kind := rest[0]
		rest = rest[1:]
		var c change
		if kind == deleted || kind == updated {
			c.before = nextRow()
		}
		if c.before != nil && hasDeadline {
			deadline, _ := strconv.ParseFloat(cells[width-1].Text, 64)
			c.deadline = int64(deadline)
		}
		if kind == inserted || kind == updated {
			c.after = nextRow()
		}
		if err != nil {
			return err
		}
		if c.before == nil && c.after == nil {
			return errMalformed
		}
		visit(c)
	}
	return nil
}
