package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// csvScanner splits text into rows. Unlike encoding/csv, it passes over a giant row without holding it.
type csvScanner struct {
	text      *bufio.Reader
	separator byte
	// lines counts the line endings so far.
	lines int64
	cell  []byte
}

type csvRow struct {
	line int64
	// cells are trimmed, and hold only the start of a row that is over MaxRecordBytes.
	cells []string
	size  int
	// misquoted says that text follows a closing quote, so the row may have swallowed others.
	misquoted bool
}

// row returns the next row, or io.EOF.
func (s *csvScanner) row() (csvRow, error) {
	row := csvRow{line: s.lines + 1}
	for {
		end, err := s.readCell(&row)
		if err != nil && (row.size == 0 || !errors.Is(err, io.EOF)) {
			return row, err
		}
		if row.size <= MaxRecordBytes {
			row.cells = append(row.cells, strings.TrimSpace(string(s.cell)))
		}
		if end != s.separator {
			return row, nil
		}
	}
}

// readCell reads a cell, and returns the byte that ends it.
func (s *csvScanner) readCell(row *csvRow) (byte, error) {
	s.cell = s.cell[:0]
	for begun, closed := false, false; ; {
		b, err := s.next(row)
		switch {
		case err != nil || b == s.separator || b == '\n':
			return b, err
		case b == '"' && (closed || !begun):
			if closed { // two quotes stand for one
				s.keep(row, b)
			}
			if err := s.readQuoted(row); err != nil {
				return 0, err
			}
			begun, closed = true, true
		default:
			begun, row.misquoted = begun || b != ' ', row.misquoted || closed && b != ' '
			s.keep(row, b)
		}
	}
}

func (s *csvScanner) readQuoted(row *csvRow) error {
	for {
		b, err := s.next(row)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("a quote in the row on line %d is never closed", row.line)
		}
		if err != nil || b == '"' {
			return err
		}
		s.keep(row, b)
	}
}

// next returns the next byte, with \n for every kind of line ending.
func (s *csvScanner) next(row *csvRow) (byte, error) {
	b, err := s.text.ReadByte()
	if err != nil {
		return 0, err
	}
	row.size++
	if b == '\r' {
		if following, _ := s.text.Peek(1); bytes.Equal(following, []byte{'\n'}) {
			return s.next(row)
		}
		b = '\n'
	}
	if b == '\n' {
		s.lines++
	}
	return b, nil
}

func (s *csvScanner) keep(row *csvRow, b byte) {
	if row.size <= MaxRecordBytes {
		s.cell = append(s.cell, b)
	}
}
