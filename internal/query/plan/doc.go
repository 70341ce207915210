// Package plan turns a logical statement into a tree of nodes that package exec runs.
// It sends nothing to a server: definitions and index sizes come from a [Context].
//
// # Frames and seeds
//
// All nodes of a statement work on one kind of row, the frame, which has a slot for
// each column, subquery and aggregate that the statement uses. A node is given a
// batch of frames, its seeds, and extends each to any number of frames. So a join,
// an outer join and a correlated subquery are the same thing: a node that is seeded
// with the rows of another. The batches are what saves round trips. For
//
//	SELECT s.note FROM sale s JOIN customer c ON c.id = s.customer WHERE c.city = 1
//
// a [Join] takes frames from a [Scan] of the index on city, and seeds a Scan of sale with
// them, whose [Path] has the slot of c.id as its [Key].
//
// # From a statement to a plan
//
// [Build] goes through these steps for each SELECT, which is called a block:
//
//  1. Bind (bind_*.go, scope.go). Names become slots, by MariaDB's rules. FROM becomes a
//     region: tables that may be read in any order, and conditions. The optional side of an
//     outer join is a region within it. A simple view is merged into its reader (view.go).
//  2. Rewrite (rewrite.go). An outer join becomes an inner one if a condition drops the rows
//     that it would add, and conditions are copied into derived tables.
//  3. Analyse the conditions (condition.go, classes.go). They are split at AND, each part
//     yields the terms that an index could serve, and constants pass along equalities.
//  4. List the ways to read each table (access.go, near.go, partition.go), with their costs.
//  5. Choose the join order, called a route (join.go, step.go, order.go). The first table
//     that yields several rows decides the order of the result, and so whether a LIMIT can
//     stop early. The candidates for it are compared, and the other tables follow greedily.
//  6. Try set algebra (membership.go, driver.go). Sets, bitmaps or a subquery may list a
//     column's values more cheaply, and then the tables are read by look-up.
//  7. Make the nodes (build.go, line.go): the joins, then grouping, DISTINCT, order and
//     limit. A count or an extreme may come from an index alone (summary.go).
//
// Costs are in rows fetched. Sizes take a round trip, so the executor first plans with
// guesses, and asks the server and plans again only if [Plan.Sized] says that they matter.
//
// # Invariants
//
//   - Sizes change the cost of a plan, never its answer.
//   - A path may find too many rows, never too few. A Scan checks each row against its
//     filter, also for the conditions that its paths serve, since a row can change between
//     the read of an index and its own. A [Count], or an OFFSET taken by rank, needs a path
//     that finds exactly the wanted rows.
//   - An index is used only once it is fully built, and only for a comparison that orders
//     values as the index does.
//   - The indexes lack a transaction's own writes. For a table that has some ([Context.Dirty]),
//     no plan relies on their order, their counts or set algebra.
//   - A plan is cached and shared. It is right for all arguments of the same types that pass
//     its [Plan.Guards], unless it is [Plan.Narrow] or [Plan.Settles] with them.
//
// The files in testdata show the plans of sample statements. After a change of the planner,
// go test -update rewrites them, and their diff shows what it did.
package plan
