package script

import (
	"math/bits"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/changelog"
	"github.com/relkey/relkey/internal/storage/index"
)

// Routine is a set of a script's entry points.
type Routine uint64

// The operations, and the functions that add to a number. routineNames has their names in Lua.
const (
	OpInsert Routine = 1 << iota
	OpUpdate
	OpDelete
	OpRead
	OpCheck
	OpMerge
	OpReserve
	OpSweep
	OpIndex
	OpUnindex
	OpPurge
	OpUnlink
	OpRaise
	OpFillPending
	OpAdvance
	OpPad
	AddExact
	AddSingle
	AddDouble
	OpClock
	OpCount
	OpVerify
	OpOwn
	OpLarge
	OpLock
	OpLockFound
	OpUnlock
	OpPost
	OpRanges
	OpArrive
	OpFilter
	// These are no entry points. ExpressRow puts express_row.lua in front. Formulas brings in
	// formula.lua, and SortFields what that needs to compare other values than numbers.
	ExpressRow
	Formulas
	SortFields

	// Stepwise routines work on many rows for few arguments.
	Stepwise = OpSweep | OpIndex | OpUnindex | OpPurge | OpFillPending | OpPad
	// Scheduling routines change nothing but locks.
	Scheduling = OpLock | OpRanges | OpArrive
	// changing are those with which users change rows.
	changing = OpInsert | OpUpdate | OpDelete | OpMerge
)

var routineNames = [...]string{
	"op_insert", "op_update", "op_delete", "op_read", "op_check", "op_merge", "op_reserve", "op_sweep",
	"op_index", "op_unindex", "op_purge", "op_unlink", "op_raise", "op_fill_pending", "op_advance", "op_pad",
	"add_exact", "add_single", "add_double", "op_clock", "op_count", "op_verify", "op_own", "op_large",
	"op_lock", "op_lock_found", "op_unlock",
	"op_post", "op_ranges", "op_arrive", "op_filter",
}

// Code returns the letter that stands for a single routine in the arguments.
func (r Routine) Code() byte { return byte('a' + bits.TrailingZeros64(uint64(r))) }

// Writes reports whether any of the routines may change a key.
func (r Routine) Writes() bool {
	return r&^(OpRead|OpCheck|OpClock|OpCount|OpFilter|ExpressRow|Formulas|SortFields) != 0
}

// The flags of an operation. Those that share a bit belong to different operations.
const (
	FlagUnchecked = 1  // skip foreign keys
	FlagReturn    = 2  // reply with the row
	FlagTTL       = 4  // a time to live follows
	FlagBounded   = 4  // a read may be left out once its batch has read FetchBytes
	FlagRaise     = 8  // an insert raises the id counter to the row's id
	FlagAllCopies = 8  // a delete removes every copy of a link table's pair
	FlagExpress   = 8  // a lone read or update is for express_row.lua
	FlagReserved  = 8  // the row to lock is one whose id has just been reserved
	FlagRequired  = 16 // an update that finds no row is a conflict
)

// The signs of the terms that conditions and assignments consist of. That of an addition is its routine's Code.
const (
	SignValue      = '=' // set to the text, or compare with it
	SignNull       = '!' // set to NULL, or compare with it
	SignTouch      = '~' // set only if another column has changed; these terms come last
	SignOversized  = '?' // a value beyond the limits, which the row must have already
	SignIfNull     = '<' // set only if NULL
	SignNullIfZero = '>' // set to NULL if zero
	SignForbidden  = '#' // fail if the column has come to hold the text
	SignDigits     = '%' // compare without padding
	SignFloat      = '^' // compare as floating-point numbers
	SignFormula    = '(' // set to a formula, or require it; the text counts the arguments of its steps
)

// The outcomes of an operation, and the other replies of a read.
const (
	Missing = iota
	Unmatched
	Unchanged
	Inserted
	Updated
	Deleted

	ReplyGone   = -1 // a unique key names a row whose key has gone
	ReplyUnread = -2 // see FlagBounded
)

// The limits that scripts enforce. Package store describes those that users meet.
const (
	MaxRows = 10_000
	// MaxCascaded is the most rows that foreign keys may change in a batch whose work is metered.
	MaxCascaded = 1000
	// maxVerified is the most changes that op_verify looks at.
	maxVerified  = 500
	MaxDepth     = 50
	MaxKeyBytes  = 65_535
	MaxElements  = 10_000
	MaxListBytes = 1 << 20
	// FetchBytes bounds what one call reads.
	FetchBytes = 2 << 20
	// MaxSlots is how many tables a header's one byte can name.
	MaxSlots = 200
)

// WishLife is how long after a reader has asked for a range new writers give way to it.
const WishLife = time.Second

// columnBase is the base of the two digits that number a term's column.
const columnBase = 64

// Header encodes the start of an operation on the script's table number slot, from 0.
func Header(r Routine, slot int, flags byte) string {
	return string([]byte{r.Code(), byte('1' + min(slot, MaxSlots)), '0' + flags})
}

