package mysql

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/relkey/relkey/internal/base/exactjson"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/follow/feed"
)

// binding turns the rows of one table map into those of the copy.
type binding struct {
	def      *schema.Definition
	charsets *charsets
	columns  []logged
}

// logged is a column as the log has it.
type logged struct {
	position int
	charset  string
	// width is the size of a fixed string in bytes.
	width int
	json  bool
	// oldTime is set for a TIME in the format before MySQL 5.6.
	oldTime bool
	// passedOn is set for text that a foreign key acts on when it changes.
	passedOn bool
}

// hidden matches the columns that a server adds for its own use.
var hidden = regexp.MustCompile(`^(?:DB_ROW_HASH_\d+|!hidden!.*|my_row_id)$`)

// bind checks a table map against the copy. A server gives a table a new id when it changes.
func (s *stream) bind(e *replication.TableMapEvent, table int) (*binding, error) {
	def := &s.Tables[table].Def
	if b := s.bindings[e.TableID]; b != nil && b.def == def {
		return b, nil
	}
	b := &binding{def: def, charsets: s.charsets}
	collations := collationsOf(*e)
	for i, name := range e.ColumnNameString() {
		switch next := len(b.columns); {
		case next < len(def.Columns) && strings.EqualFold(def.Columns[next].Name, name):
			b.columns = append(b.columns, logged{
				position: i, charset: s.charsets.names[collations[i]], width: int(e.ColumnMeta[i] & 0xFF),
				json: e.ColumnType[i] == protocol.MYSQL_TYPE_JSON, oldTime: e.ColumnType[i] == protocol.MYSQL_TYPE_TIME,
				passedOn: def.Columns[next].Type.Kind() == value.KindText && s.actsOnUpdate(def.Name, name),
			})
		case !hidden.MatchString(name) && !s.omits(table, name):
			return nil, feed.Resync("the binary log has the column %s of table %s, and the copy does not", name, def.Name)
		}
	}
	if len(b.columns) < len(def.Columns) {
		return nil, feed.Resync("the binary log does not name the column %s of table %s", def.Columns[len(b.columns)].Name, def.Name)
	}
	if len(s.bindings) > 4*len(s.Tables) {
		clear(s.bindings)
	}
	s.bindings[e.TableID] = b
	return b, nil
}

// collationsOf returns each column's collation. The server lists one for a VECTOR, as for
// a BLOB, and the library would give it to the next column.
func collationsOf(e replication.TableMapEvent) map[int]uint64 {
	e.ColumnType = bytes.ReplaceAll(e.ColumnType, []byte{protocol.MYSQL_TYPE_VECTOR}, []byte{protocol.MYSQL_TYPE_BLOB})
	return e.CollationMap()
}

// actsOnUpdate reports whether the copy runs an ON UPDATE action for a column.
func (s *stream) actsOnUpdate(table, column string) bool {
	return slices.ContainsFunc(s.Tables, func(child feed.Table) bool {
		return slices.ContainsFunc(child.Def.ForeignKeys, func(fk schema.ForeignKey) bool {
			return fk.OnUpdate != schema.Restrict && strings.EqualFold(fk.Parent, table) &&
				slices.ContainsFunc(fk.ParentColumns, func(name string) bool { return strings.EqualFold(name, column) })
		})
	})
}

func (b *binding) update(ctx context.Context, c *feed.Change, before, after []any) (err error) {
	c.Old, err = b.row(ctx, before)
	if err != nil {
		return err
	}
	c.New, err = b.row(ctx, after)
	c.Kind, c.Kept = feed.Update, make([]bool, len(c.New))
	for i := range c.New {
		column := &b.def.Columns[i]
		c.Kept[i] = c.New[i] == c.Old[i]
		// InnoDB acts on any change of the bytes, and the copy only on one of the key.
		if !c.Kept[i] && c.Cascades && b.columns[i].passedOn && value.Compare(c.New[i], c.Old[i], column.Type.Collation) == 0 {
			return feed.Resync("%s.%s has changed only in its spelling, and the log leaves out the cascade", b.def.Name, column.Name)
		}
	}
	return err
}

func (b *binding) row(ctx context.Context, fields []any) (schema.Row, error) {
	row := make(schema.Row, len(b.columns))
	for i, from := range b.columns {
		c, field := &b.def.Columns[i], fields[from.position]
		if field == nil {
			continue
		}
		v, ok := from.decode(field, &c.Type)
		var err error
		if c.Type.IsText() || c.Type.Base == value.TypeJSON {
			v, err = b.charsets.decode(ctx, from.charset, v)
			if err != nil {
				return nil, err
			}
		}
		row[i], err = c.Type.Coerce(v)
		if err != nil || !ok {
			return nil, feed.Resync("%s.%s cannot hold a value that the source has: %v", b.def.Name, c.Name, cmp.Or(err, fmt.Errorf("%T", field)))
		}
	}
	return row, nil
}

