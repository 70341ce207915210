package stage

import (
	"path"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
)

// Filter chooses what is copied, by shell patterns in any case. That of a table matches
// its name with or without its schema. The zero Filter selects all.
type Filter struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// ExcludeColumns has patterns of the form COLUMN or TABLE.COLUMN.
	ExcludeColumns []string `json:"exclude_columns,omitempty"`
	Where          []Where  `json:"where,omitempty"`
}

// Where keeps only those rows of the matching tables that meet a condition in SQL.
type Where struct {
	Table     string `json:"table"`
	Condition string `json:"condition"`
}

// Equal reports whether two filters are written the same.
func (f Filter) Equal(g Filter) bool {
	return slices.Equal(f.Include, g.Include) && slices.Equal(f.Exclude, g.Exclude) &&
		slices.Equal(f.ExcludeColumns, g.ExcludeColumns) && slices.Equal(f.Where, g.Where)
}

// Selects reports whether the table passes the filter.
func (f Filter) Selects(name Name) bool {
	return (len(f.Include) == 0 || slices.ContainsFunc(f.Include, name.matches)) && !slices.ContainsFunc(f.Exclude, name.matches)
}

// Omits reports whether a column is left out.
func (f Filter) Omits(table Name, column string) bool {
	return slices.ContainsFunc(f.ExcludeColumns, func(pattern string) bool { return table.matchesColumn(pattern, column) })
}

// Conditions returns those that a table's rows must meet.
func (f Filter) Conditions(table Name) (conditions []string) {
	for _, where := range f.Where {
		if table.matches(where.Table) {
			conditions = append(conditions, where.Condition)
		}
	}
	return conditions
}

func (n Name) matches(pattern string) bool {
	return matches(pattern, n.Table) || matches(pattern, n.String())
}

func (n Name) matchesColumn(pattern, column string) bool {
	// Either name may hold a dot of its own.
	for at, c := range pattern {
		if c == '.' && n.matches(pattern[:at]) && matches(pattern[at+1:], column) {
			return true
		}
	}
	return matches(pattern, column)
}

func matches(pattern, name string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
	return matched || strings.EqualFold(pattern, name)
}

// Wants reports whether the filter selects the table.
func (s *Set) Wants(name Name) bool {
	wanted, known := s.offered[name]
	if !known {
		wanted = s.Filter.Selects(name)
		s.offered[name] = wanted
	}
	return wanted
}

// CheckFilter reports a pattern that selected nothing, which is likely a typo.
func (s *Set) CheckFilter() error {
	for _, pattern := range s.Filter.Include {
		found := false
		for name := range s.offered {
			found = found || name.matches(pattern)
		}
		if !found {
			return fault.New(fault.ErrSchema, "no table of the source matches --tables %q", pattern)
		}
	}
	return nil
}

// CheckChoice is CheckFilter for the columns and conditions, once the tables are read and narrowed.
func (s *Set) CheckChoice() error {
	for _, pattern := range s.Filter.ExcludeColumns {
		if !s.omitting[pattern] {
			return fault.New(fault.ErrSchema, "no column of the selected tables matches --exclude-columns %q", pattern)
		}
	}
	for _, where := range s.Filter.Where {
		if !slices.ContainsFunc(s.tables, func(t *Table) bool { return t.Name.matches(where.Table) }) {
			return fault.New(fault.ErrSchema, "no selected table matches %q in --where", where.Table)
		}
	}
	return nil
}
