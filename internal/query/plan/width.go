package plan

import (
	"strings"
	"unicode/utf8"

	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// widthOf returns how many characters MariaDB gives the text of an expression, or 0 if that is not known here.
func (p *planner) widthOf(e expr.Expr) int {
	switch n := e.(type) {
	case *expr.Literal:
		if n.Value.Kind() == value.KindText {
			return utf8.RuneCountInString(n.Value.String())
		}
	case *expr.Cast:
		return declaredWidth(n.Type)
	case *expr.Slot:
		if r, _ := p.columnOf(n); r != nil && r.table != nil {
			return max(declaredWidth(n.Type), integerWidth(n.Type))
		}
	case *expr.Call:
		if strings.EqualFold(n.Name, "CONCAT") {
			return p.totalWidth(n.Args)
		}
	}
	return 0
}

func (p *planner) totalWidth(parts []expr.Expr) (total int) {
	for _, part := range parts {
		width := p.widthOf(part)
		if width == 0 {
			return 0
		}
		total += width
	}
	return total
}

func declaredWidth(t value.Type) int {
	if t.Base == value.TypeChar || t.Base == value.TypeVarChar {
		return t.Length
	}
	return 0
}

// integerWidth is that of the longest number of a type, with room for a sign.
func integerWidth(t value.Type) int {
	if !t.IsInteger() || t.Zerofill {
		return 0
	}
	_, greatest := t.Range()
	return value.Uint(greatest).IntegerDigits() + 1
}

// boundText gives a text column of a recursion the width of its widest anchor, which later rows must fit.
func (p *planner) boundText(t *value.Type, anchors []*block, column int) {
	// MariaDB makes a wider column a TEXT.
	const widest = 512
	width := 0
	for _, b := range anchors {
		own := p.widthOf(b.outputs[column].value.Source)
		if own == 0 || own > widest {
			return
		}
		width = max(width, own)
	}
	if t.Base == value.TypeVarChar {
		t.Length = width
	}
}
