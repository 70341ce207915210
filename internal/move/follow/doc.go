// Package follow keeps tables in step with a live MySQL, MariaDB or PostgreSQL.
//
// # Mechanism
//
// A follower first takes a snapshot: it reads the source's tables as of one position in
// the source's log, and makes the copy equal to them (snapshot.go, compare.go). Then it
// streams the log from that position:
//
//	source's log -> feed.Source -> queue -> applier -> Redis
//
// A feed.Source (packages mysql and postgres) turns the log into row changes. The queue
// cuts them into pieces, each a transaction or a part of a large one. The applier gathers
// the pieces that are waiting into one write (apply.go, drain.go).
//
// All that a follower remembers is its checkpoint, one hash in Redis (checkpoint.go). It has
// the position reached, the manifest of what was copied, the reason why the copy is stale,
// if it is, and a lease. The process that holds the lease works, and others stand by.
//
// # Invariants
//
//   - Rows and position change together. Each write carries the position that it starts
//     from and the one that it reaches, and one script stores the rows and the latter.
//   - A write is refused unless it starts from the stored position and its sender holds
//     the lease. So no change is applied twice, and a write that a failover has lost is
//     noticed by the next one.
//   - The source hears only of positions that Redis has stored, so it keeps the log that
//     is still needed.
//   - While the copy is between two states of the source, as during a snapshot or inside
//     a large transaction, the checkpoint says that it is stale.
//
// # Recovery
//
// A crash, a lost reply and a second follower all have one answer: read the position, and
// go on from there. Whatever the row changes cannot express, such as a purged log or most
// schema changes, has one answer too: a feed.ResyncError, which drops the position and so
// leads to a new snapshot. Run repeats this until an error comes that will not pass.
package follow
