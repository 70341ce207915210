package plan

import (
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

func (p *planner) insert(q *query.Insert) error {
	w := &Write{Verb: Insert, Ignore: q.Ignore, OneRow: len(q.Rows) == 1}
	if q.Replace {
		w.Verb = Replace
	}
	s, err := p.enterTable(w, query.Table{Name: q.Table}, nil, q.Columns)
	if err != nil {
		return err
	}
	names, err := p.storedNames(w, q)
	if err != nil {
		return err
	}
	if w.Columns, err = insertColumns(w.Table, names); err != nil {
		return err
	}
	if err := p.bindDefaults(w); err != nil {
		return err
	}
	var source *block
	if q.Query != nil {
		if source, err = p.bindSelect(q.Query, &scope{}); err != nil {
			return err
		}
	}
	if len(q.OnDuplicate) > 0 {
		if err := p.bindOnDuplicate(w, q, s, source); err != nil {
			return err
		}
	}
	returned, err := p.bindReturning(w, q.Returning, s)
	if err != nil {
		return err
	}
	if w.Returning != nil {
		w.Returning.Prepare = p.prepare(s.block, returned)
	}
	p.plan.Write = w
	if source == nil {
		return p.bindRows(w, q, s)
	}
	if len(source.outputs) != len(w.Columns) {
		return miscount(w, len(source.outputs), 0)
	}
	w.Rows = [][]Cell{make([]Cell, len(w.Columns))}
	for i, out := range source.outputs {
		w.Rows[0][i].Expr = p.storedAs(out.value, w.Table.Columns[w.Columns[i]].Type)
	}
	p.plan.Root = p.build(source, source.outputExprs()).node
	return nil
}

func insertColumns(t *schema.Table, names []string) ([]int, error) {
	var columns []int
	for i := 0; names == nil && i < t.Visible(); i++ {
		columns = append(columns, i)
	}
	for _, name := range names {
		i, ok := t.Column(name)
		if !ok {
			return nil, unknownColumn(name, "INSERT").InTable(t.Name())
		}
		if slices.Contains(columns, i) {
			return nil, fault.New(fault.ErrInvalid, "named twice in INSERT").InColumn(t.Name(), name).
				Numbered(fault.ColumnNamedTwice)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

func miscount(w *Write, values, row int) error {
	return fault.New(fault.ErrInvalid, "row %d has %d values for %d columns", row+1, values, len(w.Columns)).InTable(w.Table.Name()).
		Numbered(fault.WrongValueCount).Worded("Column count doesn't match value count at row %d", row+1)
}

func (p *planner) bindRows(w *Write, q *query.Insert, s *scope) error {
	s = s.in("VALUES")
	setup := p.newLine(s.block)
	w.Rows = make([][]Cell, len(q.Rows))
	for i, row := range q.Rows {
		if len(row) != len(w.Columns) && (len(q.Columns) > 0 || len(q.Rows[0]) > 0) || len(row) != len(q.Rows[0]) {
			return miscount(w, len(row), i)
		}
		w.Rows[i] = make([]Cell, len(row))
		for j, e := range row {
			cell, column := &w.Rows[i][j], w.Table.Columns[w.Columns[j]].Type
			if literal, ok := e.(*expr.Literal); ok && !literal.Hex && p.zoneOf(column, value.Type{}).IsUTC() {
				cell.Value = literal.Value
				continue
			}
			if d, ok := e.(*expr.Default); ok && d.Column == "" {
				*cell = w.defaultCell(w.Columns[j])
				continue
			}
			bound, err := p.bind(e, s)
			if err != nil {
				return err
			}
			if p.subqueryReads(bound, w.relation, func(int) bool { return true }) {
				return fault.New(fault.ErrUnsupported, "a subquery in VALUES cannot read the row that is being inserted")
			}
			setup.ensure(bound)
			cell.Expr = p.storedAs(p.compile(bound), column)
		}
	}
	p.plan.Root = setup.node
	return nil
}

func (p *planner) bindOnDuplicate(w *Write, q *query.Insert, s *scope, source *block) error {
	r := s.relations[0]
	s = s.in(inSet)
	s.values, w.Values = tableRelation(w.Table, "VALUES"), len(p.slots)
	for i := range s.values.columns {
		s.values.columns[i].info.NotNull = false
		p.slotOf(s.values, i)
	}
	for i := 0; source != nil && !source.grouped() && i < len(source.named); i++ {
		other := source.named[i]
		if other.compound != nil {
			continue
		}
		other.written = true
		if other.owner == nil {
			s.names = names{append(slices.Clip(s.relations), other), slices.Concat(s.fields, namesOf(other).fields)}
		}
	}
	if q.Alias != "" {
		if err := s.addRowAlias(w, q); err != nil {
			return err
		}
	}
	bound, err := p.bindSet(w, q.OnDuplicate, s, namesOf(r))
	w.Prepare = p.prepare(s.block, bound)
	return err
}

// prepare returns the node that runs the subqueries of some expressions for a frame.
func (p *planner) prepare(b *block, list []expr.Expr) Node {
	l := p.newLine(b)
	l.ensure(list...)
	return l.node
}

// addRowAlias lets the row that VALUES() reads be named as a table. Its columns need
// that name in front, but for those that the alias gives names that the table lacks.
func (s *scope) addRowAlias(w *Write, q *query.Insert) error {
	if strings.EqualFold(q.Alias, q.Table) {
		return fault.New(fault.ErrInvalid, "not unique table or alias %q", q.Alias).Numbered(fault.DuplicateAlias)
	}
	if q.AliasColumns != nil && len(q.AliasColumns) != len(w.Columns) {
		return fault.New(fault.ErrInvalid, "%s names %d columns, and a row has %d", q.Alias, len(q.AliasColumns), len(w.Columns)).
			Numbered(fault.WrongValueCount)
	}
	row := &relation{alias: q.Alias}
	for i, position := range w.Columns {
		c := s.values.columns[position]
		if q.AliasColumns != nil {
			c.name = q.AliasColumns[i]
		}
		row.columns = append(row.columns, c)
		if _, taken := w.Table.Column(c.name); !taken {
			s.fields = append(slices.Clip(s.fields), field{row, i})
		}
	}
	s.relations = append(slices.Clip(s.relations), row)
	return nil
}
