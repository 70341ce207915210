package store

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/storage/script"
)

// CheckSum refuses an addition that the server cannot do.
func (a Assignment) CheckSum(t *schema.Table) error {
	c := &t.Columns[a.Column]
	if !CanAdd(c.Type, a.Value) || math.IsNaN(a.Value.Float64()-a.Value.Float64()) {
		return fault.New(fault.ErrInvalid, "cannot add %s to a %s", a.Value.Brief(), c.Type).InColumn(t.Name(), c.Name)
	}
	return nil
}

// exactRange returns the least and the greatest value of an integer or a decimal type.
func exactRange(t *value.Type) (least, greatest string) {
	if t.IsInteger() {
		low, high := t.Range()
		return strconv.FormatInt(low, 10), strconv.FormatUint(high, 10)
	}
	whole := cmp.Or(strings.Repeat("9", max(t.Length-t.Scale, 0)), "0")
	greatest = strings.TrimSuffix(whole+"."+strings.Repeat("9", t.Scale), ".")
	if t.Unsigned {
		return "0", greatest
	}
	return "-" + greatest, greatest
}

// putHoles makes the script refuse the single values that checks forbid in a column.
func (b *batch) putHoles(t *table, column int) {
	for _, hole := range rangeOf(t.Table, column).Holes {
		b.putTerm(t, script.SignForbidden, column, hole.Value)
	}
}

func (b *batch) putSum(t *table, a Assignment) error {
	if err := a.CheckSum(t.Table); err != nil {
		return err
	}
	typ := t.Table.Columns[a.Column].Type
	var r script.Routine
	var delta, least, greatest string
	switch {
	case typ.IsInteger():
		r, delta = script.AddExact, a.Value.String()
		least, greatest = exactRange(&typ)
	case typ.Kind() == value.KindDecimal:
		r, delta = script.AddExact, a.Value.Round(typ.Scale).String()
		least, greatest = exactRange(&typ)
	default:
		r, greatest = script.AddDouble, strconv.FormatFloat(math.MaxFloat64, 'g', -1, 64)
		if typ.Base == value.TypeFloat {
			r, greatest = script.AddSingle, strconv.FormatFloat(math.MaxFloat32, 'g', -1, 64)
		}
		delta, least = strconv.FormatFloat(a.Value.Float64(), 'g', -1, 64), "-"+greatest
	}
	if typ.Unsigned {
		least = "0"
	}
	least, greatest = narrowRange(t.Table, a.Column, least, greatest)
	b.uses |= r
	if a.NullZero {
		b.put(script.TermHead(script.SignIfNull, a.Column), "0")
	}
	b.put(script.TermHead(r.Code(), a.Column), delta, least, greatest)
	b.putHoles(t, a.Column)
	if a.NullZero {
		b.put(script.TermHead(script.SignNullIfZero, a.Column), "")
	}
	return nil
}
