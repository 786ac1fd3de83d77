package query

import (
	"fmt"
	"runtime/debug"

	"peerlens/internal/event"
)

const (
	// aheadRows are handed over at a time, and aheadRuns of them may wait.
	aheadRows = 512
	aheadRuns = 4
)

// readAhead runs read beside write, so that decoding rows and formatting them each have a processor.
// If write fails it calls stop, which must make read return.
func readAhead(read func(RowWriter) error, write RowWriter, stop func()) (err error) {
	full, spare := make(chan []event.Event, aheadRuns), make(chan []event.Event, aheadRuns+2)
	for range cap(spare) {
		spare <- nil
	}
	var readErr error
	go func() {
		defer close(full)
		defer func() {
			// The router recovers only a handler's own goroutine.
			if fault := recover(); fault != nil {
				readErr = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
			}
		}()
		run := <-spare
		readErr = read(func(events []event.Event) error {
			if run = append(run, events...); len(run) >= aheadRows {
				full <- run
				run = <-spare
			}
			return nil
		})
		if readErr == nil && len(run) > 0 {
			full <- run
		}
	}()
	// However this returns, the reader is let go and waited for.
	defer func() {
		stop()
		for run := range full {
			spare <- run[:0]
		}
	}()
	for run := range full {
		err = write(run)
		if spare <- run[:0]; err != nil {
			return err
		}
	}
	return readErr
}
