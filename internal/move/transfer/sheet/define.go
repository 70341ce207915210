package sheet

import (
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Finish settles the types and keys of the tables, once every file is read.
func (r *Reader) Finish() error {
	for _, s := range r.sheets {
		s.dropPadding()
		if len(s.table.Def.Columns) == 0 {
			return fault.New(fault.ErrInvalid, "the file has no rows to take the columns from").InTable(s.table.Def.Name)
		}
		if err := r.settleTypes(s); err != nil {
			return err
		}
		if err := r.declareKeys(s.table); err != nil {
			return err
		}
	}
	return nil
}

// dropPadding removes the columns that have neither a name nor a value.
func (s *sheet) dropPadding() {
	for _, c := range s.columns {
		if s.fixed || !c.unnamed || !c.profile.Empty() {
			continue
		}
		s.table.Def.Columns = slices.DeleteFunc(s.table.Def.Columns, func(other schema.Column) bool { return other.Name == c.name })
		s.table.RenameCells(c.name, "")
		c.name = ""
	}
}

func (r *Reader) settleTypes(s *sheet) error {
	given, err := r.givenTypes(s)
	if err != nil {
		return err
	}
	context := infer.Context{Given: r.opts.Style, Likely: s.likely}
	var profiles []*infer.Profile
	for _, c := range s.columns {
		profiles = append(profiles, &c.profile)
	}
	context.Learn(profiles)
	for _, c := range s.columns {
		if c.name == "" {
			continue
		}
		column := s.table.Column(c.name)
		if typ, ok := given[c.name]; ok {
			column.Type = typ
		} else if !s.fixed {
			var remark string
			if column.Type, remark = c.profile.Type(c.name, context); remark != "" {
				r.set.Note("%s.%s %s", s.table.Def.Name, c.name, remark)
			}
		}
		if c.style, err = c.profile.Style(c.name, column.Type, context); err != nil {
			return err
		}
	}
	return nil
}

// givenTypes returns the types from the options, by the columns' own names.
func (r *Reader) givenTypes(s *sheet) (map[string]value.Type, error) {
	given := map[string]value.Type{}
	if s.fixed {
		return given, nil
	}
	for _, header := range slices.Sorted(maps.Keys(r.opts.Types)) {
		if header == "*" {
			continue
		}
		names, err := resolve(s.table, "--type", []string{header})
		if err != nil {
			return nil, err
		}
		given[names[0]] = r.opts.Types[header]
	}
	if rest, ok := r.opts.Types["*"]; ok {
		for _, name := range s.table.ColumnNames() {
			if _, named := given[name]; !named {
				given[name] = rest
			}
		}
	}
	return given, nil
}

func resolve(table *stage.Table, flag string, headers []string) ([]string, error) {
	names := make([]string, len(headers))
	for i, header := range headers {
		if names[i] = findColumn(table.Def.Columns, cleanName(header)); names[i] == "" {
			return nil, fault.New(fault.ErrSchema, "%s names the column %q, but the columns are %q", flag, header, table.ColumnNames()).InTable(table.Def.Name)
		}
	}
	return names, nil
}

// declareKeys adds the keys from the options that the table does not have yet.
func (r *Reader) declareKeys(table *stage.Table) error {
	def := &table.Def
	key, err := resolve(table, "--pk", r.opts.PrimaryKey)
	switch {
	case err != nil:
		return err
	case len(key) == 0 || slices.Equal(key, def.PrimaryKey):
	case len(def.PrimaryKey) > 0:
		return fault.New(fault.ErrSchema, "--pk names %q, but the primary key is %q", key, def.PrimaryKey).InTable(def.Name)
	default:
		def.PrimaryKey, table.Altered = key, true
	}
	if err := declareIndexes(table, "--unique", schema.Unique, r.opts.Unique); err != nil {
		return err
	}
	return declareIndexes(table, "--index", schema.Sorted, r.opts.Indexes)
}

func declareIndexes(table *stage.Table, flag string, kind schema.Kind, lists [][]string) error {
	for _, headers := range lists {
		names, err := resolve(table, flag, headers)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(table.Def.Indexes, func(ix schema.IndexDef) bool { return ix.Kind == kind && slices.Equal(ix.Columns, names) }) {
			table.Def.Indexes, table.Altered = append(table.Def.Indexes, schema.IndexDef{Kind: kind, Columns: names}), true
		}
	}
	return nil
}
