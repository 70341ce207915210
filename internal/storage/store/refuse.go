package store

import (
	"errors"
	"maps"
	"slices"
)

// Refuse makes each of these names give its error, in place of a table that the
// catalog cannot use. Call it before the view is shared.
func (v *View) Refuse(tables map[string]error) { v.refused = tables }

// Names returns the name of every table, in order, also of those that are refused.
// It leaves out temporary tables.
func (v *View) Names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(v.named)), maps.Keys(v.refused))
	names = slices.DeleteFunc(names, func(name string) bool { return v.named[name] != nil && v.named[name].Table.Def.Owner != "" })
	slices.Sort(names)
	return names
}

// Refusals returns the errors of the tables that Tables leaves out, or nil.
func (v *View) Refusals() error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(v.refused)) {
		all = append(all, v.refused[name])
	}
	return errors.Join(all...)
}
