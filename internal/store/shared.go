package store

// Shared reports whether the database is PostgreSQL, which several servers may share.
func (db *DB) Shared() bool { return db.postgres() }
