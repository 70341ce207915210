package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// RefusedScanError is the fault.ErrLimit of a query that needs a full scan and may not have one.
type RefusedScanError struct {
	Table *schema.Table
	// Advice is the CREATE INDEX that avoids the scan, if there is one.
	Advice string
}

// Error returns the table, the refusal and the advice.
func (e *RefusedScanError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the refusal as a *fault.Error.
func (e *RefusedScanError) Unwrap() error {
	message := "the query would scan the whole table, and full scans are refused"
	if e.Advice != "" {
		message += "; this avoids it: " + e.Advice
	}
	return fault.New(fault.ErrLimit, "%s", message).InTable(e.Table.Name())
}

// fullScan notes that a step reads a whole table, and what would avoid it.
func (p *planner) fullScan(r *route, s *step, known tables) {
	rel := s.unit.relation
	s.scan.Advice = r.advice(rel, known, s.order == nil)
	p.plan.FullScans = append(p.plan.FullScans, s.scan)
	if p.NoFullScan {
		p.fail(&RefusedScanError{Table: rel.table, Advice: s.scan.Advice})
	}
}

// advice returns the index on the columns that are tested for equality, and then
// on one that is bounded or on those that are sorted by.
func (r *route) advice(rel *relation, known tables, sorts bool) string {
	var columns []int
	add := func(column int) {
		if !slices.Contains(columns, column) && !rel.table.Columns[column].Hidden {
			columns = append(columns, column)
		}
	}
	terms := termsOn(rel, r.conds, known)
	for _, t := range terms {
		if t.op == expr.Eq && len(t.keys) > 0 && t.keys[0].Element {
			return createIndex("", rel.table, t.columns, " USING HASH")
		} else if t.op == expr.Eq {
			add(t.columns[0])
		}
	}
	for i, c := range rel.columns {
		if distance, _, _ := r.radiusOn(c.slot); c.info.Type.Base == value.TypePoint &&
			(distance != nil || len(r.block.order) > 0 && centreOf(r.block.order[0].Expr, c.slot) != nil) {
			return createIndex("SPATIAL ", rel.table, []int{i}, "")
		}
	}
	if at := slices.IndexFunc(terms, func(t *term) bool { return t.op != expr.Eq && !t.keys[0].Null }); at >= 0 {
		add(terms[at].columns[0])
	} else if r.block.limit != nil && !r.block.grouped() && (sorts || len(columns) > 0) {
		for _, term := range r.block.order {
			owner, column := r.columnOf(term.Expr)
			if owner != rel || !sortable(rel.columns[column].info.Type) || slices.Equal(rel.table.Key, []int{column}) {
				break
			}
			add(column)
		}
	}
	return createIndex("", rel.table, columns, "")
}

// createIndex returns "" if there are no columns, or an index on them exists.
func createIndex(kind string, t *schema.Table, columns []int, using string) string {
	if len(columns) == 0 || slices.ContainsFunc(t.Indexes, func(ix *schema.Index) bool {
		return slices.Equal(ix.Columns, columns) && (ix.Traits().Order == schema.ByMember || kind+using != "")
	}) {
		return ""
	}
	quote := func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
	var names, quoted []string
	for _, column := range columns {
		names, quoted = append(names, t.Columns[column].Name), append(quoted, quote(t.Columns[column].Name))
	}
	return fmt.Sprintf("CREATE %sINDEX %s ON %s (%s)%s", kind, quote("by_"+strings.Join(names, "_")), quote(t.Name()), strings.Join(quoted, ", "), using)
}
