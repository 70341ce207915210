package stage

import (
	"slices"

	"github.com/relkey/relkey/internal/base/schema"
)

// View is a view of a MySQL source, as it was written.
type View struct {
	Name  Name
	Draft schema.View
	// Dropped says that the source drops or replaces an older one.
	Dropped bool
}

// Views returns the views in the order they were defined.
func (s *Set) Views() []View { return s.views }

// DefineView adds a view, in place of any of that name. Unless the set keeps views, it is skipped.
func (s *Set) DefineView(v View) {
	if !s.KeepsViews {
		s.Skip("view", v.Name.Table)
		return
	}
	s.RemoveView(v.Name)
	s.views = append(s.views, v)
}

// RemoveView forgets a view.
func (s *Set) RemoveView(name Name) {
	s.views = slices.DeleteFunc(s.views, func(v View) bool { return v.Name == name })
}
