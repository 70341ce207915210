package value

import (
	"slices"
	"strconv"
	"unicode/utf8"
)

// uuidLength is the length of a UUID as text.
const uuidLength = 36

// Holds reports whether a column of type t takes every value of type u, and rounds none.
func (t Type) Holds(u Type) bool {
	wider, ok := t.Union(u)
	return ok && wider.Equal(t)
}

// Union returns t, widened as far as it must be to hold every value of u too. It keeps
// t's collation, and fails if no type of t's sort would do.
func (t Type) Union(u Type) (Type, bool) {
	ok := true
	switch kind := t.Kind(); {
	case t.IsInteger() && u.IsInteger():
		return t.integerUnion(u)
	case t.Base == TypeDecimal && (u.Base == TypeDecimal || u.IsInteger()):
		t = t.digitsUnion(u)
	case kind == KindFloat && u.Kind() == KindFloat:
		t = t.floatUnion(u)
	case kind.IsTemporal():
		// Of the types with a date, DATETIME has the greatest range.
		ok = t.Base == u.Base || t.Base == TypeDateTime && u.Kind().IsTemporal() && u.Base != TypeTime
		t.Scale = max(t.Scale, u.Scale)
	case t.Base >= TypeChar && t.Base <= TypeBlob && u.Kind().IsString():
		return t.stringUnion(u)
	case t.Base == u.Base && (t.Base == TypeEnum || t.Base == TypeSet):
		t = t.membersUnion(u)
	default:
		ok = t.Base == u.Base || t.isJSON() && u.isJSON()
	}
	return t, ok && t.Validate() == nil
}

func (t Type) isJSON() bool { return t.Base == TypeJSON || t.Base == TypeList }

func (t Type) integerUnion(u Type) (Type, bool) {
	covers := func(wide, narrow Type) bool {
		least, greatest := wide.Range()
		low, high := narrow.Range()
		return least <= low && greatest >= high
	}
	if covers(t, u) {
		return t, true
	}
	for base := TypeTinyInt; base <= TypeBigInt; base++ {
		wider := Type{Base: base, Unsigned: t.Unsigned && u.Unsigned}
		if covers(wider, t) && covers(wider, u) {
			return wider, true
		}
	}
	return t, false
}

func (t Type) digitsUnion(u Type) Type {
	whole := u.Length - u.Scale
	if u.IsInteger() {
		_, greatest := u.Range()
		whole = len(strconv.FormatUint(greatest, 10))
	}
	whole = max(whole, t.Length-t.Scale)
	t.Scale = max(t.Scale, u.Scale)
	t.Length = whole + t.Scale
	t.Unsigned = t.Unsigned && u.Unsigned
	return t
}

func (t Type) floatUnion(u Type) Type {
	if u.Base == TypeDouble {
		t.Base = TypeDouble
	}
	if t.Length > 0 && u.Length > 0 {
		return t.digitsUnion(u)
	}
	t.Length, t.Scale, t.Unsigned = 0, 0, t.Unsigned && u.Unsigned
	return t
}

func (t Type) membersUnion(u Type) Type {
	known := make(map[string]bool, len(t.Members))
	for _, member := range t.Members {
		known[t.Collation.Fold(member)] = true
	}
	t.Members = slices.Clone(t.Members)
	for _, member := range u.Members {
		if !known[t.Collation.Fold(member)] {
			t.Members = append(t.Members, member)
		}
	}
	return t
}

// stringUnion is Union for a t that is text or bytes.
func (t Type) stringUnion(u Type) (Type, bool) {
	large := t.Base == TypeText || t.Base == TypeBlob
	switch {
	case t.Kind() == KindText && u.Kind() == KindBytes:
		return t, false
	case large && t.Base == u.Base && u.Length == 0:
		// Declared without a size, TEXT stands for any of its four sizes.
		return t, true
	case t.Base == TypeBinary:
		// It pads shorter values.
		return t, u.Base == TypeBinary && u.Length == t.Length
	case t.Base == TypeChar && u.IsText() && u.Base != TypeChar:
		t.Base = TypeVarChar // CHAR would drop trailing spaces.
	}
	needed := u.longest(t.Base == TypeChar || t.Base == TypeVarChar)
	switch {
	case t.Length == 0 || needed > 0 && needed <= t.Length:
	case needed > 0 && !large:
		t.Length = needed
	case t.Kind() == KindText:
		t.Base, t.Length = TypeText, 0
	default:
		t.Base, t.Length = TypeBlob, 0
	}
	return t, t.Validate() == nil
}

// longest returns the length of a string type's longest value, or 0 if it has no bound.
func (t Type) longest(inCharacters bool) int {
	n := t.Length
	switch t.Base {
	case TypeUUID:
		return uuidLength
	case TypeEnum:
		for _, member := range t.Members {
			n = max(n, utf8.RuneCountInString(member))
		}
	case TypeChar, TypeVarChar:
	default:
		return n
	}
	if inCharacters {
		return n
	}
	return n * utf8.UTFMax
}
