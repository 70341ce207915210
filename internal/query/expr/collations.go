package expr

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

// mergeStrings returns the string type in which several values meet. The greater derivation
// wins. Between equal ones, bytes win over text.
func mergeStrings(infos ...Info) (Info, error) {
	merged := Info{}.stringInfo()
	for _, info := range infos {
		next := info.stringInfo()
		switch {
		case next.Derivation < merged.Derivation:
		case next.Derivation > merged.Derivation, next.kind() == value.KindBytes:
			merged = next
		case next.Type.Collation == merged.Type.Collation, merged.kind() == value.KindBytes:
		case next.Derivation == DerivationExplicit:
			return Info{}, mixError(merged.Type.Collation.String() + " and " + next.Type.Collation.String())
		default:
			merged = meet(merged, next)
		}
	}
	return merged, nil
}

// meet settles between two collations of one derivation: Unicode wins over GBK, and a binary
// collation over any other.
func meet(a, b Info) Info {
	if a.Type.Collation > b.Type.Collation {
		a, b = b, a
	}
	switch {
	case !a.Type.Collation.IgnoresCase(), b.Type.Collation == value.GBKChineseCI:
		return a
	case a.Derivation < DerivationColumn:
		// One has the session's collation, and the other only stands in for that.
		return b
	}
	return Info{Type: binaryTextType, Derivation: DerivationNone}
}

// comparedStrings is mergeStrings for values that are to be compared.
func comparedStrings(infos ...Info) (Info, error) {
	merged, err := mergeStrings(infos...)
	if err != nil {
		return merged, err
	}
	return merged, merged.Comparable()
}

// Comparable fails for text that has no collation to be compared under.
func (i Info) Comparable() error {
	if i.Derivation == DerivationNone {
		return mixError("of columns; name one with COLLATE")
	}
	return nil
}

func mixError(which string) error {
	return fault.New(fault.ErrInvalid, "illegal mix of collations %s", which).Numbered(fault.MixedCollations)
}
