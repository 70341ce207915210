package plan

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/expr"
)

// JSONTable extends each seed with the rows that its Document gives.
type JSONTable struct {
	*expr.JSONTable
	Alias    string
	Document *Expr
	Moves    []Move
}

func (*JSONTable) node() {}

// jsonTable is the generator of a JSON_TABLE.
type jsonTable struct {
	*expr.JSONTable
	document expr.Expr
}

// bindJSONTable binds a JSON_TABLE, whose document may read the tables before it.
func (p *planner) bindJSONTable(source *query.JSONTable, s *scope) (*relation, error) {
	before := s.in("JSON_TABLE")
	before.names = s.before
	document, err := p.bind(source.Document, before)
	if err != nil {
		return nil, err
	}
	table, err := expr.CompileJSONTable(source.Rows, source.Alias)
	if err != nil {
		return nil, err
	}
	r := &relation{alias: source.Alias, generator: &jsonTable{JSONTable: table, document: document}}
	var outputs []output
	for _, c := range table.Columns {
		outputs = append(outputs, typedOutput(c.Name, expr.Info{Type: c.Type}))
	}
	return r, r.nameColumns(outputs, nil)
}

// checkRightJoin refuses a JSON_TABLE that would have to be read both before and after the optional side.
func (p *planner) checkRightJoin(b *block, kept, optional *region) error {
	for _, e := range kept.operands() {
		if p.needs(b, e)&optional.bits() != 0 {
			return fault.New(fault.ErrSchema, "a JSON_TABLE after RIGHT JOIN cannot read the tables before it").Numbered(fault.UnknownColumn)
		}
	}
	return nil
}

// operands returns what the generators in a region read.
func (r *region) operands() (list []expr.Expr) {
	for _, u := range r.units {
		if u.optional != nil {
			list = append(list, u.optional.operands()...)
		} else if g := u.relation.generator; g != nil && g.operand() != nil {
			list = append(list, g.operand())
		}
	}
	return list
}

func (g *jsonTable) step(j *joiner, u *unit, r *route) *step {
	if !r.known.has(j.needs(j.block, g.document)) {
		return nil
	}
	return &step{unit: u, rows: fanOut * j.kept(u, r.known, func(*cond) bool { return false }), cost: fanOut * hashCost}
}

func (g *jsonTable) build(l *line, r *relation) Node {
	return &JSONTable{JSONTable: g.JSONTable, Alias: r.alias, Document: l.p.compile(g.document), Moves: movesOf(r)}
}

func (g *jsonTable) operand() expr.Expr { return g.document }
