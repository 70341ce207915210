package syntax

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/charset"

	"github.com/relkey/relkey/internal/base/value"
)

// The grammar takes only the collations that it knows, which are MySQL's.
func init() {
	const uca1400, noPadBinary = 2304, 1070
	for id, c := range map[int]value.Collation{uca1400: value.UCA1400CI, noPadBinary: value.Binary} {
		charset.AddCollation(&charset.Collation{ID: id, CharsetName: c.Charset(), Name: c.String()})
	}
}

// bridgeCollation puts the collation that is served in the place of the one that token i names.
func (r *rewriter) bridgeCollation(i int) {
	name := strings.ToLower(r.at(i).Value())
	set, _, found := strings.Cut(name, "_")
	if !found || !charsets[set] && set != "uca1400" {
		return
	}
	c, same := value.FindCollation(name)
	r.edits[i] = c.String()
	if !same && !slices.Contains(r.tree.Unserved, name) {
		r.tree.Unserved = append(r.tree.Unserved, name)
	}
}
