// Package infoschema makes the relations of information_schema in memory, from the
// catalog and the session. The ordinary planner reads them as a query.Listing, and the
// SHOW statements are queries over them.
//
// To add one, give its columns and the function that makes its rows in relations.go.
package infoschema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/plan"
	"github.com/relkey/relkey/internal/storage/store"
)

// Name is the name of the database, in which case does not matter.
const Name = "information_schema"

// Server is what the relations describe.
type Server interface {
	// Databases returns the databases, in order. Without search, which takes long, it may
	// miss one that another program has made lately.
	Databases(ctx context.Context, search bool) ([]Database, error)
	// Catalog returns the tables of one of them, as they are now.
	Catalog(ctx context.Context, database string) (*store.View, error)
	// Outline describes the rows of one of its views.
	Outline(ctx context.Context, catalog *store.View, view string) (*plan.Outline, error)
	// Variables returns the system variables as SHOW prints them, by name.
	Variables(global bool) map[string]string
	// Zone returns the session's time zone.
	Zone() value.Zone
	// Status returns the server's counters, by name.
	Status() map[string]string
	// Account returns the user's name and host.
	Account() (user, host string)
	// Processes returns what each connection is doing.
	Processes() []Process
}

// Database is a name, and the collation that was asked for with it, if any.
type Database struct{ Name, Collation string }

// relation is one table of information_schema.
type relation struct {
	// columns are names, separated by spaces. They hold text, unless a mark of columnTypes comes first.
	columns string
	// rows adds the rows. It is nil for a relation that is always empty.
	rows func(*maker) error
	// hidden counts the last columns, which only SHOW reads.
	hidden int
}

var columnTypes = map[byte]value.Type{
	'#': {Base: value.TypeBigInt}, '+': {Base: value.TypeBigInt, Unsigned: true}, '@': {Base: value.TypeDateTime},
}

func (r relation) listedColumns() []query.ListedColumn {
	var columns []query.ListedColumn
	for name := range strings.FieldsSeq(r.columns) {
		t, marked := columnTypes[name[0]]
		if marked {
			name = name[1:]
		} else {
			t = value.Type{Base: value.TypeVarChar, Collation: value.GeneralCI}
		}
		columns = append(columns, query.ListedColumn{Name: name, Type: t})
	}
	return columns
}

// Find returns the relation of a name, in any case.
func Find(name string) (*query.Listing, error) {
	r, found := relations[strings.ToUpper(name)]
	if !found {
		return nil, fault.New(fault.ErrSchema, "no such table").Numbered(1109).InTable(Name + "." + name)
	}
	listing := Shown(strings.ToUpper(name))
	listing.Alias, listing.Columns = name, listing.Columns[:len(listing.Columns)-r.hidden]
	return listing, nil
}

// Shown returns a relation with the further columns that SHOW needs.
func Shown(name string) *query.Listing {
	return &query.Listing{Name: name, Alias: name, Columns: relations[name].listedColumns()}
}

// Rows makes the rows of a relation.
func Rows(ctx context.Context, server Server, request query.ListRequest) ([]schema.Row, error) {
	r := relations[request.Name]
	if r.rows == nil {
		return nil, nil
	}
	m := &maker{ctx: ctx, server: server, request: request, columns: r.listedColumns()}
	err := r.rows(m)
	return m.rows, err
}

// maker collects the rows of one relation.
type maker struct {
	ctx     context.Context
	server  Server
	request query.ListRequest
	columns []query.ListedColumn
	rows    []schema.Row
}

// add appends a row of strings, integers and values. A nil is NULL, as are the columns that are left.
func (m *maker) add(cells ...any) {
	row := make(schema.Row, len(m.columns))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case nil:
		case string:
			row[i] = value.Text(cell)
		case value.Value:
			row[i] = cell
		default:
			row[i], _ = m.columns[i].Type.Parse(fmt.Sprint(cell)) // Only a numeric column is given a number.
		}
	}
	m.rows = append(m.rows, row)
}

// set gives a column of the last row a text.
func (m *maker) set(column, text string) {
	i := slices.IndexFunc(m.columns, func(c query.ListedColumn) bool { return c.Name == column })
	m.rows[len(m.rows)-1][i] = value.Text(text)
}

// wants reports whether the statement may want a name in a column. As in MariaDB, a database
// or table that is asked for with = must be spelt in its own case.
func (m *maker) wants(column, name string) bool {
	wanted := m.request.Equal[column]
	return !wanted.Kind().IsString() || wanted.String() == name
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
