// Package expr holds SQL expressions as plain data, and compiles them to typed
// evaluators over a row. Types, conversions and results are MariaDB 10.11's.
package expr

import "github.com/relkey/relkey/internal/base/value"

// MaxDepth is how deeply an expression may nest. A chain of AND or OR is one
// level, whatever its length.
const MaxDepth = 1000

// Expr is a node of an expression tree: a pointer to one of this package's node
// types. Trees are never changed once built, so they may share nodes.
type Expr interface {
	// String returns the expression as SQL.
	String() string
	// mapOperands returns a copy of the node with f applied to each operand.
	mapOperands(f func(Expr) Expr) Expr
}

// Column names a column. The planner replaces it with a Slot.
type Column struct{ Table, Name string }

// Slot reads row[Index], which is NULL or a value of Type.
type Slot struct {
	Index   int
	Type    value.Type
	NotNull bool
	// Derivation is that of the expression whose result the slot holds; a
	// table's column has the zero one.
	Derivation Derivation
	// Bool marks a truth value, as it does in a Literal.
	Bool bool
	// Name is what String prints.
	Name string
	// typedJSON is as in Info.
	typedJSON bool
}

// Literal is a constant.
type Literal struct {
	Value value.Value
	// Hex marks the bytes of 0x1F or b'101', which are a number where one is needed.
	Hex bool
	// Bool marks TRUE and FALSE, which are 1 and 0 everywhere but in JSON.
	Bool bool
	// Collation, unless it is 0, is that of text in the place of the usual one.
	Collation value.Collation
}

// Param is a placeholder; the first has Index 0.
type Param struct {
	Index int
	// Model, if set, is a literal of the kind that it stands for, whose type and traits it has.
	Model *Literal
	// User is set if it stands for a user variable.
	User bool
}

// Op is an operator, as SQL writes it.
type Op string

// The operators of Binary.
const (
	Eq         Op = "="
	NullSafeEq Op = "<=>"
	Ne         Op = "<>"
	Lt         Op = "<"
	Le         Op = "<="
	Gt         Op = ">"
	Ge         Op = ">="
	Add        Op = "+"
	Sub        Op = "-"
	Mul        Op = "*"
	Div        Op = "/"
	IntDiv     Op = "DIV"
	Mod        Op = "%"
	BitAnd     Op = "&"
	BitOr      Op = "|"
	BitXor     Op = "^"
	ShiftLeft  Op = "<<"
	ShiftRight Op = ">>"
	Xor        Op = "XOR"
)

// The operators of Unary.
const (
	Not    Op = "NOT"
	Neg    Op = "-"
	BitNot Op = "~"
)

// The operators of Logic.
const (
	And Op = "AND"
	Or  Op = "OR"
)

// IsComparison reports whether op is one of Eq to Ge.
func (op Op) IsComparison() bool {
	return op == Eq || op == NullSafeEq || op == Ne || op == Lt || op == Le || op == Gt || op == Ge
}

// Flip returns the comparison that holds when the operands change sides.
func (op Op) Flip() Op {
	switch op {
	case Lt:
		return Gt
	case Le:
		return Ge
	case Gt:
		return Lt
	case Ge:
		return Le
	}
	return op
}

// Unary is NOT X, -X or ~X.
type Unary struct {
	Op Op
	X  Expr
}

// Binary is a comparison, an arithmetic or bit operation, or XOR.
type Binary struct {
	Op          Op
	Left, Right Expr
}

// Logic joins any number of conditions with AND or OR.
type Logic struct {
	Op   Op
	Args []Expr
}

// Test is what Is asks.
type Test string

// The tests of Is. IS UNKNOWN is IsNull.
const (
	IsNull  Test = "NULL"
	IsTrue  Test = "TRUE"
	IsFalse Test = "FALSE"
)

// Is is X IS [NOT] NULL, TRUE or FALSE.
type Is struct {
	X    Expr
	Test Test
	Not  bool
}

// In is X [NOT] IN (List). An empty list holds nothing.
type In struct {
	X    Expr
	List []Expr
	Not  bool
}

// Between is X [NOT] BETWEEN Low AND High.
type Between struct {
	X, Low, High Expr
	Not          bool
}

// Like is X [NOT] LIKE Pattern.
type Like struct {
	X, Pattern Expr
	// Escape is the escape character: 0 means a backslash, and NoEscape none.
	Escape rune
	Not    bool
}

