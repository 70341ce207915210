package store

import (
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

func (b *batch) putSum(t *table, a Assignment) error {
	if err := a.CheckSum(t.Table); err != nil {
		return err
	}
	typ := t.Table.Columns[a.Column].Type
	var r script.Routine
	var delta, least, greatest string
	switch {
	case typ.IsInteger():
		low, high := typ.Range()
		r, delta = script.AddExact, a.Value.String()
		least, greatest = strconv.FormatInt(low, 10), strconv.FormatUint(high, 10)
	case typ.Kind() == value.KindDecimal:
		greatest = strings.Repeat("9", typ.Length-typ.Scale)
		if greatest == "" {
			greatest = "0"
		}
		greatest = strings.TrimSuffix(greatest+"."+strings.Repeat("9", typ.Scale), ".")
		r, delta, least = script.AddExact, a.Value.Round(typ.Scale).String(), "-"+greatest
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
	for _, hole := range rangeOf(t.Table, a.Column).Holes {
		b.putTerm(t, script.SignForbidden, a.Column, hole.Value)
	}
	if a.NullZero {
		b.put(script.TermHead(script.SignNullIfZero, a.Column), "")
	}
	return nil
}
