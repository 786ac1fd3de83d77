package query

import (
	"io"

	"peerlens/internal/problem"
	"peerlens/internal/warehouse"
)

// readAhead decodes the stream's next block while write has the last, so that each has a processor.
// If write fails it calls stop, which must end the stream.
func readAhead(stream io.Reader, write BlockWriter, stop func()) (err error) {
	full, spare := make(chan *Block, 1), make(chan *Block, 2)
	spare <- warehouse.NewBlock()
	var readErr error
	go func() {
		defer close(full)
		defer problem.Recover(&readErr)
		readErr = warehouse.ReadBlocks(stream, warehouse.NewBlock(), func(block *Block) *Block {
			full <- block
			return <-spare
		})
	}()
	// However this returns, the reader is let go and waited for.
	defer func() {
		stop()
		for block := range full {
			spare <- block
		}
	}()
	for block := range full {
		err = write(block)
		if spare <- block; err != nil {
			return err
		}
	}
	return readErr
}
