package store

import (
	"fmt"
	"runtime/debug"
)

// Guard runs work, and turns its panic into an error. It is for work that others wait on, or that has
// a goroutine of its own, where a fault would otherwise end the server.
func Guard(work func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	return work()
}
