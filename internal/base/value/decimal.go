package value

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// The limits of a DECIMAL type.
const (
	MaxPrecision = 65
	MaxScale     = 38
)

const (
	// maxDigits is how many digits MariaDB keeps in an intermediate result.
	maxDigits = 81
	// maxSmallScale is the largest power of ten in an int64.
	maxSmallScale = 18
)

var powersOfTen = [maxSmallScale + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// NewDecimal returns coefficient / 10^scale.
func NewDecimal(coefficient int64, scale int) Value {
	return Value{kind: KindDecimal, n: uint64(coefficient), scale: uint8(scale)}
}

// ParseDecimal reads a number, which may have an exponent, and keeps its scale.
func ParseDecimal(s string) (Value, error) {
	if v, ok := parseSmallDecimal(s); ok {
		return v, nil
	}
	number, whole := leadingNumber(s)
	if !whole {
		return Value{}, invalid("%s is not a decimal number", Text(s).Brief())
	}
	v := decimalFromNumber(number)
	if v.IntegerDigits() > MaxPrecision {
		return Value{}, invalid("%s has more than %d digits", Text(s).Brief(), MaxPrecision)
	}
	return v, nil
}

func parseSmallDecimal(s string) (Value, bool) {
	digits, negative := strings.CutPrefix(s, "-")
	if digits == "" || digits == "." || len(digits) > maxSmallScale {
		return Value{}, false
	}
	n, point := int64(0), -1
	for i := range len(digits) {
		switch c := digits[i]; {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c == '.' && point < 0:
			point = i
		default:
			return Value{}, false
		}
	}
	if negative {
		n = -n
	}
	if point < 0 {
		return NewDecimal(n, 0), true
	}
	return NewDecimal(n, len(digits)-point-1), true
}

// decimalFromNumber converts a well-formed number. The work is bounded whatever
// its length and exponent: it is clamped and cut to maxDigits on each side.
func decimalFromNumber(number string) Value {
	if v, ok := parseSmallDecimal(number); ok {
		return v
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(number[skipSign(number, 0):]), "e")
	exponent, _ := strconv.ParseInt(power, 10, 30)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, scale := strings.TrimLeft(whole+fraction, "0"), len(fraction)-int(exponent)
	switch {
	case digits == "":
		return NewDecimal(0, max(0, min(scale, maxDigits)))
	case len(digits)-scale > maxDigits:
		digits, scale = strings.Repeat("9", maxDigits), 0
	case scale > maxDigits:
		digits, scale = digits[:max(0, len(digits)-scale+maxDigits)], maxDigits
	}
	d := decimal.RequireFromString("0" + digits).Shift(int32(-scale))
	if number[0] == '-' {
		d = d.Neg()
	}
	return fromBig(d, max(scale, 0))
}

// Decimal returns v as a decimal. A float gives its shortest digits, text its
// leading number, a date or time its digits, and NULL zero.
func (v Value) Decimal() Value {
	switch v.kind {
	case KindDecimal:
		return v
	case KindUint:
		if v.n > math.MaxInt64 {
			// Calling String here would be recursion, which moves the buffer of every AppendText to the heap.
			return Value{kind: KindDecimal, s: strconv.FormatUint(v.n, 10)}
		}
	case KindFloat:
		return Text(strconv.FormatFloat(v.Float64(), 'g', -1, 64)).Decimal()
	case KindText, KindBytes:
		number, _ := leadingNumber(v.s)
		return decimalFromNumber(number)
	case KindDate, KindTime, KindDateTime:
		return v.temporalNumber()
	}
	return NewDecimal(int64(v.n), 0)
}

func (v Value) big() decimal.Decimal {
	if v.s != "" {
		return decimal.RequireFromString(v.s)
	}
	return decimal.New(int64(v.n), -int32(v.scale))
}

// fromBig rounds d, half away from zero, to scale digits.
func fromBig(d decimal.Decimal, scale int) Value {
	d = d.Round(int32(scale))
	if c := d.Coefficient(); c.IsInt64() {
		return NewDecimal(c.Int64(), scale)
	}
	return Value{kind: KindDecimal, s: d.StringFixed(int32(scale)), scale: uint8(scale)}
}

func (v Value) appendDecimal(b []byte) []byte {
	if v.s != "" {
		return append(b, v.s...)
	}
	if int64(v.n) < 0 {
		b = append(b, '-')
	}
	var buf [20]byte
	digits := strconv.AppendUint(buf[:0], magnitude(int64(v.n)), 10)
	whole := len(digits) - v.Scale()
	if v.scale == 0 {
		return append(b, digits...)
	}
	if whole > 0 {
		return append(append(append(b, digits[:whole]...), '.'), digits[whole:]...)
	}
	b = append(b, "0."...)
	for range -whole {
		b = append(b, '0')
	}
	return append(b, digits...)
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// IntegerDigits returns how many digits v has before the point; 0.5 has none.
func (v Value) IntegerDigits() int {
	v = v.Decimal()
	if v.s != "" {
		whole, _, _ := strings.Cut(strings.TrimLeft(v.s, "-0"), ".")
		return len(whole)
	}
	digits := 0
	for n := magnitude(int64(v.n)); n > 0; n /= 10 {
		digits++
	}
	return max(0, digits-v.Scale())
}

func multiplySmall(a, b int64) (int64, bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	return a * b, high == 0 && low <= math.MaxInt64
}

// coefficientAt returns a decimal's coefficient at a scale no smaller than its
// own, if that fits in an int64.
func (v Value) coefficientAt(scale int) (int64, bool) {
	if v.s != "" || scale-v.Scale() > maxSmallScale {
		return 0, false
	}
	return multiplySmall(int64(v.n), powersOfTen[scale-v.Scale()])
}

// aligned returns the coefficients of two decimals at their common scale.
func aligned(a, b Value) (x, y int64, scale int, ok bool) {
	scale = max(a.Scale(), b.Scale())
	x, okA := a.coefficientAt(scale)
	y, okB := b.coefficientAt(scale)
	return x, y, scale, okA && okB
}

// Round returns v as a decimal rounded half away from zero to scale digits. A
// negative scale rounds to tens, hundreds and so on.
func (v Value) Round(scale int) Value {
	v, scale = v.Decimal(), max(-maxDigits, min(scale, maxDigits))
	drop := v.Scale() - scale
	switch {
	case drop == 0:
		return v
	case drop < 0:
		if n, ok := v.coefficientAt(scale); ok {
			return NewDecimal(n, scale)
		}
	case v.s == "" && scale >= 0 && drop <= maxSmallScale:
		n, unit := int64(v.n), powersOfTen[drop]
		return NewDecimal(n/unit+n%unit*2/unit, scale)
	}
	return fromBig(v.big().Round(int32(scale)), max(scale, 0))
}

// Truncate is like Round, but rounds towards zero.
func (v Value) Truncate(scale int) Value {
	v, scale = v.Decimal(), max(-maxDigits, scale)
	drop := v.Scale() - scale
	switch {
	case drop <= 0:
		return v.Round(scale)
	case v.s == "" && scale >= 0 && drop <= maxSmallScale:
		return NewDecimal(int64(v.n)/powersOfTen[drop], scale)
	}
	return fromBig(v.big().RoundDown(int32(scale)), max(scale, 0))
}

// Add returns the exact decimal sum.
func (v Value) Add(w Value) Value {
	v, w = v.Decimal(), w.Decimal()
	x, y, scale, ok := aligned(v, w)
	if sum := x + y; ok && (sum > x) == (y > 0) {
		return NewDecimal(sum, scale)
	}
	return fromBig(v.big().Add(w.big()), scale)
}

// Neg returns the decimal of the opposite sign.
func (v Value) Neg() Value { return v.Mul(Int(-1)) }

// Mul returns the decimal product.
func (v Value) Mul(w Value) Value {
	v, w = v.Decimal(), w.Decimal()
	scale := v.Scale() + w.Scale()
	if n, ok := multiplySmall(int64(v.n), int64(w.n)); ok && v.s == "" && w.s == "" && scale <= maxDigits {
		return NewDecimal(n, scale)
	}
	return fromBig(v.big().Mul(w.big()), min(scale, maxDigits))
}

// Quo returns the decimal quotient cut to scale digits, or NULL if w is zero.
func (v Value) Quo(w Value, scale int) Value {
	v, w, scale = v.Decimal(), w.Decimal(), min(scale, maxDigits)
	if w.Sign() == 0 {
		return Value{}
	}
	if shifted := scale + w.Scale(); w.s == "" && shifted >= v.Scale() {
		if n, ok := v.coefficientAt(shifted); ok {
			return NewDecimal(n/int64(w.n), scale)
		}
	}
	quotient, _ := v.big().QuoRem(w.big(), int32(scale))
	return fromBig(quotient, scale)
}

// Rem returns the decimal remainder, with the sign of v, or NULL if w is zero.
func (v Value) Rem(w Value) Value {
	v, w = v.Decimal(), w.Decimal()
	if w.Sign() == 0 {
		return Value{}
	}
	x, y, scale, ok := aligned(v, w)
	if ok {
		return NewDecimal(x%y, scale)
	}
	return fromBig(v.big().Mod(w.big()), scale)
}
