package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"net"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	driver "github.com/go-sql-driver/mysql"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
	"github.com/relkey/relkey/internal/sql/frontend"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/sqltext"
)

const connectTimeout = 10 * time.Second

// Config turns a mysql:// URL into the driver's settings. The query holds the
// driver's own parameters, and socket=PATH. MYSQL_PWD gives a missing password.
func Config(address string) (*driver.Config, error) {
	parsed, err := url.Parse(address)
	if err != nil || strings.Trim(parsed.Path, "/") == "" {
		return nil, fault.New(fault.ErrInvalid, "not a valid URL; the form is mysql://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	query := parsed.Query()
	endpoint := "tcp(" + net.JoinHostPort(cmp.Or(parsed.Hostname(), "localhost"), cmp.Or(parsed.Port(), "3306")) + ")"
	if socket := query.Get("socket"); socket != "" {
		endpoint = "unix(" + socket + ")"
	} else if !query.Has("tls") {
		query.Set("tls", "preferred")
	}
	query.Del("socket")
	config, err := driver.ParseDSN(endpoint + "/?" + query.Encode())
	if err != nil {
		return nil, fault.New(fault.ErrInvalid, "the URL's parameters: %v", err)
	}
	password, given := parsed.User.Password()
	if !given {
		password = os.Getenv("MYSQL_PWD")
	}
	config.User, config.Passwd, config.DBName = cmp.Or(parsed.User.Username(), "root"), password, strings.Trim(parsed.Path, "/")
	config.Timeout, config.ParseTime, config.Logger = cmp.Or(config.Timeout, connectTimeout), false, &driver.NopLogger{}
	return config, nil
}

// settings make values and definitions print in one known way.
var settings = []string{
	"SET NAMES utf8mb4",
	"SET time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, sql_select_limit = 18446744073709551615, net_write_timeout = 3600",
	"/*M!100100 SET max_statement_time = 0 */ /*!50708 SET max_execution_time = 0 */",
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
}

// BeginSnapshot makes every query after it see one snapshot.
const BeginSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT"

// Conn is one connection to a server, with the settings that reading needs.
type Conn struct {
	*sql.Conn
	pool *sql.DB
}

// Connect opens a Conn.
func Connect(ctx context.Context, config *driver.Config) (*Conn, error) {
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	c := &Conn{pool: sql.OpenDB(connector)}
	c.Conn, err = c.pool.Conn(ctx)
	if err != nil {
		_ = c.pool.Close()
		return nil, err
	}
	if err := c.Run(ctx, settings...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close hangs up. Nothing was written, so nothing can fail.
func (c *Conn) Close() {
	_ = c.Conn.Close()
	_ = c.pool.Close()
}

// Run runs statements that give no rows, up to the first error.
func (c *Conn) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// ReadServer stages the tables of the database at address, all from one
// snapshot. source names it in messages, and tick is called for each row.
func ReadServer(ctx context.Context, set *stage.Set, address, source string, tick func() error) error {
	config, err := Config(address)
	if err != nil {
		return err
	}
	conn, err := Connect(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Run(ctx, BeginSnapshot); err != nil {
		return err
	}
	return ReadSnapshot(ctx, set, conn.Conn, config.DBName, source, tick)
}

const objectsQuery = `
SELECT IF(table_type LIKE '%VIEW', 'view', IF(table_type = 'SEQUENCE', 'sequence', 'table')), table_name, COALESCE(engine, '')
FROM information_schema.tables WHERE table_schema = DATABASE()
UNION ALL SELECT 'trigger', trigger_name, '' FROM information_schema.triggers WHERE trigger_schema = DATABASE()
UNION ALL SELECT LOWER(routine_type), routine_name, '' FROM information_schema.routines WHERE routine_schema = DATABASE()
UNION ALL SELECT 'event', event_name, '' FROM information_schema.events WHERE event_schema = DATABASE()
ORDER BY 1, 2`

// ReadSnapshot stages the tables of the connection's database, as its open
// transaction sees them.
func ReadSnapshot(ctx context.Context, set *stage.Set, conn *sql.Conn, database, source string, tick func() error) error {
	objects, err := stage.QueryText(ctx, conn, objectsQuery)
	if err != nil {
		return err
	}
	r := newReader(set, frontend.NewDump())
	r.source, r.database = source, database
	for _, object := range objects {
		kind, name, engine := object[0], object[1], object[2]
		if kind == "view" && set.KeepsViews {
			if err := r.readView(ctx, conn, name); err != nil {
				return stage.At("view "+name, err)
			}
			continue
		}
		if kind != "table" {
			set.Skip(kind, name)
			continue
		}
		if !set.Wants(r.name(name)) {
			continue
		}
		if !strings.EqualFold(engine, "InnoDB") && !strings.EqualFold(engine, "RocksDB") {
			set.List("tables whose engine has no snapshots, read as they were at the time", name+" ("+engine+")")
		}
		if err := r.readTable(ctx, conn, name, tick); err != nil {
			return stage.At("table "+name, err)
		}
	}
	r.Finish()
	return nil
}

// readTable streams a table through one query, so that each row costs the same.
func (r *Reader) readTable(ctx context.Context, conn *sql.Conn, name string, tick func() error) error {
	definition, err := readDefinition(ctx, conn, name)
	if err != nil {
		return err
	}
	step, err := r.dump.Translate(script.Text(definition))
	create, ok := step.(*frontend.CreateTable)
	if !ok {
		return cmp.Or[error](err, fault.New(fault.ErrUnsupported, "its definition is not a plain CREATE TABLE"))
	}
	t, err := r.create(create)
	if t == nil {
		return err
	}
	var selected []string
	for _, c := range t.Def.Columns {
		switch {
		case t.Omits(c.Name):
			selected = append(selected, "NULL")
		case c.Type.Base == value.TypeFloat:
			selected = append(selected, sqltext.Name(c.Name)+" + 0e0") // By itself a FLOAT prints only six digits.
		default:
			selected = append(selected, sqltext.Name(c.Name))
		}
	}
	shape := t.NewShape(stage.Shape{Source: r.source, Numbered: true, Columns: t.ColumnNames(), Decode: Decode, Author: schema.Copier})
	fields := make([]sql.RawBytes, len(selected))
	cells := make([]stage.Cell, len(selected))
	return stage.Query(ctx, conn, "SELECT "+strings.Join(selected, ", ")+" FROM "+sqltext.Name(name), fields, func() error {
		for i, field := range fields {
			if cells[i] = (stage.Cell{Kind: stage.Text, Text: string(field)}); field == nil {
				cells[i].Kind = stage.Null
			} else {
				r.widen(t, &t.Def.Columns[i], cells[i])
			}
		}
		return cmp.Or(r.add(t, shape, int(t.Count()+1), cells), tick())
	})
}

// widen gives a column a type that holds a value which the server has let in, although
// the column's own type does not allow it.
func (r *Reader) widen(t *stage.Table, c *schema.Column, cell stage.Cell) {
	wider := value.Type{Base: value.TypeText, Collation: c.Type.Collation}
	switch base := c.Type.Base; {
	case c.Type.Kind() == value.KindText && base != value.TypePoint && !utf8.ValidString(cell.Text):
		wider = value.Type{Base: value.TypeBlob}
	case base == value.TypeJSON:
	case base == value.TypeDate, base == value.TypeDateTime:
		wider = value.Type{Base: value.TypeVarChar, Length: len("2006-01-02 15:04:05.000000")}
	case base == value.TypePoint, base == value.TypeGeometry:
		wider = value.Type{Base: value.TypeBlob}
	default:
		return
	}
	if _, err := Decode(0, cell, c); err == nil {
		return
	}
	r.set.Note("%s.%s is %s, because %s cannot hold %s", t.Def.Name, c.Name, wider, c.Type.Base, value.Text(cell.Text).Brief())
	c.Type, c.DefaultNow, c.OnUpdateNow = wider, false, false
}

// Decode converts the text that MySQL sends for a value of the column.
func Decode(_ int, cell stage.Cell, column *schema.Column) (value.Value, error) {
	switch typ := column.Type; {
	case typ.Kind() == value.KindBytes, typ.Base == value.TypeBit, typ.Base == value.TypePoint:
		return typ.Coerce(value.Bytes(cell.Text))
	case typ.Kind().IsInteger():
		return stage.Stored(0, cell, column)
	default:
		return typ.Coerce(value.Text(cell.Text))
	}
}
