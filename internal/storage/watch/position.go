package watch

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/changelog"
)

// A position is the table's origin, then a dot and a place for each of its logs. A place is the
// log's last commit that has been yielded whole. If the next has been in part, its position and
// the number of its changes that are done follow, each behind a dash. Numbers are in base 36.
const radix = 36

type place struct {
	after, within changelog.Position
	done          int64
}

func formatPosition(origin string, places []place) string {
	text := []byte(origin)
	for _, p := range places {
		text = strconv.AppendInt(append(text, '.'), int64(p.after), radix)
		if p.done > 0 {
			text = strconv.AppendInt(append(text, '-'), int64(p.within), radix)
			text = strconv.AppendInt(append(text, '-'), p.done, radix)
		}
	}
	return string(text)
}

func parsePosition(text string) (origin string, places []place, _ error) {
	origin, rest, _ := strings.Cut(text, ".")
	for part := range strings.SplitSeq(rest, ".") {
		var numbers [3]int64
		for i, digits := range strings.SplitN(part, "-", len(numbers)) {
			numbers[i], _ = strconv.ParseInt(digits, radix, 64) // The comparison below finds what is wrong.
		}
		places = append(places, place{changelog.Position(numbers[0]), changelog.Position(numbers[1]), numbers[2]})
	}
	if formatPosition(origin, places) != text {
		return "", nil, fault.New(fault.ErrInvalid, "%.40q is not a position in a table's changes", text)
	}
	return origin, places, nil
}
