package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/valyala/fastjson"
)

// jsonReader finds the records in JSON documents of any size. Unlike encoding/json's Decoder,
// it passes over a giant value without holding it, and knows its line.
type jsonReader struct {
	text       *bufio.Reader
	emit       emit
	line, item int64
	held       []byte
}

func newJSONReader(text *bufio.Reader, emit emit) *jsonReader {
	return &jsonReader{text: text, emit: emit, line: 1}
}

// documents reads records and lists of records, one after another.
func (j *jsonReader) documents() error {
	return j.untilEnd(func(first byte) error {
		if first == '[' {
			return j.records()
		}
		return j.record()
	})
}

// responses reads _search responses, one after another, as the pages of a scroll are saved.
func (j *jsonReader) responses() error {
	return j.untilEnd(func(byte) error {
		found := false
		err := j.object(func(key string) error {
			if key != "hits" {
				return j.checkWhole(key)
			}
			return j.object(func(key string) error {
				if key == "hits" {
					found = true
					return j.records()
				}
				_, err := j.value()
				return err
			})
		})
		if err == nil && !found {
			return fmt.Errorf("the search response that ends on line %d has no list of hits", j.line)
		}
		return err
	})
}

// checkWhole reads a member of a response, and fails if it says that hits are missing.
func (j *jsonReader) checkWhole(key string) error {
	raw, err := j.value()
	switch {
	case err != nil:
		return err
	case (key == "timed_out" || key == "terminated_early") && string(raw) == "true":
		return fmt.Errorf("the search response says %s, so hits may be missing; run the search again", key)
	case key == "_shards" && (len(raw) > MaxRecordBytes || fastjson.GetInt(raw, "failed") > 0):
		return errors.New("the search response has failed shards, so hits may be missing; run the search again")
	}
	return nil
}

func (j *jsonReader) untilEnd(read func(first byte) error) error {
	for {
		first, err := j.peek()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = read(first)
		}
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
}

func (j *jsonReader) records() error { return j.sequence('[', ']', j.record) }

func (j *jsonReader) record() error {
	line := j.line
	raw, err := j.value()
	if err != nil {
		return err
	}
	j.item++
	return j.emit(line, j.item, raw, nil)
}

// object calls member, which reads the value, for each key.
func (j *jsonReader) object(member func(key string) error) error {
	return j.sequence('{', '}', func() error {
		raw, err := j.value()
		if err != nil {
			return err
		}
		key := strings.Trim(string(raw), `"`)
		if err := j.expect(':'); err != nil {
			return err
		}
		return member(key)
	})
}

func (j *jsonReader) sequence(opening, closing byte, read func() error) error {
	if err := j.expect(opening); err != nil {
		return err
	}
	for {
		next, err := j.peek()
		if err != nil || next == closing {
			return j.expect(closing)
		}
		if err := read(); err != nil {
			return err
		}
		if next, err = j.peek(); err != nil || next != closing {
			if err := j.expect(','); err != nil {
				return err
			}
		}
	}
}

func (j *jsonReader) expect(want byte) error {
	got, err := j.peek()
	if err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("line %d is not valid JSON: expected %q", j.line, want)
	}
	_, err = j.text.Discard(1)
	return err
}

// peek passes over white space, and returns the next byte without taking it.
func (j *jsonReader) peek() (byte, error) {
	for {
		b, err := j.text.ReadByte()
		switch {
		case err != nil:
			return 0, err
		case b == '\n':
			j.line++
		case b > ' ':
			return b, j.text.UnreadByte()
		}
	}
}

// value returns the next value, which it delimits but does not check. The result is valid
// until the next call. One that is over MaxRecordBytes is cut just past that length.
func (j *jsonReader) value() ([]byte, error) {
	if _, err := j.peek(); err != nil {
		return nil, err
	}
	j.held = j.held[:0]
	var nest nesting
	for {
		b, err := j.text.ReadByte()
		if err != nil {
			return nil, err
		}
		if nest.outside() && (b <= ' ' || strings.IndexByte(",:]}", b) >= 0) {
			if len(j.held) == 0 {
				return nil, fmt.Errorf("line %d is not valid JSON: expected a value", j.line)
			}
			return j.held, j.text.UnreadByte()
		}
		if b == '\n' {
			j.line++
		}
		// Indentation does not count against an event's size.
		if len(j.held) <= MaxRecordBytes && (nest.quoted || b > ' ' || j.held[len(j.held)-1] > ' ') {
			j.held = append(j.held, b)
		}
		if nest.take(b); nest.outside() && (b == '}' || b == ']') {
			return j.held, nil
		}
	}
}

// nesting follows the strings and brackets of JSON text.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) outside() bool { return n.depth == 0 && !n.quoted }

func (n *nesting) take(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.quoted = !n.quoted
	case n.quoted:
		n.escaped = b == '\\'
	case b == '{' || b == '[':
		n.depth++
	case b == '}' || b == ']':
		n.depth--
	}
}
