// Package concurrency has no code. Its tests hold relkey to MariaDB's answers while others
// write, through database/sql and the Go API, from one process and from several.
package concurrency
