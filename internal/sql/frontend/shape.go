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

// runByShape runs a statement that has no arguments. If it fails with exec.ErrUnshared, it has done nothing.
func (s *Session) runByShape(ctx context.Context, st script.Statement) (*Result, error) {
	mode := s.settings.mode
	if len(st.Text) > longestCached || s.settings.selectLimit != nil || s.engine.cached(cacheKey{text: st.Text, mode: mode}) != nil {
		return nil, exec.ErrUnshared
	}
	shape, ok := lower.ShapeOf(st.Text, mode)
	if !ok {
		return nil, exec.ErrUnshared
	}
	c := s.engine.compiledShape(shape, mode)
	if c.run == nil || slices.ContainsFunc(c.reach, s.isElsewhere) {
		return nil, exec.ErrUnshared
	}
	args := make([]value.Value, len(shape.Literals))
	for i := range args {
		args[i] = shape.Literals[i].Value
	}
	diagnostics, rowCount := s.diagnostics, s.rowCount
	result, err := s.Exec(ctx, &Prepared{st: st, mode: mode, compiled: c, database: s.database}, args...)
	if errors.Is(err, exec.ErrUnshared) {
		s.diagnostics, s.rowCount = diagnostics, rowCount
	}
	return result, err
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
