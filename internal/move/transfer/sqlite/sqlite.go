// Package sqlite stages the tables of an SQLite file.
package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	_ "modernc.org/sqlite" // The driver "sqlite".

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/ansi"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

type reader struct {
	set    *stage.Set
	conn   *sql.Conn
	source string
	tick   func() error
}

const objectsQuery = `
SELECT coalesce(l.type, m.type), m.name, l.wr, m.sql
FROM sqlite_master m LEFT JOIN pragma_table_list l ON l.name = m.name AND l.schema = 'main' AND m.type <> 'trigger'
WHERE m.type <> 'index' AND m.name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY m.rowid`

// ReadFile stages the tables of the file at path, all from one snapshot. It does
// not change the file. tick is called for each row.
func ReadFile(ctx context.Context, set *stage.Set, path string, tick func() error) error {
	// The driver's own message for a missing file says nothing of the cause.
	if _, err := os.Stat(path); err != nil {
		return err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	r := &reader{set: set, source: path, tick: tick}
	if r.conn, err = db.Conn(ctx); err != nil {
		return err
	}
	defer r.conn.Close()
	if _, err := r.conn.ExecContext(ctx, "BEGIN"); err != nil {
		return err
	}
	return r.readAll(ctx)
}

func (r *reader) readAll(ctx context.Context) error {
	objects, err := stage.QueryText(ctx, r.conn, objectsQuery)
	if err != nil {
		return err
	}
	var tables []*stage.Table
	for _, object := range objects {
		switch kind, name := object[0], (stage.Name{Table: object[1]}); {
		case kind == "shadow":
		case kind == "virtual":
			r.set.Skip("virtual table", name.Table)
		case kind != "table":
			r.set.Skip(kind, name.Table)
		case r.set.Wants(name):
			t, err := r.set.Define(name, schema.Definition{})
			if err == nil {
				tables, err = append(tables, t), r.readTable(ctx, t, object[2] != "1", rulesOf(object[3]))
			}
			if err != nil {
				return stage.At("table "+name.Table, err)
			}
		}
	}
	for _, t := range tables {
		for i, fk := range t.Def.ForeignKeys {
			if parent := r.set.Find(stage.Name{Table: fk.Parent}); parent != nil {
				t.Def.ForeignKeys[i].Parent = parent.Def.Name
			}
		}
	}
	return nil
}

func (r *reader) readTable(ctx context.Context, t *stage.Table, hasRowID bool, rules *ansi.Rules) error {
	described, err := stage.QueryText(ctx, r.conn, `SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_xinfo(?)`, t.Name.Table)
	if err != nil {
		return err
	}
	columns := make([]column, len(described))
	for i, row := range described {
		columns[i] = newColumn(row[1])
		t.Def.Columns = append(t.Def.Columns, schema.Column{Name: row[0], NotNull: row[2] == "1"})
	}
	for place := 1; place <= len(described); place++ {
		if i := slices.IndexFunc(described, func(row [8]string) bool { return row[4] == strconv.Itoa(place) }); i >= 0 {
			t.Def.PrimaryKey = append(t.Def.PrimaryKey, described[i][0])
		}
	}
	rules.Derive(t, ansi.SQLite)
	if err := r.readRows(ctx, t, columns); err != nil {
		return err
	}
	for i, row := range described {
		c := &t.Def.Columns[i]
		if c.Type = columns[i].candidates[0]; columns[i].misfit != "" {
			r.set.Note("%s.%s is %s, because %s cannot hold %s", t.Def.Name, c.Name, c.Type, row[1], columns[i].misfit)
		}
		c.Auto = hasRowID && slices.Equal(t.Def.PrimaryKey, []string{c.Name}) && strings.EqualFold(row[1], "integer")
		if !c.Auto && !setDefault(c, row[3]) {
			rules.Defaults[c.Name] = row[3]
		}
	}
	err = cmp.Or(r.readSequence(ctx, t), r.readIndexes(ctx, t, rules), r.readForeignKeys(ctx, t))
	rules.AddTo(t, ansi.SQLite)
	return err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (r *reader) readRows(ctx context.Context, t *stage.Table, columns []column) error {
	selected := t.ColumnNames()
	for i, name := range selected {
		// The plus hides the declared type, by which the driver would rewrite dates.
		selected[i] = "+" + quote(name)
		if t.Omits(name) {
			selected[i] = "NULL"
		}
	}
	shape := t.NewShape(stage.Shape{Source: r.source, Numbered: true, Columns: t.ColumnNames(), Decode: decode})
	fields, cells := make([]any, len(columns)), make([]stage.Cell, len(columns))
	return stage.Query(ctx, r.conn, "SELECT "+strings.Join(selected, ", ")+" FROM "+quote(t.Name.Table), fields, func() error {
		for i, field := range fields {
			cells[i] = columns[i].observe(field)
		}
		return cmp.Or(t.Add(shape, int(t.Count()+1), cells), r.tick())
	})
}

func (r *reader) readSequence(ctx context.Context, t *stage.Table) error {
	exists, err := stage.QueryText(ctx, r.conn, "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'")
	if len(exists) == 0 {
		return err
	}
	last, err := stage.QueryText(ctx, r.conn, "SELECT seq FROM sqlite_sequence WHERE name = ?", t.Name.Table)
	if len(last) > 0 {
		t.Observe(value.Text(last[0][0]))
	}
	return err
}

const indexesQuery = `
SELECT l.name, l."unique", l.partial, c.name, c.coll, (SELECT sql FROM sqlite_master WHERE name = l.name)
FROM pragma_index_list(?) l, pragma_index_xinfo(l.name) c
WHERE c.key AND l.origin <> 'pk' ORDER BY l.seq DESC, c.seqno`

func (r *reader) readIndexes(ctx context.Context, t *stage.Table, rules *ansi.Rules) error {
	parts, err := stage.QueryText(ctx, r.conn, indexesQuery, t.Name.Table)
	for len(parts) > 0 {
		first := parts[0]
		ix := schema.IndexDef{Name: first[0], Kind: schema.Sorted}
		for ; len(parts) > 0 && parts[0][0] == first[0]; parts = parts[1:] {
			if ix.Columns = append(ix.Columns, parts[0][3]); !strings.EqualFold(parts[0][4], "binary") {
				r.set.Skip("collation", t.Def.Name+"."+parts[0][3]+" ("+parts[0][4]+")")
			}
		}
		if first[1] == "1" {
			ix.Kind = schema.Unique
		}
		if strings.HasPrefix(ix.Name, "sqlite_autoindex_") {
			ix.Name = ""
		}
		if first[2] == "1" || slices.Contains(ix.Columns, "") {
			rules.Keys = append(rules.Keys, keyOf(ix, first[5]))
		} else {
			t.Def.Indexes = append(t.Def.Indexes, ix)
		}
	}
	return err
}

var actions = map[string]schema.Action{"CASCADE": schema.Cascade, "SET NULL": schema.SetNull}

func (r *reader) readForeignKeys(ctx context.Context, t *stage.Table) error {
	parts, err := stage.QueryText(ctx, r.conn, `SELECT id, "table", "from", "to", on_delete, on_update FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq`, t.Name.Table)
	for len(parts) > 0 {
		first := parts[0]
		fk := schema.ForeignKey{Parent: first[1], OnDelete: actions[first[4]], OnUpdate: actions[first[5]]}
		for ; len(parts) > 0 && parts[0][0] == first[0]; parts = parts[1:] {
			if fk.Columns = append(fk.Columns, parts[0][2]); parts[0][3] != "" {
				fk.ParentColumns = append(fk.ParentColumns, parts[0][3])
			}
		}
		if first[4] == "SET DEFAULT" || first[5] == "SET DEFAULT" {
			r.set.Skip("foreign key", t.Def.Name+"."+first[2]+stage.Orphaning("it sets defaults"))
		} else {
			t.Def.ForeignKeys = append(t.Def.ForeignKeys, fk)
		}
	}
	return err
}
