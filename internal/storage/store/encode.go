package store

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // It is the hash that scripts have; it detects changes and guards no secret.
	"encoding/hex"
	"slices"
	"strconv"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// batch is operations as the script's arguments. arguments.lua decodes them.
type batch struct {
	view   *View
	tables []*table
	uses   script.Routine
	// args starts with a place for their number.
	args      []string
	size, ops int
	// sent gives, for each operation on the wire, its place among the caller's.
	sent []int
	// highest is, for each table, the insert with the highest explicit id since the last generated one.
	highest map[*table]raise
}

type raise struct {
	header int
	id     value.Value
}

func (v *View) newBatch(ops int) *batch {
	return &batch{view: v, args: make([]string, 1, 1+12*ops), sent: make([]int, 0, ops)}
}

// begin starts an operation and returns the position of its header.
func (b *batch) begin(r script.Routine, t *table, flags byte) int {
	slot := slices.Index(b.tables, t)
	if slot < 0 {
		slot, b.tables = len(b.tables), append(b.tables, t)
	}
	b.uses |= r
	b.ops++
	b.args = append(b.args, script.Header(r, slot, flags))
	return len(b.args) - 1
}

func (b *batch) put(texts ...string) {
	for _, text := range texts {
		b.size += len(text)
	}
	b.args = append(b.args, texts...)
}

// appendList adds a list to a script's arguments: its length, and then its texts.
func appendList(args, texts []string) []string {
	return append(append(args, strconv.Itoa(len(texts))), texts...)
}

// putList is appendList for a batch.
func (b *batch) putList(texts []string) {
	b.put(strconv.Itoa(len(texts)))
	b.put(texts...)
}

// wire returns a value as its layout stores it.
func (t *table) wire(column int, v value.Value) string {
	typ := &t.Table.Columns[column].Type
	return t.Table.Layout.Encode(typ, typ.Format(v))
}

func (t *table) base64(column int) bool {
	return t.Table.Layout.Base64(&t.Table.Columns[column].Type)
}

func (b *batch) add(place int, op *Op) error {
	t, err := b.view.target(op)
	if t == nil {
		return err
	}
	err = cmp.Or(t.guard(op), op.CheckTTL())
	if err != nil {
		return err
	}
	before := len(b.args)
	switch op.Kind {
	case Insert, Reserve:
		err = b.addInsert(t, op)
	case Update, Delete:
		err = b.addChange(t, op)
	case Check:
		err = b.addCheck(t, op, t.digest(op.Row))
	case control:
		b.begin(op.call.routine, t, 0)
		b.put(op.call.words...)
	case advance:
		b.addAdvance(t, op.mark)
	default:
		err = fault.New(fault.ErrInvalid, "unknown kind of operation %d", op.Kind)
	}
	if len(b.args) > before {
		b.sent = append(b.sent, place)
	}
	return err
}

func (op *Op) flags(ttl time.Duration) (flags byte) {
	if op.Unchecked {
		flags |= script.FlagUnchecked
	}
	if op.Return {
		flags |= script.FlagReturn
	}
	if op.Required {
		flags |= script.FlagRequired
	}
	if ttl != 0 && op.Table.Def.Options.Expires {
		flags |= script.FlagTTL
	}
	return flags
}

// putTTL sends milliseconds to live, 0 for ever, or a deadline with its sign turned.
func (b *batch) putTTL(flags byte, ttl time.Duration, deadline Deadline) {
	if flags&script.FlagTTL != 0 {
		millis := max(ttl, 0).Milliseconds()
		if ttl > 0 && ttl%time.Millisecond != 0 {
			millis++
		}
		b.put(strconv.FormatInt(cmp.Or(millis, -int64(deadline)), 10))
	}
}

func (b *batch) addInsert(t *table, op *Op) error {
	row, err := b.view.Writer().AdmitInsert(op)
	if err == nil {
		err = b.checkNew(t, row)
	}
	if err != nil {
		return err
	}
	r, ttl := script.OpInsert, op.TTL
	if ttl == 0 {
		ttl = t.Table.Def.Options.TTL
	}
	if op.Kind == Reserve {
		r, ttl = script.OpReserve, 0
	} else if op.OnDuplicate == Once || op.OnDuplicate != Refuse && !t.Table.RepeatsPairs() {
		r = script.OpMerge
	}
	flags := op.flags(ttl)
	header := b.begin(r, t, flags)
	b.putRow(t, row)
	auto := t.Table.Auto()
	if auto >= 0 && t.Table.Part == 0 {
		b.number(t, header, row[auto])
	}
	b.putTTL(flags, ttl, op.Deadline)
	if r != script.OpMerge {
		return nil
	}
	if op.OnDuplicate != Merge {
		b.put("0", "0")
		return nil
	}
	err = b.putAssignments(t, op)
	b.put(strconv.FormatBool(op.TTL != 0))
	return err
}

func (b *batch) putRow(t *table, row schema.Row) {
	var mask []byte
	at := len(b.args)
	b.put("")
	for i, v := range row {
		if !v.IsNull() {
			b.put(t.wire(i, v))
			continue
		}
		for len(mask) < i {
			mask = append(mask, '1')
		}
		mask = append(mask, '0')
		b.put("")
	}
	b.args[at] = string(mask)
}

