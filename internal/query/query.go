// Package query defines the logical statements that SQL and the Go builder
// both produce. They are plain data with unresolved names: package plan binds
// them to a schema, and package exec runs them. Neither changes a statement,
// so one may be shared between goroutines.
package query

import (
	"strings"
	"time"

	"github.com/relkey/relkey/internal/query/expr"
)

// Statement is a *Select, *Insert, *Update, *Delete or *Explain.
type Statement interface{ statement() }

// Select is a query. With Compound set, only With, OrderBy, After, Limit and
// Offset apply besides. A query in parentheses that is ordered or limited twice
// is written as a Derived table.
type Select struct {
	With     []With
	Compound *Compound

	Distinct bool
	Items    []Item
	// From is nil for a query without tables.
	From  Source
	Where expr.Expr
	// In GroupBy and OrderBy a bare integer literal is a position in Items,
	// counted from 1.
	GroupBy []expr.Expr
	// GroupDesc, if set, says which terms of GroupBy sort the groups downwards.
	GroupDesc []bool
	// Rollup adds a total for each number of leading terms of GroupBy.
	Rollup bool
	Having expr.Expr

	OrderBy []Order
	// After continues from a cursor. It holds one constant or placeholder for
	// each OrderBy term, and keeps the rows that sort strictly after them.
	// Unlike a row comparison it follows each term's direction, and NULL.
	After []expr.Expr
	// Limit and Offset are nil, literals or placeholders.
	Limit, Offset expr.Expr
	// WithTies goes on past Limit while rows tie with the last in OrderBy.
	WithTies bool

	// These apply to a whole statement only. CountsAll is SQL_CALC_FOUND_ROWS. Unrounded gives a
	// quotient the digits beyond its scale, as a user variable keeps them.
	CountsAll, Unrounded bool
	// Locking applies to all that the statement reads, and is set only on its outermost query.
	Locking Locking
}

// Locking is FOR UPDATE or LOCK IN SHARE MODE. The zero value is a plain read.
type Locking struct {
	Shared, Exclusive bool
	SkipLocked        bool
	// Patience is how long a lock is waited for, or nil for as long as usual.
	Patience *time.Duration
}

// With names a query for the rest of its statement.
type With struct {
	Name string
	// Columns, if any, rename the query's columns.
	Columns []string
	Query   *Select
	// Recursive lets the query read itself, and all others of its WITH.
	Recursive bool
}

// SetOp is a way to combine two queries.
type SetOp uint8

// The set operations.
const (
	Union SetOp = iota
	Intersect
	Except
)

// Compound combines the rows of two queries. The left one names the columns.
type Compound struct {
	Op          SetOp
	All         bool
	Left, Right *Select
}

// Item is one entry of a select list. With a nil Expr it is *, or Table.*.
type Item struct {
	Expr  expr.Expr
	Table string
	// Alias is the name given with AS.
	Alias string
	// Text is the expression as it was written. It names the result column of
	// an item that has no alias and is not a bare column.
	Text string
	// Offset is where a * starts in the text of a view that is being made, and else 0.
	Offset int
}

// Order is one term of ORDER BY. NULL sorts before all values.
type Order struct {
	Expr expr.Expr
	Desc bool
}

// Source is a *Table, *Derived, *JSONTable or *Join.
type Source interface{ source() }

// Table reads a stored table, a View, or a query named by With.
type Table struct{ Name, Alias string }

// Derived reads the rows of a query.
type Derived struct {
	Query *Select
	Alias string
}

// JSONTable makes rows of a JSON document, which may read the tables before it.
type JSONTable struct {
	Document expr.Expr
	Rows     *expr.JSONColumn
	Alias    string
}

// JoinKind says which side of a join keeps its unmatched rows.
type JoinKind uint8

// The kinds of join. A comma or CROSS JOIN is an Inner join with no condition.
const (
	Inner JoinKind = iota
	Left
	Right
)

// Join combines two sources by at most one of On, Using and Natural.
type Join struct {
	Kind        JoinKind
	Left, Right Source
	On          expr.Expr
	Using       []string
	Natural     bool
}

// Insert adds the rows of either Rows or Query.
type Insert struct {
	Table string
	// Columns is nil for all columns. An empty row takes every default.
	Columns []string
	Rows    [][]expr.Expr
	Query   *Select
	// Ignore skips rows that would break a key, and makes other values fit.
	Ignore bool
	// Replace first deletes the rows that a new row would duplicate.
	Replace bool
	// OnDuplicate is applied to the row that a new row would duplicate.
	OnDuplicate []Assignment
	// Alias is a name by which OnDuplicate reads the new row. AliasColumns, if any, rename Columns there.
	Alias        string
	AliasColumns []string
	// Returning, if any, is a result with a row for each that is stored.
	Returning []Item
	// Locking is that of its queries.
	Locking Locking
}

// Assignment sets a column. Table is its qualifier, and may be empty.
type Assignment struct {
	Table, Column string
	Value         expr.Expr
}

// Target is the rows that an Update or Delete works on.
type Target struct {
	With  []With
	Table Table
	// Join, if set, takes the place of Table. Each of its rows is written at most once.
	Join    Source
	Where   expr.Expr
	OrderBy []Order
	Limit   expr.Expr
	// Ignore skips rows that would break a key, and makes other values fit.
	Ignore bool
	// Locking is that of its subqueries.
	Locking Locking
}

// Update changes rows. Without a Join, each assignment sees the ones before it, as in MySQL.
type Update struct {
	Target
	Set []Assignment
}

// Delete removes rows.
type Delete struct {
	Target
	// Tables are the names in Join whose rows go.
	Tables []string
	// Returning, if any, is a result with a row for each that goes.
	Returning []Item
}

// Explain returns the plan of a statement as one column of text, a line a row.
// With Analyze the statement is also run, and its writes take effect.
type Explain struct {
	Statement Statement
	Analyze   bool
}

func (*Select) statement()  {}
func (*Insert) statement()  {}
func (*Update) statement()  {}
func (*Delete) statement()  {}
func (*Explain) statement() {}

func (*Table) source()     {}
func (*Derived) source()   {}
func (*JSONTable) source() {}
func (*Join) source()      {}

// String stands for the query inside an expression's text.
func (*Select) String() string { return "SELECT ..." }

// Reads reports whether a source names a table, outside its subqueries.
func Reads(from Source, table string) bool {
	switch from := from.(type) {
	case *Table:
		return strings.EqualFold(from.Name, table)
	case *Join:
		return Reads(from.Left, table) || Reads(from.Right, table)
	}
	return false
}
