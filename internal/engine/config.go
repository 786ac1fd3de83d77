package engine

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"text/template"
)

// The files that each start writes into the engine's folder, from the
// templates of the same names.
const (
	configFile = "config.xml"
	usersFile  = "users.xml"
	bootFile   = "boot.sql"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"sha256": func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) },
}).ParseFS(templateFiles, "templates/*"))

// plainName matches what is safe both as an SQL name and as an XML element.
var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (o Options) validate() error {
	if o.Dir == "" {
		return errors.New("no folder is given")
	}
	if len(o.Databases) == 0 {
		return errors.New("no database is given")
	}
	if o.WriterPassword == "" || o.ReaderPassword == "" || o.PlatformPassword == "" {
		return errors.New("each user needs a password")
	}
	for _, name := range slices.Concat(o.Databases, o.ReaderTables, o.SharedTables, o.BITables) {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%q is not a plain database or table name", name)
		}
	}
	return nil
}

func writeConfig(o Options, port string) error {
	data := struct {
		Options
		Host, Port                                   string
		WriterUser, ReaderUser, PlatformUser, BIUser string
	}{o, loopback, port, WriterUser, ReaderUser, PlatformUser, BIUser}
	for _, name := range []string{configFile, usersFile, bootFile} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, data); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(o.Dir, name), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}