// number arranges for an insert's id. Of a run of explicit ids only the highest
// raises the counter, which saves a bulk load two commands a row.
func (b *batch) number(t *table, header int, id value.Value) {
	if id.IsNull() {
		_, greatest := t.Table.Columns[t.Table.Auto()].Type.Range()
		b.put(strconv.FormatUint(greatest, 10))
		delete(b.highest, t)
		return
	}
	last, found := b.highest[t]
	if found && value.Compare(id, last.id, value.Binary) <= 0 {
		return
	}
	if found {
		b.toggle(last.header, script.FlagRaise)
	} else if b.highest == nil {
		b.highest = map[*table]raise{}
	}
	b.toggle(header, script.FlagRaise)
	b.highest[t] = raise{header, id}
}

func (b *batch) toggle(header int, flag byte) {
	text := b.args[header]
	b.args[header] = text[:2] + string('0'+((text[2]-'0')^flag))
}

func (b *batch) addChange(t *table, op *Op) error {
	key, err := ExactKey(t.Table, op.Index(), op.Key)
	if key == nil {
		return err
	}
	r, flags := script.OpUpdate, op.flags(op.TTL)
	if op.Kind == Delete {
		r, flags = script.OpDelete, op.flags(0)
		if t.Table.RepeatsPairs() && key[len(key)-1].IsNull() {
			flags |= script.FlagAllCopies
		}
	}
	b.begin(r, t, flags)
	b.putWriteTarget(t, op.Index(), key)
	b.putConditions(t, op)
	if op.Kind == Update {
		err = b.putAssignments(t, op)
		b.putTTL(flags, op.TTL, op.Deadline)
	}
	return err
}

func (b *batch) putTarget(t *table, ix *schema.Index, key schema.Row) {
	if ix.Traits().PerValue {
		b.put(strconv.Itoa(slices.Index(t.uniques, ix)+1), t.keys.Index(ix, key))
		return
	}
	b.put("0")
	for i, column := range ix.Columns {
		if key[i].IsNull() {
			b.put("")
		} else {
			b.put(t.wire(column, key[i]))
		}
	}
}

func (b *batch) putTerm(t *table, sign byte, column int, v value.Value) {
	if v.IsNull() {
		b.put(script.TermHead(script.SignNull, column), "")
	} else {
		b.put(script.TermHead(sign, column), t.wire(column, v))
	}
}

func (b *batch) putConditions(t *table, op *Op) {
	at := len(b.args)
	b.put("")
	for _, c := range op.If {
		exact, ok := c.Exact(t.Table)
		if ok {
			b.putTerm(t, equalSign(t.Table.Columns[c.Column].Type), c.Column, exact)
		} else {
			// A row has no column 0, and nil is neither a text nor false.
			b.put(script.TermHead(script.SignValue, -1), "")
		}
	}
	if op.When != nil {
		b.putFormula(t, Number, op.When)
	}
	b.args[at] = strconv.Itoa(len(b.args) - at - 1)
}

// Exact returns the stored value that meets the condition, if there can be one.
func (c Condition) Exact(t *schema.Table) (value.Value, bool) {
	typ := t.Columns[c.Column].Type
	exact, err := typ.Coerce(c.Value)
	return exact, err == nil && (typ.Kind() == value.KindFloat || value.Compare(exact, c.Value, typ.Collation) == 0)
}

func (b *batch) putAssignments(t *table, op *Op) error {
	op, err := op.blindly()
	if err != nil {
		return err
	}
	at := len(b.args)
	b.put("")
	var given schema.Row
	if b.view.registry.Custom() {
		given = make(schema.Row, len(t.Table.Columns))
	}
	over := excessesOf(op)
	for _, a := range op.Set {
		var v value.Value
		switch {
		case a.Add:
			err = b.putSum(t, a)
		case a.Formula != nil:
			err = b.putComputed(t, a)
		default:
			v, err = op.admit(a)
			sign := byte(script.SignValue)
			if excessError(over, a.Column) != nil {
				sign = script.SignOversized
			}
			if err == nil {
				b.putTerm(t, sign, a.Column, v)
			}
		}
		if err != nil {
			return err
		}
		if given != nil && !a.Add {
			given[a.Column] = v
		}
	}
	for _, a := range op.Touched() {
		b.putTerm(t, script.SignTouch, a.Column, a.Value)
	}
	b.args[at] = strconv.Itoa(len(b.args) - at - 1)
	return b.view.registry.CheckRow(op.Table, given)
}

func (b *batch) addCheck(t *table, op *Op, digest string) error {
	key, err := ExactKey(t.Table, op.Index(), op.Key)
	if key != nil {
		b.begin(script.OpCheck, t, 0)
		b.putWriteTarget(t, op.Index(), key)
		b.put(digest)
	}
	return err
}

// digest sums up a row as op_check does, or gives "" for none.
func (t *table) digest(row schema.Row) string {
	if row == nil {
		return ""
	}
	return digest(len(row), func(column int) (string, bool) {
		if row[column].IsNull() {
			return "", false
		}
		return t.wire(column, row[column]), true
	})
}

func digest(width int, text func(column int) (string, bool)) string {
	var all []byte
	for column := range width {
		s, present := text(column)
		if present {
			all = append(append(strconv.AppendInt(all, int64(len(s)), 10), ':'), s...)
		} else {
			all = append(all, '-')
		}
	}
	sum := sha1.Sum(all) //nolint:gosec // See the import.
	return hex.EncodeToString(sum[:])
}
