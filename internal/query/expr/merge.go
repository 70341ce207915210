package expr

import (
	"slices"

	"github.com/relkey/relkey/internal/base/value"
)

// Merge returns the type that holds the values of all the given ones, as for a
// column of a UNION or the result of a CASE. Its Convert converts them.
func Merge(infos ...Info) (Info, error) {
	merged := Info{NotNull: true}
	for _, info := range infos {
		merged.Type = mergeTypes(merged.Type, info.Type)
		merged.NotNull = merged.NotNull && info.NotNull
		merged.typedJSON = merged.typedJSON || info.byContent()
	}
	if !merged.kind().IsString() {
		return merged, nil
	}
	text, err := mergeStrings(infos...)
	if merged.Type.Base == value.TypeVarChar {
		merged.Type = text.Type
	}
	merged.Derivation = text.Derivation
	return merged, err
}

// mergeTypes gives VARCHAR for any plain string; Merge settles which.
func mergeTypes(a, b value.Type) value.Type {
	if a.Base == value.TypeNull || b.Base == value.TypeUUID && a.Kind().IsString() {
		a, b = b, a
	}
	if b.Base == value.TypeNull {
		b = a
	}
	switch x, y := a.Kind(), b.Kind(); {
	case x == value.KindNull, a.Base == b.Base && keepsBase(a.Base):
		return a
	case x.IsNumber() && y.IsNumber():
		return mergeNumbers(a, b)
	case x.IsTemporal() && a.Base == b.Base:
		return value.Type{Base: a.Base, Scale: max(a.Scale, b.Scale)}
	case x.IsTemporal() && y.IsTemporal():
		return dateTimeType(max(a.Scale, b.Scale))
	}
	return textType
}

func keepsBase(base value.Base) bool {
	return slices.Contains([]value.Base{value.TypeJSON, value.TypeList, value.TypePoint, value.TypeGeometry, value.TypeUUID, value.TypeYear}, base)
}

func mergeNumbers(a, b value.Type) value.Type {
	switch x, y := a.Kind(), b.Kind(); {
	case a.Equal(b):
		return a
	case x == value.KindFloat || y == value.KindFloat:
		merged := doubleOf(max(Info{Type: a}.scale(), Info{Type: b}.scale()))
		if fitsSingle(a) && fitsSingle(b) {
			merged.Base = value.TypeFloat
		}
		return merged
	case x == value.KindDecimal || x != y:
		return decimalType(max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale))
	}
	return value.Type{Base: min(max(a.Base, b.Base), value.TypeBigInt), Unsigned: a.Kind() == value.KindUint}
}

func fitsSingle(t value.Type) bool {
	return t.Base == value.TypeFloat || t.Base <= value.TypeMediumInt || t.Base == value.TypeYear
}
