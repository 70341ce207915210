package index

import (
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
)

// sortedKind is one sorted set. A member encodes the values and then the primary key, so
// that byte order is SQL's order.
var sortedKind = maintainer{kind: schema.Sorted, access: sortedAccess{}, score: sameScore}

// sameScore makes Redis order members by their bytes.
func sameScore(value.Value) string { return "0" }