// TermHead encodes a term's sign and its column, which Lua counts from 1.
func TermHead(sign byte, column int) string {
	return string([]byte{sign, '0' + byte((column+1)/columnBase), '0' + byte((column+1)%columnBase)})
}

// The shapes in which the json layout writes a column.
const (
	ShapeString   = 's'
	ShapeNumber   = 'n' // or a list
	ShapeDocument = 'j' // kept to the byte
	// These two are for adopted tables, whose objects other programs write and read.
	ShapeSpaced = 'J' // a document, without the space around it
	ShapeFlag   = 'b' // true or false
)

// Shape says how the json layout writes a column of a type in a table.
func Shape(table *schema.Table, t value.Type) byte {
	switch adopted := table.Def.Adopted; {
	case t.Base == value.TypeJSON && adopted:
		return ShapeSpaced
	case t.Base == value.TypeTinyInt && t.Length == 1 && adopted:
		return ShapeFlag
	case t.Base == value.TypeJSON:
		return ShapeDocument
	case t.Base == value.TypeList || t.Kind().IsNumber():
		return ShapeNumber
	default:
		return ShapeString
	}
}

// constants are the numbers that the Lua files use by name.
var constants = map[string]int{
	"FLAG_UNCHECKED": FlagUnchecked, "FLAG_RETURN": FlagReturn, "FLAG_TTL": FlagTTL, "FLAG_BOUNDED": FlagBounded,
	"FLAG_RAISE": FlagRaise, "FLAG_ALL_COPIES": FlagAllCopies, "FLAG_REQUIRED": FlagRequired, "FLAG_RESERVED": FlagReserved,

	"SIGN_VALUE": SignValue, "SIGN_NULL": SignNull, "SIGN_TOUCH": SignTouch, "SIGN_OVERSIZED": SignOversized,
	"SIGN_FORBIDDEN": SignForbidden, "SIGN_FORMULA": SignFormula,
	"SIGN_IF_NULL": SignIfNull, "SIGN_NULL_IF_ZERO": SignNullIfZero, "SIGN_DIGITS": SignDigits, "SIGN_FLOAT": SignFloat,

	"STEP_COLUMN": StepColumn, "STEP_CONSTANT": StepConstant, "STEP_NULL": StepNull, "STEP_COMPARE": StepCompare,
	"STEP_AND": StepAnd, "STEP_OR": StepOr, "STEP_IS_NULL": StepIsNull, "STEP_NOT_NULL": StepNotNull,
	"STEP_BOUND": StepBound, "STEP_CHOOSE": StepChoose, "STEP_SUBTRACT": StepSubtract, "STEP_MULTIPLY": StepMultiply,
	"ORDER_LESS": OrderLess, "ORDER_EQUAL": OrderEqual, "ORDER_GREATER": OrderGreater,
	"DOUBLE_DIGITS": doubleDigits, "MAX_COMPARED": maxCompared,

	"MISSING": Missing, "UNMATCHED": Unmatched, "UNCHANGED": Unchanged,
	"INSERTED": Inserted, "UPDATED": Updated, "DELETED": Deleted,
	"REPLY_GONE": ReplyGone, "REPLY_UNREAD": ReplyUnread,

	"MAX_ROWS": MaxRows, "MAX_DEPTH": MaxDepth, "FETCH_BYTES": FetchBytes, "COLUMN_BASE": columnBase,
	"MAX_CASCADED": MaxCascaded, "MAX_VERIFIED": maxVerified, "WISH_MILLIS": int(WishLife.Milliseconds()),
	"PACKED_SAME": changelog.PackedSame, "PACKED_LONG": changelog.PackedLong, "PACKED_NULL": changelog.PackedNull,
	"LONG_DIGITS":  changelog.LongDigits,
	"EVENT_ENTERS": int(index.Enters), "EVENT_LEAVES": int(index.Leaves), "EVENT_CHANGES": int(index.Changes),
	"SHAPE_STRING": ShapeString, "SHAPE_DOCUMENT": ShapeDocument, "SHAPE_SPACED": ShapeSpaced, "SHAPE_FLAG": ShapeFlag,

	"BYTE_SPACE": ' ', "BYTE_QUOTE": '"', "BYTE_COMMA": ',', "BYTE_MINUS": '-', "BYTE_POINT": '.', "BYTE_EQUALS": '=',
	"BYTE_ZERO": '0', "BYTE_NINE": '9', "BYTE_UPPER_A": 'A', "BYTE_UPPER_Z": 'Z', "BYTE_LOWER_Z": 'z',
	"BYTE_BACKSLASH": '\\', "BYTE_OPEN_BRACKET": '[', "BYTE_OPEN_BRACE": '{', "BYTE_CLOSE_BRACE": '}',
	// A letter counts from 1 after the first of these, and down from the second. The third makes ^A of byte 1.
	"BEFORE_LOWER_A": 'a' - 1, "AFTER_UPPER_Z": 'Z' + 1, "CONTROL_OFFSET": 'A' - 1,
}

// inline returns the number that a name stands for, or the name if it is no constant.
func inline(name string) string {
	number, found := constants[name]
	if !found {
		return name
	}
	return strconv.Itoa(number)
}
