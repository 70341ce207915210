package infer

import (
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/move/transfer/stage"
)

// Decode reads a cell of a CSV or JSON file for a column. It refuses a value
// that the column would round or cut.
func (s Style) Decode(cell stage.Cell, column *schema.Column) (value.Value, error) {
	typ := column.Type
	switch kind := typ.Kind(); {
	case cell.Kind == stage.Blank && column.NotNull && typ.IsText():
		return value.Text(""), nil
	case cell.Kind == stage.Blank:
		return value.Value{}, nil
	case typ.IsText(), typ.Base == value.TypeEnum, typ.Base == value.TypeSet:
		return typ.Coerce(value.Text(cell.Text))
	case typ.Base == value.TypeJSON && cell.Kind == stage.Quoted && s.JSON:
		return typ.Coerce(value.Text(string(value.AppendJSONString(nil, cell.Text))))
	case kind == value.KindBytes:
		return s.decodeBytes(cell, typ)
	case cell.Text == "", cell.Text == "NULL":
		return value.Value{}, nil
	case kind.IsNumber():
		return s.decodeNumber(cell, typ)
	case kind == value.KindDate, kind == value.KindDateTime:
		return s.decodeDate(cell.Text, typ)
	case kind == value.KindTime:
		return decodeTime(cell.Text, typ)
	}
	return typ.Coerce(value.Text(cell.Text))
}

// decodeBytes reverses export: base64 in JSON, and 0x with hex digits in CSV.
func (s Style) decodeBytes(cell stage.Cell, typ value.Type) (value.Value, error) {
	raw := []byte(cell.Text)
	var err error
	if s.JSON {
		raw, err = base64.StdEncoding.DecodeString(cell.Text)
	} else if strings.HasPrefix(cell.Text, "0x") || strings.HasPrefix(cell.Text, `\x`) {
		raw, err = hex.DecodeString(cell.Text[2:])
	}
	if err != nil {
		return value.Value{}, invalid(cell.Text, "is not valid binary data: JSON takes base64, and CSV 0x with hex digits")
	}
	return typ.Coerce(value.Bytes(string(raw)))
}

func invalid(text, problem string) error {
	return fault.New(fault.ErrInvalid, "%s %s", value.Text(text).Brief(), problem)
}

var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "on": true,
	"false": false, "f": false, "no": false, "n": false, "off": false,
}

func (s Style) decodeNumber(cell stage.Cell, typ value.Type) (value.Value, error) {
	text := cell.Text
	if plainInteger(text) {
		whole, _ := strconv.ParseInt(text, 10, 64)
		return stage.Lossless(typ, value.Int(whole))
	}
	if cell.Kind == stage.Number {
		s.Mark = Point
	}
	amount, sign := cutCurrency(strings.TrimSpace(text))
	n, ok := parseNumber(amount, s.Mark)
	if ok && sign != "" && s.currency != "" && sign != s.currency {
		return value.Value{}, invalid(text, "is in another currency than the column's first amount, which is in "+s.currency)
	}
	if !ok {
		if truth, known := truths[strings.ToLower(text)]; known && typ.IsInteger() && (typ.Length == 1 || len(text) > 3) {
			return typ.Coerce(value.Bool(truth))
		}
		return value.Value{}, invalid(text, "is not a valid "+typ.Base.String())
	}
	if typ.Kind() == value.KindFloat {
		if f, err := strconv.ParseFloat(n.text(), 64); err == nil {
			return stage.Lossless(typ, value.Float(f))
		}
	}
	if n.rounded && cell.Kind != stage.Number && typ.Scale == 0 {
		return value.Value{}, invalid(text, "has lost its last digits, as long numbers do in a spreadsheet; "+
			"save the column from the original as text, or give --type NAME=double if it need not be exact")
	}
	exact, err := value.ParseDecimal(n.written())
	if _, scale := n.size(); err != nil || exact.Scale() < scale && strings.Trim(n.written()[len(n.written())-scale+exact.Scale():], "0") != "" {
		return value.Value{}, invalid(text, "is out of range for "+typ.String())
	}
	return stage.Lossless(typ, exact)
}

var fullDateTime = value.Type{Base: value.TypeDateTime, Scale: value.MaxDigits}

func (s Style) decodeDate(text string, typ value.Type) (value.Value, error) {
	if fits(text, "00000000") {
		text = text[:4] + "-" + text[4:6] + "-" + text[6:]
	}
	if m, ok := sqlMoment(text); ok && m.timed == (typ.Base != value.TypeDate) {
		return typ.Coerce(value.Text(text))
	}
	m, _, ok := parseMoment(strings.TrimSpace(text), s.Order)
	if ok {
		text = m.text()
	} else if _, serial := parseNumber(text, Point); serial {
		return value.Value{}, invalid(text, "is a number, not a date; in the spreadsheet, format the column as a date before saving")
	} else if !fits(text, "0000-00-00") && !fits(text, "0000-00-00 00:00:00") {
		return value.Value{}, invalid(text, "is not a valid "+typ.Base.String())
	}
	exact, err := fullDateTime.Coerce(value.Text(text))
	if err != nil {
		return exact, invalid(text, "is not a valid "+typ.Base.String())
	}
	return stage.Lossless(typ, exact)
}

func decodeTime(text string, typ value.Type) (value.Value, error) {
	var m moment
	if strings.HasSuffix(strings.ToUpper(text), "M") && m.readClock(" "+text) {
		_, text, _ = strings.Cut(m.text(), " ")
	}
	exact, err := value.Type{Base: value.TypeTime, Scale: value.MaxDigits}.Coerce(value.Text(text))
	if err != nil || !strings.Contains(text, ":") {
		return exact, invalid(text, "is not a valid TIME")
	}
	return stage.Lossless(typ, exact)
}
