// Package relkey keeps relational tables in plain Redis or Valkey.
//
// [Open] connects, and [Define] ties a struct to a table:
//
//	type User struct {
//		ID     int64  `relkey:"id,pk,auto"`
//		Name   string `relkey:"name,unique"`
//		Logins int64  `relkey:"logins,score"`
//	}
//
//	db, err := relkey.Open(ctx, "redis://localhost:6379")
//	users, err := relkey.Define[User](ctx, db, "user")
//	err = users.Insert(ctx, &User{Name: "ada"})
//	ada, err := users.By("name").Patch(ctx, "ada", relkey.Add("logins", 1))
//	top, err := users.OrderByDesc("logins").Limit(10).All(ctx)
//
// A [Table] reads and writes rows by key, each call in one round trip. A write
// changes the row and all its indexes, or nothing. A [Query] finds rows by
// [Condition], a [Relation] connects two tables, and [DB.Transact] makes several
// calls atomic. All of them are safe for concurrent use.
//
// Columns are named as in the table, not as in Go, and the members of a JSON column as in
// "address.city". A [Column] lets the compiler check names and values. A column's value is any Go
// value that a field of that column could hold, or nil for NULL. Where a call
// takes several values, a slice stands for its elements.
//
// A failure matches one of the Err variables with errors.Is, unless it comes from
// the context or the connection. An [*Error] gives its table, index and column.
package relkey