// NoEscape is the Escape of a pattern in which no character escapes.
const NoEscape rune = -1

// Regexp is X [NOT] REGEXP Pattern.
type Regexp struct {
	X, Pattern Expr
	Not        bool
}

// Has asks whether a TypeList value holds Element, byte for byte. It is NULL if
// either is.
type Has struct{ List, Element Expr }

// Call is a function call; Name may be in any case. Special syntax is written
// as arguments: DATE_ADD(d, Interval), EXTRACT('YEAR', d), TIMESTAMPDIFF('DAY',
// a, b), POSITION(part, s) and TRIM(s, part, 'LEADING').
type Call struct {
	Name string
	Args []Expr
	// Arrow marks a JSON_EXTRACT that was written as ->. Equal ignores it, and no definition stores it.
	Arrow bool
}

// Case is CASE [Operand] WHEN ... [ELSE Else] END.
type Case struct {
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Cond, Then Expr }

// Cast is CAST(X AS Type). SIGNED and UNSIGNED are TypeBigInt, CHAR(n) is
// TypeVarChar, BINARY is TypeVarBinary, and BINARY(n) is TypeBinary.
type Cast struct {
	X    Expr
	Type value.Type
	// Column, if set, is the generated column that X computes. X is then converted as for that column.
	Column *Slot
}

// Collate is X COLLATE Collation.
type Collate struct {
	X         Expr
	Collation value.Collation
}

// Interval is INTERVAL X Unit, an operand of +, - and the date functions.
type Interval struct {
	X Expr
	// Unit is as in SQL, such as DAY or HOUR_MINUTE.
	Unit string
}

// Row is (a, b, ...), an operand of comparisons and IN.
type Row struct{ Items []Expr }

// Aggregate is a call of an aggregate function. COUNT(*) has no Args. The
// planner replaces it with a Slot.
type Aggregate struct {
	Name     string
	Args     []Expr
	Distinct bool
	// The rest belong to GROUP_CONCAT and JSON_ARRAYAGG. The separator is used as it
	// is, so a front end fills in SQL's default comma.
	OrderBy   []Order
	Separator string
	// Limit and Offset are nil, literals or placeholders.
	Limit, Offset Expr
}

// Order is one term of an ORDER BY.
type Order struct {
	Expr Expr
	Desc bool
}

// Values is VALUES(Column) in ON DUPLICATE KEY UPDATE. The planner replaces it.
type Values struct{ Column string }

// Default is DEFAULT, or DEFAULT(Table.Column) if Column is set. The planner
// replaces it.
type Default struct{ Table, Column string }

// Query is the SELECT inside a Subquery. It is opaque here, and compared with ==.
type Query interface{ String() string }

// SubqueryKind is how a Subquery uses its rows.
type SubqueryKind uint8

// The kinds of Subquery. NOT EXISTS and NOT IN are a Unary around one.
const (
	SubqueryScalar SubqueryKind = iota
	SubqueryExists
	SubqueryIn
	SubqueryAny
	SubqueryAll
)

// Subquery is (Query), EXISTS (Query), Left IN (Query), or Left Op ANY or ALL
// (Query). The planner replaces or resolves it.
type Subquery struct {
	Kind  SubqueryKind
	Query Query
	Left  Expr
	Op    Op
}

// AllOf returns the conjunction of the conditions that are not nil, flattened,
// or nil if there are none.
func AllOf(conditions ...Expr) Expr { return join(And, conditions) }

// AnyOf is like AllOf, for OR.
func AnyOf(conditions ...Expr) Expr { return join(Or, conditions) }

func join(op Op, conditions []Expr) Expr {
	args := Split(op, &Logic{Op: op, Args: conditions})
	switch len(args) {
	case 0:
		return nil
	case 1:
		return args[0]
	}
	return &Logic{Op: op, Args: args}
}

// Split returns the conditions that op, And or Or, joins in e. Nil has none.
func Split(op Op, e Expr) []Expr {
	if e == nil {
		return nil
	}
	logic, ok := e.(*Logic)
	if !ok || logic.Op != op {
		return []Expr{e}
	}
	var parts []Expr
	for _, arg := range logic.Args {
		parts = append(parts, Split(op, arg)...)
	}
	return parts
}
