package expr

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

const (
	// longestLockName is MariaDB's limit, in bytes.
	longestLockName = 192
	// longestLockWait, in seconds, stands for any longer time.
	longestLockWait = math.MaxInt32
)

// LockCall is a call of GET_LOCK or of one of its family, with valid arguments.
type LockCall struct {
	// Function is in upper case.
	Function string
	Name     string
	Timeout  time.Duration
}

// Locker carries out the calls of one statement on its session's named locks.
type Locker interface {
	// Lock answers the call at a place among them, from 0. A statement that starts again
	// comes to the same places again.
	Lock(ctx context.Context, place int, call LockCall) (value.Value, error)
}

var lockFunctions = map[string]function{
	"get_lock":          {2, 2, volatile(locking)},
	"release_lock":      {1, 1, volatile(locking)},
	"release_all_locks": {0, 0, volatile(locking)},
	"is_free_lock":      {1, 1, volatile(locking)},
	"is_used_lock":      {1, 1, volatile(locking)},
}

func locking(c *call) (*Compiled, error) {
	function := c.name
	op := func(a args) value.Value { return callLocker(function, a) }
	return applyTo(Info{Type: intType}, op, c.prepared(asIs, asNumber), true), nil
}

func callLocker(function string, a args) value.Value {
	call := LockCall{Function: function}
	if a.has(1) {
		// MariaDB rounds before it looks at the sign.
		if a.v[1].IsNull() || math.Round(a.float(1)) < 0 {
			const message = "Incorrect timeout value: '%s' for function get_lock"
			return a.warnAs(fault.BadFunctionValue, message, strings.Trim(a.v[1].Brief(), "'"))
		}
		call.Timeout = time.Duration(max(0, min(a.float(1), longestLockWait)) * float64(time.Second))
	}
	if a.has(0) {
		if a.v[0].IsNull() || a.text(0) == "" {
			return null
		}
		call.Name = strings.Clone(a.text(0))
	}
	if len(call.Name) > longestLockName {
		return a.fail(fault.New(fault.ErrInvalid, "the name of a lock has at most %d bytes", longestLockName).
			Numbered(fault.NameTooLong))
	}
	if a.env.Locker == nil {
		return a.fail(fault.New(fault.ErrUnsupported, "%s is not supported here", function))
	}
	result, err := a.env.Locker.Lock(a.env.Context, a.env.LockCalls, call)
	if err != nil {
		return a.fail(err)
	}
	a.env.LockCalls++
	return result
}
