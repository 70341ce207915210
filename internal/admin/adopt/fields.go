package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/store"
)

// Misnamed is the kind of problem of a column without values whose name is nearly that of a field.
const Misnamed = "misspelled column"

// mostFields bounds Table.Fields, since a hash may use its fields as a set.
const mostFields = 100

func newTable(t *schema.Table) *Table {
	found := &Table{Name: t.Name(), Fields: map[string]int64{}, conventions: newConventions(t)}
	for _, c := range t.Def.Columns {
		found.Empty = append(found.Empty, c.Name)
	}
	return found
}

func (s *survey) noteRow(t *schema.Table, row *store.Specimen, undescribed []string) {
	found := s.tables[t.Name()]
	found.conventions.note(row)
	found.Empty = slices.DeleteFunc(found.Empty, func(name string) bool {
		column, _ := t.Column(name)
		return !row.Row[column].IsNull()
	})
	for _, field := range undescribed {
		if found.Fields[field] > 0 || len(found.Fields) < mostFields {
			found.Fields[strings.Clone(field)]++
		}
	}
}

// doubtNames refuses a column that would be all NULL beside a field of almost its name.
func (s *survey) doubtNames(v *store.View, t *schema.Table) error {
	found := s.tables[t.Name()]
	if found.Rows == 0 || t.Layout == schema.Link {
		found.Empty = nil
	}
	fields := slices.Sorted(maps.Keys(found.Fields))
	for _, column := range found.Empty {
		at := slices.IndexFunc(fields, func(field string) bool { return alike(column, field) })
		if at < 0 {
			continue
		}
		found.Obstacles++
		err := s.Disagreement(verify.Problem{
			Kind: Misnamed, Table: t.Name(), Column: column, Key: v.Keys(t).Row().String(),
			Message: fmt.Sprintf("no row has this field, but there is %q; correct the name, or add the column after the adoption", fields[at]),
		}, true)
		if err != nil {
			return err
		}
	}
	return nil
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// alike reports whether two names differ only in case, separators and one slip of the
// keyboard. Short names get no slip, since any two of them are that close.
func alike(a, b string) bool {
	const short = 3
	x, y := []rune(separators.Replace(strings.ToLower(a))), []rune(separators.Replace(strings.ToLower(b)))
	if max(len(x), len(y)) <= short {
		return slices.Equal(x, y)
	}
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	swapped := len(x) == 2 && slices.Equal(y, []rune{x[1], x[0]})
	return swapped || len(x) <= 1 && len(y) <= 1
}
