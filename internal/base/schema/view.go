package schema

// View is a query that SQL has given a name. Its JSON form is stored in the catalog.
type View struct {
	Name string `json:"name"`
	// Columns, if any, rename the query's columns.
	Columns []string `json:"columns,omitempty"`
	// Query is a SELECT that names no database, with each * spelt out.
	Query string `json:"query"`
	// Reads has the columns that each of its tables had when it was made. It sees no later ones.
	Reads map[string][]string `json:"reads,omitempty"`
	// Algorithm is UNDEFINED, MERGE or TEMPTABLE, and Check is NONE, LOCAL or CASCADED.
	Algorithm string `json:"algorithm"`
	Check     string `json:"check"`
	// Definer, as user@host, and Security are only shown.
	Definer  string `json:"definer"`
	Security string `json:"security"`
}

// CheckName refuses a name that no table or view can have.
func CheckName(name string) error { return checkName("table", name) }
