package base

import (
	"fmt"
	"runtime/debug"
)

// Protect calls a user's function on a goroutine that the user cannot guard, and
// turns a panic into an error that holds the stack.
func Protect(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return fn()
}
