package index

import "github.com/relkey/relkey/internal/base/schema"

// uniqueKind has a string for each value, which holds the row's primary key. A row with
// NULL has none, so any number of rows may have NULL.
var uniqueKind = maintainer{kind: schema.Unique, access: uniqueAccess{}}
