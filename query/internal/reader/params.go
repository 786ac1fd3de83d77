package reader

import (
	"strconv"
	"strings"
	"time"
)

// Params collects the values of one statement. Each method binds a value and returns the SQL that stands
// for it, so a value never becomes part of a statement's text. The zero Params is ready.
type Params struct {
	names map[string]string // a value as the server reads it → its parameter's name
}

// The server reads a parameter as escaped text, in which a bare tab or newline ends the value.
var escaper = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

func (p *Params) bind(sqlType, text string) string {
	if p.names == nil {
		p.names = map[string]string{}
	}
	name, ok := p.names[text]
	if !ok {
		name = "p" + strconv.Itoa(len(p.names))
		p.names[text] = name
	}
	return "{" + name + ":" + sqlType + "}"
}

// MaxValue is the most bytes in one bound value. The server takes 128 KB for a parameter, and escaping can make six bytes of one.
const MaxValue = 16_000

// String binds any bytes.
func (p *Params) String(v string) string { return p.bind("String", escaper.Replace(v)) }

// Strings binds a list, which suits the right side of IN. A long one is bound in parts.
func (p *Params) Strings(list []string) string {
	quoted, size := make([]string, len(list)), 0
	for i, v := range list {
		if size += len(v) + len(`'',`); size > MaxValue && i > 0 {
			return "arrayConcat(" + p.Strings(list[:i]) + ", " + p.Strings(list[i:]) + ")"
		}
		quoted[i] = "'" + escaper.Replace(v) + "'"
	}
	return p.bind("Array(String)", "["+strings.Join(quoted, ",")+"]")
}

// Int binds a whole number.
func (p *Params) Int(v int64) string { return p.bind("Int64", strconv.FormatInt(v, 10)) }

// Time binds an instant, to the millisecond.
func (p *Params) Time(t time.Time) string {
	return "fromUnixTimestamp64Milli(" + p.Int(t.UnixMilli()) + ", 'UTC')"
}

func (p *Params) values() map[string]string {
	values := map[string]string{}
	if p != nil {
		for text, name := range p.names {
			values[name] = text
		}
	}
	return values
}