// decode returns what a SELECT would have given for a field, but for its character set.
func (l logged) decode(field any, typ *value.Type) (value.Value, bool) {
	switch v := reflect.ValueOf(field); {
	case v.CanInt() && (typ.Base == value.TypeEnum || typ.Base == value.TypeSet):
		if v.Int() == 0 && slices.Contains(typ.Members, "") {
			return value.Text(""), true
		}
		return typ.FromOrdinal(uint64(v.Int()))
	case v.CanInt() && typ.Base == value.TypeBit:
		return value.Uint(uint64(v.Int())), true
	case v.CanInt():
		return integer(uint64(v.Int()), typ), true
	case v.CanUint():
		return integer(v.Uint(), typ), true
	case v.CanFloat():
		return value.Float(v.Float()), true
	case v.Kind() == reflect.String:
		return l.decodeText(strings.Clone(v.String()), typ), true
	case v.Kind() == reflect.Slice:
		return l.decodeText(string(v.Bytes()), typ), true
	}
	return value.Value{}, false
}

// integer reads bits with the sign that their column has. What the log says of signs is
// of no use, since versions of MySQL disagree about whether a YEAR has one.
func integer(bits uint64, typ *value.Type) value.Value {
	least, greatest := typ.Range()
	switch {
	case !typ.IsInteger():
		return value.Int(int64(bits))
	case typ.Unsigned:
		return value.Uint(bits & greatest)
	case bits&(greatest+1) != 0:
		return value.Int(int64(bits) | least)
	}
	return value.Int(int64(bits))
}

// signedTime corrects a time of the old format, whose 24 bits the library reads without their sign.
func signedTime(text string) string {
	const span = 1 << 24
	n, _ := strconv.Atoi(strings.ReplaceAll(text, ":", ""))
	if n < span/2 {
		return text
	}
	return "-" + strconv.Itoa(span-n)
}

func (l logged) decodeText(text string, typ *value.Type) value.Value {
	// The log leaves out the zero bytes that end a fixed string.
	padded := func() []byte { return append([]byte(text), make([]byte, max(l.width-len(text), 0))...) }
	switch {
	case l.json:
		return value.Text(formatJSON(cmp.Or(text, "null")))
	case l.oldTime:
		return value.Text(signedTime(text))
	case typ.Kind() == value.KindBytes || typ.Base == value.TypePoint:
		return value.Bytes(text)
	case typ.Base == value.TypeUUID && l.width == 16:
		b := padded()
		return value.Text(fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]))
	case typ.IsText() && l.charset == "binary":
		// Only MariaDB's INET4 and INET6 are bytes in the log and text in the copy.
		if address, ok := netip.AddrFromSlice(padded()); ok {
			return value.Text(formatAddress(address))
		}
	}
	return value.Text(text)
}

// unescaper undoes what the library escapes for the sake of HTML.
var unescaper = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&", `\u2028`, "\u2028", `\u2029`, "\u2029")

// formatJSON prints compact JSON as MySQL does, with a space after each comma and colon.
func formatJSON(text string) string {
	text = unescaper.Replace(text)
	out := make([]byte, 0, len(text)+len(text)/4)
	for text != "" {
		piece := text[:1]
		if piece == `"` {
			piece, _ = exactjson.Cut(text)
		}
		out, text = append(out, piece...), text[len(piece):]
		if piece == "," || piece == ":" {
			out = append(out, ' ')
		}
	}
	return string(out)
}

// formatAddress prints an address as MariaDB does, which shortens even a single
// group of zeros, and ends in dotted form after exactly six of them.
func formatAddress(address netip.Addr) string {
	if address.Is4() || address.Is4In6() {
		return address.String()
	}
	b := address.As16()
	groups, start, length := make([]string, 8), 0, 0
	for i, run := 0, 0; i < len(groups); i++ {
		groups[i] = fmt.Sprintf("%x", int(b[2*i])<<8|int(b[2*i+1]))
		if run++; groups[i] != "0" {
			run = 0
		} else if run > length {
			start, length = i+1-run, run
		}
	}
	switch {
	case length == 0:
		return strings.Join(groups, ":")
	case start == 0 && length == 6:
		return "::" + netip.AddrFrom4([4]byte(b[12:])).String()
	}
	return strings.Join(groups[:start], ":") + "::" + strings.Join(groups[start+length:], ":")
}
