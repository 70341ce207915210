package index

import "github.com/relkey/relkey/internal/base/schema"

// setKind has a set of primary keys for each value, or for each element of a list.
var setKind = maintainer{kind: schema.Set, access: setAccess{}}
