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

	"peerlens/internal/warehouse/engine/bucket"
	"peerlens/internal/warehouse/engine/grants"
)

// The files that each start writes into the engine's folder, from the
// templates of the same names.
const (
	configFile = "config.xml"
	usersFile  = "users.xml"
	bootFile   = "boot.sql"
)

// readersFile is written by package grants, as for any other server.
const readersFile = "users.d/readers.xml"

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

func writeConfig(o Options, port string, gateway *bucket.Gateway) error {
	data := struct {
		Options
		Host, Port, WriterUser, BIUser, Cold, ColdFolder string
		Gateway                                          *bucket.Gateway
	}{o, loopback, port, WriterUser, BIUser, Cold, bucket.DiskFolder, gateway}
	for _, name := range []string{configFile, usersFile, bootFile} {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, name, data); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(o.Dir, name), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return writeReaders(o)
}

func writeReaders(o Options) error {
	text, err := grants.Access{
		Databases: o.Databases, TenantTables: o.ReaderTables, SharedTables: o.SharedTables, WriterExists: true, Network: loopback,
		Reader:   grants.Login{User: ReaderUser, Password: o.ReaderPassword},
		Platform: grants.Login{User: PlatformUser, Password: o.PlatformPassword},
	}.XML()
	if err != nil {
		return err
	}
	path := filepath.Join(o.Dir, readersFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}
