// Package lock makes transactions wait for each other, across processes.
//
// Locks only schedule. A commit checks what its transaction has read whether or not it held
// locks, so one that is lost can cause a conflict, and never a wrong result.
//
// # What is stored
//
// The locks of one table are one hash, which exists only while there are any:
//
//	NAME          a queue of requests, each a mode, an owner's token and a space
//	until TOKEN   when that owner's lease runs out, in Unix milliseconds
//	note TOKEN    the index ranges that the owner has locked
//	wish TOKEN    those that it waits to lock, and until when new writers give way to that
//	rows TOKEN    the indexed values of the rows that it has inserted or moved, and not committed
//
// A request is granted once no live request before it conflicts with it. So waiters are served
// in order, and releasing a lock hands it to the next. The name Whole stands for the table: each
// owner first queues there with an intention, as in InnoDB, which is what a table lock waits for.
//
// An owner renews its leases while it is open. Those of a dead process run out, and its requests
// are then passed over. No key has a Redis TTL, which would let a full server evict it.
//
// # Waiting
//
// A waiter asks again after a pause, or as soon as the owner before it lets go, if that is in the
// same process. One that has waited a while enters its blockers in the namespace's ##waits. If that
// closes a cycle it fails with ErrDeadlock, and the others go on.
package lock
