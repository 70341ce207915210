package query

// View is a query that a statement names like a table.
type View struct {
	Name string
	// Columns, if any, rename the query's columns.
	Columns []string
	Query   *Select
	// Reads has the columns that the query can see in each table. A table that is not there shows all.
	Reads map[string][]string
	// Materialized keeps the query apart from the one that reads it, so it cannot be written through.
	Materialized bool
	// Check makes a write through the view fail if the view would not show the row. With
	// Cascaded, neither may the views that it reads leave the row out.
	Check, Cascaded bool
	// Private is set if the query holds values of one session.
	Private bool
}
