package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxDepth bounds the nesting of a document. A level of an event takes two or three.
const maxDepth = 64

// Canonical returns a document with sorted keys, each once, and no spaces. Two spellings of one
// document give the same bytes, and a reviewer sees exactly what capture will read.
func Canonical(document []byte) ([]byte, error) {
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil || members(parsed) == nil || !utf8.Valid(document) {
		return nil, errors.New("it is not a JSON object")
	}
	if err := checkSize(parsed, 1); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(parsed)
	return bytes.TrimSpace(out.Bytes()), err
}

// checkSize refuses what is short to write and slow to work with.
func checkSize(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("it is more than %d levels deep", maxDepth)
	}
	if number, ok := value.(json.Number); ok {
		if _, exponent, _ := strings.Cut(strings.ToLower(string(number)), "e"); len(number) > 64 || len(strings.TrimLeft(exponent, "+-0")) > 3 {
			return errors.New("a number in it has more than 64 characters, or more than 3 digits in its exponent")
		}
	}
	for _, item := range list(value) {
		if err := checkSize(item, depth+1); err != nil {
			return err
		}
	}
	for _, member := range members(value) {
		if err := checkSize(member, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}
