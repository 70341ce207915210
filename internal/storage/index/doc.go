// Package index is the home of each kind of index: what a write does to it, which values
// it refuses, and how it is read.
//
// An index maps values of some columns to the primary keys of the rows that have them. One
// such pair is an entry. The kinds differ in the Redis structure that holds the entries:
//
//	primary  one sorted set of all primary keys, in order; it lists the table's rows
//	unique   a string per value, which holds the primary key
//	set      a set of primary keys per value
//	sorted   one sorted set whose members are the values and the primary key, in order
//	score    one sorted set of primary keys, scored by the value
//	geo      the same, scored by the point's geohash
//	bitmap   per value, strings with a bit per id, and a sorted set that lists those chunks
//
// Any declared index can also have a mirror: a hash, a set or sorted sets in the shape that
// another program reads. It is kept, built and verified like the others, and never read.
//
// # Traits and maintainers
//
// A kind has two halves. Its facts are its [schema.Traits]: the tag and SQL words that declare
// it, the columns that it takes, its key names and Redis type, its order and its cost. They
// lie below this package, since definitions are checked and keys are named by them. The
// planner, verify and the bulk loader also go by traits.
//
// Its behavior is its maintainer, in the file of its name here. Beside that, lua/upkeep has
// the Lua that moves a row's entry.
//
// # Upkeep
//
// The write script reads the stored row and works out its old and new entry, `was` and `is`.
// Either is false if there is none. The kind's "move" template, filled in from a [Change],
// is the statement that gets from one to the other. It must keep three rules, because a
// failed write is undone by running the same statement with the two swapped:
//
//   - It adds before it removes, since a full server refuses a script only when its first
//     write grows memory.
//   - No command destroys a key of another type.
//   - It names any unusual command in the maintainer, so that a user whose ACL could not undo
//     the write is refused before it starts.
//
// [Entries] is the same calculation in Go. Verify compares and repairs with it, and the
// store's model test holds the Lua to it.
//
// # Reading
//
// A kind's access, in KIND_cursor.go, turns a [Range] into cursors and counts. A cursor sends
// nothing itself: it says which requests read its next page, and parses the replies. So
// [Session.Fill] moves many cursors in one round trip, merge.go combines those of several
// partitions, and EXPLAIN prints the very requests that would be sent. The setexpr files
// intersect, unite and subtract the keys of set and bitmap indexes. Package read connects a
// [Session] to the server, and fetches the rows.
//
// The server shows the present, and a statement reads a snapshot. So each cursor passes its replies
// through the table's [History], which knows the entries that have come and gone since. At the same
// place it adds what it has covered to the transaction's [Footprint], which the commit checks.
//
// # Adding a kind
//
//  1. Add its name and traits to the list in base/schema/kinds.go. Struct tags, index
//     comments, key names, catalog features and access paths follow from them.
//  2. Here, write KIND.go, KIND_cursor.go and lua/upkeep/KIND.lua, and add the maintainer to
//     maintainers. A test fails while a kind lacks one.
//
// That is all for a kind whose traits can be said with the existing fields. The fast paths of
// packages script and bulk list the kinds that they know, so they leave a new one to the general
// path. A new order also needs an access path in query/plan, and a new form of key needs its
// name in storage/keys and its check in admin/verify.
package index
