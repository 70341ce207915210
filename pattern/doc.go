// Package pattern holds what the packages below it share. Each of them is one
// everyday use of Redis: a lock, a queue, a leaderboard and so on.
//
// They follow the same rules:
//
//   - New takes a database, a name and an Options struct. It sends nothing to
//     the server. What it returns is safe for concurrent use and needs no Close.
//   - Options that decide what the data means are stored with it. A call with
//     others follows them or fails with ErrSchema.
//   - A write fails with ErrUnsupported if its context carries a transaction,
//     except that pushes and changes of timers join it.
//   - So does one whose data the server's maxmemory-policy can evict. Caches and
//     tokens work under any policy.
//   - A call is atomic and takes one round trip, unless its comment says that it
//     waits or pages.
//   - The server's clock decides what "now" is. Durations are rounded up to whole
//     milliseconds.
//   - A payload of a string or []byte type is stored as it is, any other as JSON.
//     There a string must be UTF-8, and a number that is decoded into an
//     interface arrives as a json.Number.
//   - The hook of relkey.WithHook is told of each call.
//   - Errors match the kinds in package relkey: ErrInvalid for a wrong argument,
//     ErrNotFound for an absent item, ErrLimit for a request that is too large,
//     ErrDamaged for a key that holds something else, and ErrOutcomeUnknown for a
//     write whose reply was lost.
package pattern
