package keys

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/value"
)

// Score returns a value's score in a score index: a number as it is, and a time as
// seconds, from 1970 for dates. It reports false for a value that the index
// refuses because it would share its score with a neighbour, and then still
// returns the nearest score. NULL and zero dates have none.
func Score(t value.Type, v value.Value) (float64, bool) {
	if v.IsNull() {
		return 0, false
	}
	if v.Kind().IsInteger() && ClassOf(t) == ClassInteger && math.Abs(v.Float64()) < 1<<53 {
		return v.Float64(), true
	}
	text := t.Format(v)
	switch ClassOf(t) {
	case ClassFloat:
		score, err := strconv.ParseFloat(text, 64)
		return score, err == nil
	case ClassInteger, ClassDecimal:
		score, err := strconv.ParseFloat(text, 64)
		_, fraction, _ := strings.Cut(text, ".")
		return score, err == nil && strconv.FormatFloat(score, 'f', len(fraction), 64) == text
	case ClassDate:
		return dateScore(text)
	case ClassTime:
		return timeScore(text), true
	default:
		return 0, false
	}
}

// ParseScore returns the value that a score stands for in a column of the type, or NULL. Score tells whether it is exact.
func ParseScore(t value.Type, text string) value.Value {
	score, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsInf(score, 0) {
		return value.Value{}
	}
	micros := int64(math.Round(score * 1e6))
	switch ClassOf(t) {
	case ClassDate:
		return value.DateTime(time.UnixMicro(micros).UTC(), value.MaxDigits)
	case ClassTime:
		return value.TimeOf(micros, value.MaxDigits)
	default:
		return value.Text(strconv.FormatFloat(score, 'f', -1, 64))
	}
}

func dateScore(text string) (float64, bool) {
	text, fraction, _ := strings.Cut(text, ".")
	at, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text)
	if err != nil {
		return 0, false
	}
	seconds := float64(at.Unix())
	if seconds >= 0 && seconds < 1<<33 {
		score, err := strconv.ParseFloat(strconv.FormatInt(at.Unix(), 10)+"."+fraction, 64)
		return score, err == nil
	}
	score := seconds + fractionOf(fraction)
	return score, fraction == "" || strconv.FormatFloat(score-seconds, 'f', len(fraction), 64) == "0."+fraction
}

func timeScore(text string) float64 {
	text, negative := strings.CutPrefix(text, "-")
	text, fraction, _ := strings.Cut(text, ".")
	score := 0.0
	for part := range strings.SplitSeq(text, ":") {
		n, _ := strconv.Atoi(part)
		score = score*60 + float64(n)
	}
	score += fractionOf(fraction)
	if negative {
		return -score
	}
	return score
}

func fractionOf(digits string) float64 {
	f, _ := strconv.ParseFloat("0."+digits, 64)
	return f
}
