package frontend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/relkey/relkey/internal/base/charset"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/sql/ddl"
	"github.com/relkey/relkey/internal/sql/views"
)

// ReadSchema returns the tables that a text of CREATE and ALTER statements
// describes. It runs only SET: DROP TABLE only forgets an earlier definition, and
// statements that change rows are refused. given is the character set that the user names, if any.
func (e *Engine) ReadSchema(ctx context.Context, in io.Reader, given charset.Charset, notice func(string)) ([]schema.Definition, error) {
	text, from, err := charset.Decode(bufio.NewReader(in), given)
	if err != nil {
		return nil, err
	}
	s, dump := &schemaFile{notice: notice}, e.Dump()
	reader := dump.Statements(text, from, from.Name != "")
	for {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		step, err := dump.Translate(statement)
		if other, ok := step.(*Other); ok && other.Verb == "SET" {
			step, err = &Skipped{}, dump.Run(ctx, other)
		}
		if err != nil {
			return nil, err
		}
		if err := s.apply(step); err != nil {
			return nil, fmt.Errorf("line %d: %w", statement.Line, err)
		}
	}
	if len(s.defs) == 0 {
		return nil, fault.New(fault.ErrInvalid, "there is no CREATE TABLE statement")
	}
	return s.defs, nil
}

type schemaFile struct {
	defs   []schema.Definition
	notice func(string)
}

func (s *schemaFile) find(name string) (*schema.Definition, error) {
	if i := slices.IndexFunc(s.defs, func(def schema.Definition) bool { return def.Name == name }); i >= 0 {
		return &s.defs[i], nil
	}
	return nil, fault.New(fault.ErrSchema, "no earlier statement creates it").InTable(name)
}

func (s *schemaFile) apply(step Step) (err error) {
	var notices []string
	switch step := step.(type) {
	case *CreateTable:
		notices, err = step.Notices, s.create(step)
	case *AlterTable:
		var def *schema.Definition
		def, err = s.find(step.Table)
		if err == nil {
			err = step.Apply(def)
		}
		notices = step.Notices
	case *DropTables:
		s.defs = slices.DeleteFunc(s.defs, func(def schema.Definition) bool { return slices.Contains(step.Tables, def.Name) })
	case *views.Create:
		notices = []string{"skipped view " + step.View.Name}
	case *ddl.DropViews:
	case *Skipped:
		if step.Matters {
			notices = []string{"skipped " + step.Kind + " " + step.Name}
		}
	default:
		err = fault.New(fault.ErrInvalid, "a schema has only CREATE TABLE, CREATE INDEX and ALTER TABLE statements")
	}
	for _, text := range notices {
		s.notice(text)
	}
	return err
}

func (s *schemaFile) create(step *CreateTable) error {
	def := step.Def
	if earlier, _ := s.find(def.Name); earlier != nil {
		return fault.New(fault.ErrDuplicate, "is created twice").InTable(def.Name)
	}
	if step.Like != "" {
		model, err := s.find(step.Like)
		if err != nil {
			return err
		}
		def = ddl.Copy(model, def.Name)
	}
	s.defs = append(s.defs, def)
	return nil
}
