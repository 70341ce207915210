package frontend

import (
	"context"
	"strings"

	"github.com/relkey/relkey/internal/sql/sqltext"
)

func (s *Session) showCreateTable(ctx context.Context, name string) (*Result, error) {
	view, t, err := freshTable(ctx, s.engine.db.Catalog(), s.tableName(name))
	if err != nil {
		return nil, err
	}
	nextID, err := view.Reader().NextID(ctx, t)
	if err != nil {
		return nil, err
	}
	def := t.Def.Clone()
	for i := range def.Columns {
		def.Columns[i] = def.Columns[i].InZone(s.Zone())
	}
	for i, reference := range view.Parents(t) {
		if len(reference.ParentColumns) == 0 && reference.Owner != nil {
			def.ForeignKeys[i].ParentColumns = reference.Owner.Def.PrimaryKey
		}
	}
	def.Name = name
	text := sqltext.CreateTable(def, nextID)
	if def.Owner != "" {
		text = strings.Replace(text, "TABLE", "TEMPORARY TABLE", 1)
	}
	r := listing("Table", "Create Table")
	r.add(texts(name, text)...)
	return r, nil
}
