// Package store reads and writes rows.
//
// # Writing
//
// A write is a batch of operations, and a batch is one call of a Lua script:
//
//  1. Apply checks what needs no server, such as types and sizes (prepare.go, size.go),
//     and encodes the operations as the script's arguments (encode.go).
//  2. Package script links a script for these tables and kinds of operation, which the
//     view keeps (link.go). Small batches of concurrent callers share one call.
//  3. The script compares each table's revision with the view's. Then, for each operation,
//     it reads the old row, works out the new one, and changes the row's keys and its
//     index entries to match. It checks foreign keys, and follows cascades.
//  4. Redis has no rollback, so the script notes each change in a journal first. If anything
//     fails, it undoes them, last first, and replies with a cause. refusal.go words the error.
//
// These invariants hold:
//
//   - A batch takes effect whole or not at all. So its keys lie in one hash slot, and it is
//     not sent if the server's ACL would refuse a command that its undo needs (rights.go).
//   - Nothing is written under an outdated definition. The batch fails with ErrStale instead.
//   - ##rows lists a table's rows. A row's key that is not listed belongs to another program,
//     and is never overwritten.
//   - A batch's rows and work are bounded, since every other client waits for it.
//   - A long job notices if a failover has lost some of its writes (job.go).
//
// There are two kinds of fast path: the express lanes in front of a script (script/lanes.go),
// and package bulk. Each lists the features of tables that it can handle, leaves the same keys
// as the general path, and at any obstacle hands the work to that path.
package store
