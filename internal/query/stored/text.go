package stored

import (
	"fmt"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query/expr"
)

// The levels at which operators bind, loosest first.
const (
	levelOr = iota + 1
	levelXor
	levelAnd
	levelNot
	levelComparison
	levelBitOr
	levelBitAnd
	levelShift
	levelSum
	levelProduct
	levelBitXor
	levelSign
	levelAtom
)

// precedences has the operators that stand between their operands.
var precedences = map[expr.Op]int{
	expr.Or: levelOr, expr.Xor: levelXor, expr.And: levelAnd,
	expr.Eq: levelComparison, expr.NullSafeEq: levelComparison, expr.Ne: levelComparison,
	expr.Lt: levelComparison, expr.Le: levelComparison, expr.Gt: levelComparison, expr.Ge: levelComparison,
	expr.BitOr: levelBitOr, expr.BitAnd: levelBitAnd, expr.ShiftLeft: levelShift, expr.ShiftRight: levelShift,
	expr.Add: levelSum, expr.Sub: levelSum, expr.BitXor: levelBitXor,
	expr.Mul: levelProduct, expr.Div: levelProduct, expr.IntDiv: levelProduct, expr.Mod: levelProduct,
}

var spellings = map[expr.Op]string{expr.Or: "or", expr.Xor: "xor", expr.And: "and", expr.Mod: "MOD"}

// format returns a tree as SQL that relkey and MariaDB read back, in MariaDB's style.
func format(n schema.Node) string { return above(0, n) }

// above formats an operand, in parentheses unless it binds more tightly than the level.
func above(level int, n schema.Node) string {
	text, own := formatNode(n)
	if own <= level {
		return "(" + text + ")"
	}
	return text
}

func join(nodes []schema.Node, separator string, level int) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = above(level, n)
	}
	return strings.Join(texts, separator)
}

func formatNode(n schema.Node) (text string, level int) {
	if literal := literalOf(n); literal != nil {
		return literal.String(), levelAtom
	}
	switch n.Op {
	case schema.OpColumn:
		return "`" + strings.ReplaceAll(n.Text, "`", "``") + "`", levelAtom
	case schema.OpCall:
		return strings.ToLower(n.Text) + "(" + formatArguments(n.Text, n.Args) + ")", levelAtom
	case opRow:
		return "(" + join(n.Args, ",", 0) + ")", levelAtom
	case opCase, opCaseOf:
		return formatCase(n), levelAtom
	case opCast:
		// A cast of a stand-in lets package expr name the type.
		cast := (&expr.Cast{X: &expr.Literal{}, Type: *n.Type}).String()
		return "cast(" + format(n.Args[0]) + strings.ToLower(strings.TrimPrefix(cast, "CAST(NULL")), levelAtom
	case opCollate:
		return above(levelSign, n.Args[0]) + " collate " + n.Type.Collation.String(), levelSign
	case opInterval:
		return "interval " + above(levelBitXor, n.Args[0]) + " " + strings.ToLower(n.Text), levelAtom
	case schema.OpIs, opIn, schema.OpBetween, opLike, opRegexp:
		return above(levelComparison, n.Args[0]) + " " + formatPredicate(n), levelComparison
	}
	return formatOperation(n)
}

func formatOperation(n schema.Node) (text string, level int) {
	op := expr.Op(n.Op)
	switch {
	case op == expr.Not:
		return "not " + above(levelSign, n.Args[0]), levelNot
	case len(n.Args) == 1:
		return n.Op + above(levelSign, n.Args[0]), levelSign
	}
	level = precedences[op]
	word, found := spellings[op]
	if !found {
		word = n.Op
	}
	// Operators of one level group from the left. Comparisons keep their parentheses.
	left := level - 1
	if level == levelComparison {
		left = level
	}
	return above(left, n.Args[0]) + " " + word + " " + join(n.Args[1:], " "+word+" ", level), level
}

// formatPredicate returns what follows the first operand.
func formatPredicate(n schema.Node) string {
	not, rest := "", n.Args[1:]
	if n.Not {
		not = "not "
	}
	switch n.Op {
	case schema.OpIs:
		return "is " + not + strings.ToLower(n.Text)
	case opIn:
		return not + "in (" + join(rest, ",", 0) + ")"
	case schema.OpBetween:
		return not + "between " + join(rest, " and ", levelComparison)
	}
	text := not + strings.ToLower(n.Op) + " " + above(levelSign, rest[0])
	if n.Text != "" {
		text += " escape " + value.Text(n.Text).SQL()
	}
	return text
}

func formatCase(n schema.Node) string {
	text, args := "case", n.Args
	if n.Op == opCaseOf {
		text += " " + format(args[0])
		args = args[1:]
	}
	for pair := range slices.Chunk(args, 2) {
		if len(pair) == 2 {
			text += fmt.Sprintf(" when %s then %s", format(pair[0]), format(pair[1]))
		} else if pair[0].Op != schema.OpNull {
			text += " else " + format(pair[0])
		}
	}
	return text + " end"
}

// formatArguments knows the functions that have a syntax of their own.
func formatArguments(function string, args []schema.Node) string {
	switch count := len(args); {
	case function == "EXTRACT" && count == 2:
		return strings.ToLower(args[0].Text) + " from " + format(args[1])
	case function == "POSITION" && count == 2:
		return join(args, " in ", levelComparison)
	case function == "TRIM" && count == 2:
		return format(args[1]) + " from " + format(args[0])
	case function == "TRIM" && count == 3:
		return strings.ToLower(args[2].Text) + " " + format(args[1]) + " from " + format(args[0])
	case slices.Contains([]string{"TIMESTAMPADD", "TIMESTAMPDIFF", "GET_FORMAT"}, function) && count > 1:
		return args[0].Text + "," + join(args[1:], ",", 0)
	}
	return join(args, ",", 0)
}
