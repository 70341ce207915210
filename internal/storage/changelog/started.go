package changelog

import "slices"

// Started reports whether anything has been read at the snapshot, which has given it a moment.
func (s *Snapshot) Started() bool {
	return slices.ContainsFunc(s.moments, func(m *Moment) bool { return m.started })
}
