package query

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// Listing reads a relation that is made in memory each time, such as one of
// information_schema. Whoever runs the statement supplies its rows.
type Listing struct {
	Name, Alias string
	// Database is set for a table of another database.
	Database string
	Columns  []ListedColumn
}

// ListedColumn is a column of a Listing.
type ListedColumn struct {
	Name    string
	Type    value.Type
	NotNull bool
	// Stored is the column of another database's table that it shows, or nil.
	Stored *schema.Column
}

// ListRequest says which part of a Listing a statement needs. More may be supplied.
type ListRequest struct {
	*Listing
	// Used has the names of the columns that are read.
	Used map[string]bool
	// Equal has the constants that the statement compares columns with, by the columns' names.
	Equal map[string]value.Value
}

func (*Listing) source() {}
