package catalog

import (
	"slices"
	"strconv"

	"github.com/relkey/relkey/internal/storage/store"
)

// A job often has work left after its switch, such as removing the old rows. If the
// server loses the switch meanwhile, that work seems done. Versions only rise, so the
// job can tell by whether the catalog has gone back past the version of its switch.

// precedes compares two versions. An empty catalog has none, and so no place in their order.
func precedes(a, b string) bool {
	first, _ := strconv.ParseInt(a, 10, 64)
	second, _ := strconv.ParseInt(b, 10, 64)
	return a != "" && first < second
}

// rewindsTo returns the rewinds of the snapshot that follows another, which may be nil.
func rewindsTo(next, previous *snapshot) []string {
	if previous == nil {
		return nil
	}
	if precedes(next.version, previous.version) {
		return append(slices.Clip(previous.rewinds), next.version)
	}
	return previous.rewinds
}

// confirm fails with store.ErrLost if the server, when last asked, no longer had the
// change that gave a snapshot.
func (c *Catalog) confirm(changed *snapshot) error {
	s := c.current.Load()
	for _, version := range s.rewinds[len(changed.rewinds):] {
		if precedes(version, changed.committed) {
			return store.ErrLost
		}
	}
	return nil
}
