package servertest

import (
	"context"
	"database/sql"
	"testing"

	_ "github.com/go-sql-driver/mysql" // The driver "mysql".
	_ "github.com/jackc/pgx/v5/stdlib" // The driver "pgx".
)

// Database is an empty database on a shared SQL server.
type Database struct {
	// Driver and DSN are the arguments for sql.Open.
	Driver, DSN string
	// URL is the mysql:// or postgres:// form.
	URL  string
	Name string
}

// Open returns a pool that closes when the test ends.
func (d Database) Open(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(d.Driver, d.DSN)
	check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// create makes a database with a new name, through the existing one named admin.
func create(t testing.TB, locate func(name string) Database, admin string) Database {
	t.Helper()
	db, name := locate(admin).Open(t), Namespace(t)
	_, err := db.ExecContext(context.Background(), "CREATE DATABASE "+name)
	check(t, err)
	check(t, db.Close())
	return locate(name)
}
