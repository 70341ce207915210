package index

import "github.com/relkey/relkey/internal/base/schema"

// bitmapKind has a bit per integer id for each value, or for each element of a list. The bits
// are cut into chunks, and a sorted set lists the chunks that have any. See keys.Bit.
var bitmapKind = maintainer{kind: schema.Bitmap, access: bitmapAccess{}}
