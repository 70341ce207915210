package index

import "github.com/relkey/relkey/internal/base/schema"

// primaryKind lists a table's rows in the order of their keys. It is a sorted index that
// every table has, so the write script moves its entries itself, with sorted.lua's function.
var primaryKind = maintainer{kind: schema.Primary, access: sortedAccess{}, score: sameScore}
