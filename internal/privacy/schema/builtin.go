package schema

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
)

//go:embed builtin/*.json
var files embed.FS

// Builtin is a schema of the built-in taxonomy.
type Builtin struct {
	Name, Version string
	Document      []byte
	*Schema
}

// Builtins returns the taxonomy, sorted by name. Callers must not change it.
// No built-in schema requires a field, or restricts one.
func Builtins() []Builtin { return builtins() }

var builtins = sync.OnceValue(func() []Builtin {
	names, _ := fs.Glob(files, "builtin/*.json") // it fails only for a bad pattern
	list := make([]Builtin, len(names))
	for i, file := range names {
		b := &list[i]
		b.Name, b.Version = strings.TrimSuffix(path.Base(file), ".json"), "1"
		var err error
		if b.Document, err = files.ReadFile(file); err == nil {
			b.Schema, err = Read(b.Document)
		}
		if err != nil {
			panic(fmt.Sprintf("built-in schema %s: %v", file, err))
		}
	}
	return list
})

// ClassOf returns the event class that a name's first part makes plain, or "".
func ClassOf(name string) string {
	switch prefix, _, _ := strings.Cut(name, "."); prefix {
	case "discovery", "search", "offer", "property", "page":
		return "discovery"
	case "proposal", "booking_funnel", "post_booking", "partner_intent", "system_health":
		return prefix
	}
	return ""
}
