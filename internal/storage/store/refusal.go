package store

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/rueidis"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/index"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/lock"
	"github.com/relkey/relkey/internal/storage/script"
)

// refusal is a batch that the script has undone. Its causes are put into words here.
type refusal struct {
	cause      string
	op, number int
	table      *table
	detail     rueidis.RedisMessage
}

func (r *refusal) Error() string { return r.cause }

// isRefusal tells a refusal from a row, whose first cell may be anything, but whose third is never a number.
func isRefusal(reply []rueidis.RedisMessage) bool {
	if len(reply) < 5 || !reply[0].IsString() || !reply[2].IsInt64() {
		return false
	}
	mark, _ := reply[0].ToString()
	return mark == "!"
}

func readRefusal(s *linkedScript, reply []rueidis.RedisMessage) *refusal {
	r := &refusal{}
	r.cause, _ = reply[1].ToString()
	op, _ := reply[2].AsInt64()
	slot, _ := reply[3].AsInt64()
	number, _ := reply[4].AsInt64()
	r.op, r.number, r.table = int(op), int(number), s.tables[max(slot, 1)-1]
	if r.cause == "duplicate" || r.cause == "stray" || r.cause == "score" || r.cause == "oversized" {
		// The number is that of an index, which may be on a pending column.
		r.table = r.table.physical
	}
	if len(reply) > 5 {
		r.detail = reply[5]
	}
	return r
}

func (r *refusal) explain(op *Op) error {
	t := r.table.Table
	if r.cause == "server" {
		return serverError(op.Table, &r.detail)
	}
	if r.cause == "locked" || r.cause == "ranged" || r.cause == "waiting" {
		return r.lockedError()
	}
	if r.cause == "undecided" {
		return ErrUndecided
	}
	if r.cause == "misleading" {
		key, _ := r.detail.AsStrSlice()
		return fault.New(fault.ErrDamaged,
			"key %q names no row with that value; run relkey verify --repair, or relkey adopt",
			key[0]).InIndex(t.Name(), op.Index().Name)
	}
	row, err := r.table.decodeTexts(&r.detail)
	if err != nil {
		return err
	}
	switch r.cause {
	case "locks":
		return errLocks
	case "lapsed":
		return lock.ErrLost
	case "moved":
		return ErrMoved
	case "interrupted":
		return errInterrupted
	case "closed":
		return errClosed
	case "overtaken":
		return ErrOvertaken
	case "astray":
		return ErrAstray
	case "conflict":
		if row != nil && slices.Equal(row, op.Row) {
			return errReformatted
		}
		return ConflictError(t)
	case "taken":
		return DuplicateError(t, t.Primary, row)
	case "foreign":
		return r.table.unlistedError(fault.ErrDuplicate, row)
	case "unlisted":
		if op.Kind == Insert && op.OnDuplicate == Refuse {
			return r.table.unlistedError(fault.ErrDuplicate, row)
		}
		return r.table.unlistedError(fault.ErrDamaged, row)
	case "lost":
		return r.table.lostRowError(row)
	case "duplicate":
		return DuplicateError(t, t.Indexes[r.number-1], row)
	case "stray":
		ix := t.Indexes[r.number-1]
		return fault.New(fault.ErrDuplicate,
			"key %q exists but names no row of the table; remove it, or run relkey adopt or relkey verify --repair",
			r.table.keys.Pattern(ix).Key(row)).InIndex(t.Name(), ix.Name)
	case "score":
		ix := t.Indexes[r.number-1]
		return index.ScoreError(t, ix, row[ix.Columns[0]])
	case "orphan":
		return OrphanError(r.table.parents[r.number-1], row)
	case "restrict":
		return RestrictError(r.table.children[r.number-1], row)
	case "depth":
		return DepthError(r.table.children[r.number-1])
	case "dangling":
		child := r.table.children[r.number-1]
		return fault.New(fault.ErrDamaged, "the index has an entry that no row matches").InIndex(child.Child.Name(), child.Name)
	case "null":
		_, err := Admit(t, r.number-1, value.Value{})
		return err
	case "forbidden":
		return verdict{holeError(t, r.number-1, row)}
	case "range":
		if check := op.brokenCheck(t, r.number-1); check != "" {
			return verdict{t.CheckError(check)}
		}
		c := t.Columns[r.number-1]
		return verdict{fault.New(fault.ErrInvalid, "the new value is out of range for %s", c.Type).InColumn(t.Name(), c.Name).
			Numbered(fault.OutOfRange).Worded("Out of range value for column '%s' at row 1", c.Name)}
	case "oversized":
		return oversizedRowError(t, t.Indexes[r.number-1], row)
	case "excess":
		return excessError(excessesOf(op), r.number-1)
	case "work":
		return workError(t)
	case "rows":
		return rowLimitError(t)
	default:
		return fmt.Errorf("table %s: the script failed for an unknown cause: %q", t.Name(), r.cause)
	}
}

// scriptPlace matches the line numbers that the two engines put around a message.
var scriptPlace = regexp.MustCompile(`^(?:ERR )?(?:(?:user_script|<string>)?:\d+: )*| script: .*$`)

