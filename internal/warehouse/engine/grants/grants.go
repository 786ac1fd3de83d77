// Package grants describes the ClickHouse users that Peerlens needs, and writes them as SQL or as a users.xml fragment.
// The built-in engine gets its readers from the same fragment, so every test runs under what the operator is given.
package grants

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
)

// tenantFilter is the reader's row filter.
const tenantFilter = "tenant_id = getSetting('log_comment') AND getSetting('log_comment') != ''"

type setting struct {
	Name  string
	Value int
}

// readerSettings are the profile of both readers.
var readerSettings = []setting{
	// A question's filter values can be personal.
	{"log_queries", 0},
	// The cache would be shared by tenants, whose row filters read alike.
	{"use_query_condition_cache", 0},
	{"allow_ddl", 0},
	// A query may change settings, which is how it names its tenant.
	{"readonly", 2},
}

// Login is a user. Only the SHA-256 of its password is ever written.
type Login struct{ User, Password string }

func (l Login) hash() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(l.Password))) }

// Access is the users of one server. Its methods other than Check expect that Check has passed.
type Access struct {
	// Databases are the shared one, then those that dedicated placements may come to use. None need exist.
	Databases []string
	// TenantTables have a tenant_id column. Readers see all rows of SharedTables.
	TenantTables, SharedTables []string
	// Reader sees the rows of the tenant in its query's log_comment, and Platform those of all tenants.
	Writer, Reader, Platform Login
	// WriterExists leaves the writer's definition and grants to someone else.
	WriterExists bool
	// Cold adds the writer's rights for cold storage, one of which older servers do not know.
	Cold bool
	// Network is where the users of the XML form may connect from.
	Network string
}

// plainName matches what is safe both between backquotes and as an XML element.
var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// Check refuses names that cannot be written safely, and a writer that should not be made.
func (a Access) Check() error {
	users := []string{a.Writer.User, a.Reader.User, a.Platform.User}
	for _, name := range slices.Concat(users, a.Databases, a.TenantTables, a.SharedTables) {
		if !plainName.MatchString(name) {
			return fmt.Errorf("%q is not a plain name for a user, database or table: use letters, digits, _ and -", name)
		}
	}
	if slices.Contains(users[1:], a.Writer.User) {
		return fmt.Errorf("the writer cannot be %s, which is the name of a reader", a.Writer.User)
	}
	if !a.WriterExists && a.Writer.Password == "" {
		return fmt.Errorf("the writer %s needs a password", a.Writer.User)
	}
	return nil
}

// tables returns the full name of each of names in each database.
func (a Access) tables(names []string) (full []string) {
	for _, database := range a.Databases {
		for _, name := range names {
			full = append(full, quote(database)+"."+quote(name))
		}
	}
	return full
}

func (a Access) readerRights() []string {
	// In XML, a user with no grant listed would get them all.
	rights := []string{"SELECT ON system.one"}
	for _, table := range a.tables(slices.Concat(a.TenantTables, a.SharedTables)) {
		rights = append(rights, "SELECT ON "+table)
	}
	return rights
}

func (a Access) writerRights() (rights []string) {
	for i, database := range a.Databases {
		// joinGet, with which a rewrite looks up new values, needs dictGet.
		// Some versions need ALTER MOVE PARTITION for a move to replicated tables, and others do without.
		kinds := "SELECT, INSERT, ALTER UPDATE, ALTER DELETE, ALTER ADD COLUMN, ALTER MODIFY COLUMN, ALTER ORDER BY, ALTER MOVE PARTITION, " +
			"OPTIMIZE, CHECK, dictGet, CREATE DATABASE, CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW, SYSTEM WAIT LOADING PARTS, SYSTEM SYNC REPLICA"
		if a.Cold {
			kinds += ", ALTER SETTINGS"
		}
		if i > 0 {
			kinds += ", DROP DATABASE"
		}
		rights = append(rights, kinds+" ON "+quote(database)+".*")
	}
	for _, table := range []string{"parts", "detached_parts", "mutations", "processes", "replicas"} {
		rights = append(rights, "SELECT ON system."+table)
	}
	if a.Cold {
		rights = append(rights, "SELECT ON system.storage_policies", "SELECT ON system.events", "SYSTEM WAIT BLOBS CLEANUP ON *.*")
	}
	for _, engine := range []string{"MergeTree", "ReplacingMergeTree", "ReplicatedMergeTree", "ReplicatedReplacingMergeTree", "Join"} {
		rights = append(rights, "TABLE ENGINE ON "+engine)
	}
	return rights
}

func quote(name string) string { return "`" + name + "`" }
