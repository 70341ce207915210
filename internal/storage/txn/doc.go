// Package txn gives transactions. One keeps its writes in the client, where its own reads see
// them, and sends them when it commits. The server's script decides every constraint; this package
// only foresees its decisions (write.go), so that a statement fails where MariaDB's would.
//
// # Reading
//
// A transaction reads at a snapshot, and remembers what it has read: rows that it got by key as
// pins, and index ranges as a footprint for each table. Before each statement the snapshot moves up to
// the present, if nothing that was read has changed. So a transaction sees one moment, and a late one.
//
// # Committing
//
// The commit's script compares each pin with the stored row, and looks in the change log for changes
// that disturb a footprint. If there are none, all that was read still holds at the moment of the
// writes. That makes transactions serializable. One that only reads has nothing to check.
//
// # Locking
//
// With Options.Locks, a statement that writes, or that asks for it, also locks what it has read
// (statement.go). It runs first, and then takes its locks. If anything has changed meanwhile it runs
// again, now with nobody in its way. Others then wait, and the commit's checks pass.
// But as long as all its reads are locking reads by key, a transaction locks and reads in one call,
// and has no snapshot (present.go). The commit's call frees the locks.
// Ranges and the rows that are on their way into them wait for each other (ranges.go).
//
// Below Serializable, plain reads are not remembered. They have a snapshot apart: one for the whole
// transaction under RepeatableRead, and one each under ReadCommitted.
package txn
