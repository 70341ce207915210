package frontend

// Most clients put their values into the text. Such statements are parsed and planned once
// for each lower.Shape, and run with their literals as its arguments.

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/sql/infoschema"
	"github.com/relkey/relkey/internal/sql/lower"
	"github.com/relkey/relkey/internal/sql/script"
	"github.com/relkey/relkey/internal/sql/syntax"
)

// PrepareOnce is Prepare for a statement that is executed at once, and then dropped.
func (s *Session) PrepareOnce(st script.Statement) (*Prepared, error) {
	mode := s.settings.mode
	if len(st.Text) > longestCached || s.settings.selectLimit != nil {
		return s.Prepare(st)
	}
	if c := s.engine.cached(cacheKey{text: st.Text, mode: mode}); c != nil {
		return &Prepared{st: st, mode: mode, compiled: c, database: s.database}, nil
	}
	shape, ok := lower.ShapeOf(st.Text, mode)
	if !ok {
		return s.Prepare(st)
	}
	c := s.engine.compiledShape(shape, mode)
	if c.run == nil || slices.ContainsFunc(c.reach, s.isElsewhere) {
		return s.Prepare(st)
	}
	literals := make([]value.Value, len(shape.Literals))
	for i := range literals {
		literals[i] = shape.Literals[i].Value
	}
	return &Prepared{st: st, mode: mode, compiled: c, database: s.database, literals: literals}, nil
}

// execShape runs a statement by its shape, or if that proves to have no plan, as it was written.
func (s *Session) execShape(ctx context.Context, p *Prepared, args []value.Value) (*Result, error) {
	// Any arguments are too many, which the statement as it was written will say.
	if len(args) == 0 {
		diagnostics, rowCount := s.diagnostics, s.rowCount
		result, err := s.execInTime(ctx, p, p.literals)
		if !errors.Is(err, exec.ErrUnshared) {
			return result, err
		}
		s.diagnostics, s.rowCount = diagnostics, rowCount
	}
	written, err := s.Prepare(p.st)
	if err != nil {
		return nil, err
	}
	return s.Exec(ctx, written, args...)
}

// isElsewhere reports whether a table's qualifier names any but the selected database of stored tables.
func (s *Session) isElsewhere(qualifier string) bool {
	name := cmp.Or(qualifier, s.database)
	return name != s.database || name == infoschema.Name
}

// compiledShape returns a statement with no action if the shape cannot be shared.
func (e *Engine) compiledShape(shape lower.Shape, mode syntax.Mode) *compiled {
	types := make([]byte, 0, 32)
	for i := range shape.Literals {
		t := shape.Literals[i].Type()
		types = append(types, byte(t.Base), byte(t.Length), byte(t.Scale))
	}
	key := cacheKey{text: shape.Text, mode: mode, literals: string(types)}
	c := e.cached(key)
	if c != nil {
		return c
	}
	c, err := compile(script.Text(shape.Text), mode, func(l *lower.Lowering, _ ast.StmtNode) { l.Literals = shape.Literals })
	if err == nil && c.logical != nil {
		c.run = preparedAction(exec.PrepareShared(c.logical))
	} else {
		// The statement as it was written will say what is wrong.
		c = &compiled{}
	}
	e.remember(key, c)
	return c
}
