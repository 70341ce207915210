// Package history runs random transactions, notes what each has read and written, and
// checks that some serial order explains it all.
//
// Every write gives its row a version that no other has, and names the version that it
// replaces. So the notes tell which transactions must come before which, as in Adya's
// dependency graph, and a cycle in that graph proves that there is no serial order.
package history

// Row is one version of a row. An id is inserted once, and deleted at most once.
type Row struct {
	ID int64 `relkey:"id,pk"`
	K  int64 `relkey:"k,index"`
	// Version is the ID of the transaction that wrote it.
	Version int64 `relkey:"version"`
}

// Read is a query for the rows whose Column, id or k, lies from Low to High, with its answer.
type Read struct {
	Column    string
	Low, High int64
	Rows      []Row
}

func (r Read) matches(row Row) bool {
	value := row.K
	if r.Column == "id" {
		value = row.ID
	}
	return r.Low <= value && value <= r.High
}

// Write is a change of one row.
type Write struct {
	ID, K int64
	// Replaces is the version that the transaction had read, or 0 for an insert.
	Replaces int64
	Deletes  bool
}

// Transaction is what a client has done: first its reads, and then its writes, each to another row.
type Transaction struct {
	// ID is positive.
	ID int64
	// After are the transactions that had been acknowledged when it began.
	After  []int64
	Reads  []Read
	Writes []Write
}
