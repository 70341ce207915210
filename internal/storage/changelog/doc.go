// Package changelog reads the log of each table's latest changes, and makes snapshots of it.
//
// # What is stored
//
// A script that changes rows ends by appending one entry to the sorted set ##log of each table
// that it has changed. The entry has the old and the new version of each row (entry.go). Its score
// is its position: the server's time in microseconds, or one more than the position before.
// The hash ##clock has the latest position of all, and that of each table, which is its head.
//
// Entries leave after ten seconds, or sooner once a table has 16 MiB of them, unless the table keeps more.
// Each names the one before it, so a reader notices a gap.
// Since positions come from the time, it also notices if a failover or
// a restore has taken back entries that it has seen.
//
// # Snapshots
//
// A [Snapshot] is a position. The reader takes it from ##clock in front of its first commands, and
// reads the heads behind every pipeline. If one has moved, it fetches the entries up to there.
// Then, for all that the pipeline has returned, one of two things holds:
//
//   - The log does not mention it. So it has not changed between the snapshot and the read.
//   - The log mentions it, and the first such entry says how it was. A [Past] keeps that.
//
// Readers write nothing and wait for nobody. On Cluster each hash slot has a clock, and so a moment,
// of its own. No write spans slots, so none is seen in part.
//
// A process fetches each entry once for all its readers ([Log]). While one of its snapshots grows
// old, the [Keeper] fetches entries before the server trims them.
//
// # Watching
//
// A [Tail] reads a log forwards, and holds back the steps of a large write until that has ended.
// With a table's [Lineage] it also reads the entries from before a change of the columns.
package changelog