func serverError(t *schema.Table, detail *rueidis.RedisMessage) error {
	texts, _ := detail.AsStrSlice()
	texts = append(texts, "", "")
	message, key := scriptPlace.ReplaceAllString(strings.SplitN(texts[0], "\n", 2)[0], ""), texts[1]
	switch {
	case strings.HasPrefix(message, "OOM "):
		return fault.New(fault.ErrLimit,
			"the server is out of memory (maxmemory), so nothing was written").InTable(t.Name())
	case strings.Contains(message, "WRONGTYPE"):
		return fault.New(fault.ErrDamaged, "key %q is of the wrong type, so nothing was changed", key).InTable(t.Name())
	case strings.Contains(message, "would overflow"):
		return fault.New(fault.ErrLimit, "the id counter %q cannot go past 2^63-1", key).InTable(t.Name())
	case strings.Contains(message, "longitude"):
		return fault.New(fault.ErrInvalid, "a geo index cannot hold the point: %s", message).InTable(t.Name())
	case refusedByServer.MatchString(message):
		return fmt.Errorf("table %s: the server refused, so nothing was written: %s", t.Name(), message)
	default:
		return fault.New(fault.ErrDamaged,
			"cannot use what key %q holds, so nothing was changed: %s", key, message).InTable(t.Name())
	}
}

var refusedByServer = regexp.MustCompile(`^[A-Z]{5,} |ACL|can't (run|access)|no permissions`)

func formatValues(row schema.Row, columns []int) string {
	return strings.Join(mapped(columns, func(column int) string { return row[column].Brief() }), ", ")
}

// DuplicateError says that another row has this row's values in an index.
func DuplicateError(t *schema.Table, ix *schema.Index, row schema.Row) error {
	columns := t.WithoutFlag(ix)
	entry := strings.Join(mapped(columns, func(column int) string { return row[column].String() }), "-")
	return fault.New(fault.ErrDuplicate, "duplicate entry %s", formatValues(row, columns)).InIndex(t.Name(), ix.Name).
		Worded("Duplicate entry '%.64s' for key '%s'", strings.ToValidUTF8(entry, "?"), ix.Name)
}

// OrphanError says that a row's parent does not exist.
func OrphanError(r *schema.Reference, row schema.Row) error {
	return fault.New(fault.ErrConstraint, "the foreign key finds no row %s in %s", formatValues(row, r.From), r.Parent).
		InIndex(r.Child.Name(), r.Name).Numbered(fault.NoReferencedRow).
		Worded("Cannot add or update a child row: a foreign key constraint fails (`%s`.%s)", fault.Database, constraintText(r))
}

// RestrictError says that a parent still has children.
func RestrictError(r *schema.Reference, parent schema.Row) error {
	return fault.New(fault.ErrConstraint,
		"the foreign key still refers to row %s of %s", formatValues(parent, r.To), r.Parent).
		InIndex(r.Child.Name(), r.Name).Numbered(fault.RowIsReferenced).
		Worded("Cannot delete or update a parent row: a foreign key constraint fails (`%s`.%s)", fault.Database, constraintText(r))
}

// constraintText describes a foreign key as InnoDB does in its errors.
func constraintText(r *schema.Reference) string {
	parentColumns := r.ParentColumns
	if len(parentColumns) == 0 && r.Owner != nil {
		parentColumns = r.Owner.Def.PrimaryKey
	}
	text := fmt.Sprintf("`%s`, CONSTRAINT `%s` FOREIGN KEY (`%s`) REFERENCES `%s` (`%s`)",
		r.Child.Name(), r.Name, strings.Join(r.Columns, "`, `"), r.Parent, strings.Join(parentColumns, "`, `"))
	return text + r.Clauses()
}

// DepthError says that a cascade went beyond MaxDepth.
func DepthError(r *schema.Reference) error {
	return fault.New(fault.ErrLimit, "a cascade goes deeper than %d rows", MaxDepth).InIndex(r.Child.Name(), r.Name)
}

func rowLimitError(t *schema.Table) error {
	return &TooLargeError{fault.New(fault.ErrLimit,
		"one call changes at most %d rows, and %d by cascades; nothing was changed", MaxRows, script.MaxCascaded).
		InTable(t.Name())}
}

// ChangeLimitError says that a write would change more than MaxChanges rows.
func ChangeLimitError(t *schema.Table) error {
	return fault.New(fault.ErrLimit,
		"a statement or transaction changes at most %d rows, cascades included; nothing was changed", MaxChanges).
		InTable(t.Name())
}

// ConflictError says that a row is no longer as it was read.
func ConflictError(t *schema.Table) error {
	return fault.New(fault.ErrConflict, "another writer changed a row after it was read").InTable(t.Name())
}

// unlistedError says that a row's key is another program's.
func (t *table) unlistedError(kind error, row schema.Row) error {
	return fault.New(kind, `key "%s" exists but is no row of the table; remove it, or take it over with relkey adopt `+
		"(if it was a row, run relkey verify --repair)", t.rowKey(row)).InIndex(t.Table.Name(), t.Table.Primary.Name)
}

// lostRowError says that a row is in ##rows and that its key has gone.
func (t *table) lostRowError(row schema.Row) error {
	return fault.New(fault.ErrDamaged, `a row is listed, but its key "%s" has gone: %s`, t.rowKey(row), lossAdvice).
		InTable(t.Table.Name())
}

// rowKey names a row's key, or in the columns layout all of them.
func (t *table) rowKey(row schema.Row) string {
	if cells := t.keys.Cells(); len(cells) > 0 {
		return strings.Join(mapped(cells, func(cell keys.Cell) string { return cell.Pattern.Key(row) }), `" or "`)
	}
	return t.keys.Row().Key(row)
}
