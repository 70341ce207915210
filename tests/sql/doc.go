// Package sql holds only tests. They compare the answers to generated queries and
// statements with those of a real MariaDB.
package sql
