// Package catalog keeps table definitions in Redis, and changes them while other
// processes read and write.
//
// # What is stored
//
// The hash ##catalog has an entry for each table: its definition, and any work on it that
// is unfinished (snapshot.go). The hash ##version has a random revision for each table, and
// a version for the whole catalog that only rises.
//
// A client keeps a snapshot of both. Each read and write names the revision that it was
// made for, and the server turns it away if that has moved. [Catalog.Do] then loads a new
// snapshot and tries again. So nobody has to be told of a change, and once a change is
// committed, no write under the old definition can follow it.
//
// # How it changes
//
// Every change goes through one function, change. It edits a copy of the entries, checks
// that they fit together, and commits them by compare-and-set on the version (commit.go).
// A change that touches rows is a job: a few such commits, with many small steps between.
//
//	in place    online.go     writers start to keep the new columns and indexes; the older
//	                          rows get them (backfill.go); the definition switches; what was
//	                          dropped is removed (leftovers.go)
//	by a copy   rebuild.go    writers wait; the rows are copied into a Load
//	a Load      load.go       a table is filled where nobody sees it; the definition switches
//	                          (publish.go); the old rows go and the new move in (settle.go)
//	drop        tables.go     the definition goes; then the rows (settle.go)
//	adoption    adopt.go      the missing entries are built; the definition appears
//
// # Invariants
//
//   - A job has one switch. Users see the table as it was before it, or as it is after.
//   - A job's state is in its entry, so whoever meets an unfinished one can finish or cancel
//     it. A lease (lease.go) only spares others wasted work; no result depends on it.
//   - Writers keep an index before it is built, and stop adding to it before it is emptied.
//   - A server may lose its latest writes. So the commit that ends a phase requires proof
//     that the phase's steps are all there: their count, or that no key is left to do.
//   - An entry that this release does not fully understand is never rewritten (refused.go).
//   - No client of format 1 writes after this release has (format.go).
package catalog
