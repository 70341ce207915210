package sqltext

import (
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/store"
)

// DeadlinesVariable is the user variable by which a dump carries its rows' deadlines, so that
// other servers pass over them. While it is set, it has one for each row of an INSERT, in order.
const DeadlinesVariable = "relkey_deadlines"

// SetDeadlines returns the statement that sets the variable, or with no deadlines clears it.
func SetDeadlines(deadlines []store.Deadline) string {
	texts := make([]string, len(deadlines))
	for i, d := range deadlines {
		texts[i] = strconv.FormatInt(int64(d), 10)
	}
	return "SET @" + DeadlinesVariable + " = '" + strings.Join(texts, " ") + "'"
}

// ParseDeadlines reads the variable's value.
func ParseDeadlines(text string) ([]store.Deadline, error) {
	// Lua and sorted sets hold integers of so many bits exactly.
	const bits = 53
	var deadlines []store.Deadline
	for word := range strings.FieldsSeq(text) {
		millis, err := strconv.ParseUint(word, 10, bits)
		if err != nil {
			return nil, fault.New(fault.ErrInvalid, "@%s holds %.40q, which is no time in Unix milliseconds",
				DeadlinesVariable, word)
		}
		deadlines = append(deadlines, store.Deadline(millis))
	}
	return deadlines, nil
}
