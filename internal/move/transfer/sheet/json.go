package sheet

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/move/transfer/infer"
	"github.com/relkey/relkey/internal/move/transfer/input"
	"github.com/relkey/relkey/internal/move/transfer/jsonfile"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// jsonRows turns the objects of one file into cells.
type jsonRows struct {
	*Reader
	// layout is nil until the first good row.
	*layout
	name   stage.Name
	source string
	// names are the members' names by position, and positions the reverse.
	names     []string
	positions map[string]int
	cells     []stage.Cell
}

func (r *Reader) readJSON(file *input.File, name stage.Name) error {
	in := jsonfile.NewReader(file.Reader, file.Format == input.JSONLines)
	rows := &jsonRows{Reader: r, name: name, source: file.Name, positions: map[string]int{}}
	for {
		record, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			err = stage.AtLine(record.Line, rows.take(record))
		}
		if err != nil {
			return err
		}
	}
	for _, note := range in.Notes {
		r.set.Note("%s: %s", file.Name, note)
	}
	if err := rows.start(nil); err != nil {
		return err
	}
	return r.checkExtra(rows.layout)
}

func (j *jsonRows) start(first []jsonfile.Member) error {
	if j.layout != nil {
		return nil
	}
	var names []string
	for _, member := range first {
		names = append(names, cleanName(member.Name))
	}
	s, err := j.open(j.name, names, false)
	if err == nil {
		s.likely, j.layout = infer.Point, s.newLayout(stage.Shape{Source: j.source, Format: j.format}, true)
	}
	return err
}

func (j *jsonRows) take(record *jsonfile.Record) error {
	if i := slices.IndexFunc(record.Members, func(m jsonfile.Member) bool { return !utf8.ValidString(m.Raw) }); i >= 0 {
		return notUTF8(record.Members[i].Text)
	}
	if record.Problem != "" {
		return j.reject(record, fault.New(fault.ErrInvalid, "%s", record.Problem))
	}
	if err := j.start(record.Members); err != nil {
		return err
	}
	clear(j.cells)
	for _, member := range record.Members {
		position, err := j.position(member.Name)
		if err != nil {
			return err
		}
		if j.cells[position].Kind != stage.Absent {
			return j.reject(record, fault.New(fault.ErrInvalid, "the row has the name %q twice", member.Name))
		}
		j.cells[position] = j.cell(member)
	}
	return j.put(record.Line, j.cells)
}

func (j *jsonRows) reject(record *jsonfile.Record, err error) error {
	return j.rejectRow(&stage.RowError{Shape: &stage.Shape{Source: j.source}, Line: record.Line, Column: record.Column, Text: record.Raw, Err: err}, record.Cut)
}

func (j *jsonRows) position(name string) (int, error) {
	if position, known := j.positions[name]; known {
		return position, nil
	}
	if !utf8.ValidString(name) {
		return 0, notUTF8(name)
	}
	header := cleanName(name)
	if header == "" {
		header = "column"
	}
	j.positions[name] = len(j.names)
	j.names, j.cells = append(j.names, name), append(j.cells, stage.Cell{})
	return len(j.names) - 1, j.add(header, false)
}

func (j *jsonRows) cell(member jsonfile.Member) stage.Cell {
	switch first := member.Raw[0]; {
	case first == 'n', slices.Contains(j.opts.Nulls, member.Text):
		return stage.Cell{Kind: stage.Null}
	case first == '"':
		return stage.Cell{Kind: stage.Quoted, Text: member.Text}
	case first == 't', first == 'f':
		return stage.Cell{Kind: stage.Text, Text: member.Raw}
	case first != '{' && first != '[':
		return stage.Cell{Kind: stage.Number, Text: member.Raw}
	}
	// The file's indentation is no part of the value.
	document := member.Raw
	var compact bytes.Buffer
	if strings.ContainsAny(document, " \t\r\n") && json.Compact(&compact, []byte(document)) == nil {
		document = compact.String()
	}
	return stage.Cell{Kind: stage.Nested, Text: rowtext.UnwrapNull(document)}
}

func (j *jsonRows) format(cells []stage.Cell) string {
	var members []string
	for i, cell := range cells {
		member := append(value.AppendJSONString(nil, j.names[i]), ':')
		switch cell.Kind {
		case stage.Absent:
			continue
		case stage.Null:
			member = append(member, "null"...)
		case stage.Quoted:
			member = value.AppendJSONString(member, cell.Text)
		default:
			member = append(member, rowtext.WrapNull(cell.Text)...)
		}
		members = append(members, string(member))
	}
	return "{" + strings.Join(members, ",") + "}"
}
