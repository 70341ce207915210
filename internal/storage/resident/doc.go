// Package resident keeps the decoded rows and the indexes of often-read tables in the process, and never
// lets a statement see them stale. Package read decides which of a statement's reads they serve.
//
// # Versions
//
// [Rows] is one table at one head of its change log, and never changes. It has a B-tree for each index
// that it [Keeps], whose entries lead straight to the rows. The next version copies the trees on write and
// applies the log's entries, so a statement keeps its moment for as long as it likes, with no lock.
//
// # Never stale
//
// A revision and a head name a table's content: positions come from the server's time, each entry names
// the one before it, and all that the log cannot describe changes the revision or leaves a gap. So a
// statement first asks the server for those two, and then uses just the version that has them.
//
//   - A statement on its own takes a [Reading]: one round trip for all its tables, shared with concurrent
//     callers and sent after they have asked. It brings the new entries of the tables that are being written.
//     If the statement also reads Redis, its snapshot starts at that reading.
//   - A statement that has a snapshot already, as in a transaction, takes the version of that snapshot
//     ([Table.At]). If no recent version is that one, the old rows from the snapshot's past are put back.
//
// A copy is dropped when its revision has changed, its log has a gap, or the server's head is not one that
// follows from its own, as after a failover, a restore or FLUSHALL. During a large write a reading
// gives nothing, and the statement waits like any other. Whatever goes wrong, the table is read from Redis.
//
// Rows that expire, and keys that other programs write, change with no entry in the log. So tables
// whose rows expire are never resident, and adopted ones only if [Options] asks for it.
//
// # Which tables
//
// Reading from Redis earns a table credit, and it is loaded once that has cost as much as loading
// would (policy.go). The load reads one snapshot, in the background. Each second [Tables.Tend] brings
// the copies up to date, and lets go of those that nobody reads, or that cost more to keep up than they save.
// All count against one [Budget].
package resident
