package expr

// One expression can take minutes and gigabytes. So whatever works on strings reports
// its work to the Env, which now and then asks whether the statement's context has
// ended, and whatever keeps values meanwhile reports their size.

import (
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/value"
)

const (
	// workPerCheck is the work between two looks at the context. Its unit is a byte that is read.
	workPerCheck = 1 << 16
	// maxHeld bounds the operands that await their function, and the constants that are kept.
	maxHeld = 8 * value.MaxSize
)

// Spend notes work, in bytes read. From time to time it returns the context's error, and
// once it has, it always does.
func (env *Env) Spend(work int) error {
	if env.work += work; env.work < workPerCheck {
		return nil
	}
	return env.checkContext()
}

func (env *Env) checkContext() error {
	if env.Context != nil {
		if err := env.Context.Err(); err != nil {
			return err
		}
	}
	env.work = 0
	return nil
}

// fits fails if the expressions being evaluated hold too much.
func (env *Env) fits() error {
	if env.operandBytes+env.keptBytes > maxHeld {
		return tooMuchHeld()
	}
	return nil
}

func tooMuchHeld() error {
	return fault.New(fault.ErrLimit, "an expression needs more than %d MB for its operands", maxHeld>>20)
}

// keep notes memory that stays in the memo.
func (env *Env) keep(size int) error {
	env.keptBytes += size
	return env.fits()
}

// push puts an operand on the stack.
func (env *Env) push(v value.Value) error {
	env.stack = append(env.stack, v)
	env.operandBytes += v.Size()
	return env.fits()
}

// mark is a height of the stack.
type mark struct{ operands, bytes int }

func (env *Env) mark() mark { return mark{len(env.stack), env.operandBytes} }

// pop takes the stack back to a mark, and returns the size of the operands that were above it.
func (env *Env) pop(to mark) int {
	size := env.operandBytes - to.bytes
	if size > workPerCheck {
		clear(env.stack[to.operands:])
	}
	env.stack, env.operandBytes = env.stack[:to.operands], to.bytes
	return size
}

// spend is Spend within an operation. It reports false if the operation has failed and should return.
func (a args) spend(work int) bool {
	if err := a.env.Spend(work); err != nil {
		a.fail(err)
		return false
	}
	return true
}
