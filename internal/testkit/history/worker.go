package history

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/relkey/relkey"
)

const (
	// Values of k lie below domain, and so do the ids divided by idsPerValue.
	domain      = 12
	idsPerValue = 1e12
	// A transaction's ID is its worker's number times idsPerWorker, plus a count.
	idsPerWorker = 1e7
	// Transactions keep about this many rows in a range, which is how write skew comes about.
	wantedRows = 2
)

// Worker runs one transaction after another.
type Worker struct {
	// Number is positive, and unique among all processes. It is also the seed.
	Number int64
	Tables *Tables
	// Level is that of the transactions in SQL. Those through Transact have no choice.
	Level sql.IsolationLevel
	// AlwaysWrites is for servers that may lose writes which they have shown to readers, but
	// not acknowledged. A transaction that writes is acknowledged only once all before it are safe.
	AlwaysWrites bool
	// Note is told of a transaction before its commit, and again if its outcome becomes known.
	Note func(Entry)

	random       *rand.Rand
	begun        int64
	acknowledged []int64
	// known is the id of a row that it has met, and that may be gone.
	known int64
}

// Step runs one transaction. A conflict is no error.
func (w *Worker) Step(ctx context.Context) error {
	if w.random == nil {
		w.random = rand.New(rand.NewPCG(uint64(w.Number), 0))
	}
	run := w.runSQL
	if w.random.IntN(2) == 0 {
		run = w.runTransact
	}
	tx, err := run(ctx)
	switch {
	case err == nil:
		w.Note(Entry{*tx, Committed})
		w.acknowledged = []int64{tx.ID}
	case errors.Is(err, relkey.ErrConflict) && tx != nil:
		w.Note(Entry{*tx, Refused})
		return nil
	}
	return err
}

func (w *Worker) runSQL(ctx context.Context) (*Transaction, error) {
	open, err := w.Tables.sql.BeginTx(ctx, &sql.TxOptions{Isolation: w.Level})
	if err != nil {
		return nil, err
	}
	defer func() { _ = open.Rollback() }()
	tx := w.begin()
	if err := w.work(ctx, sqlAccess{open}, tx); err != nil {
		return tx, err
	}
	return tx, open.Commit()
}

func (w *Worker) runTransact(ctx context.Context) (tx *Transaction, err error) {
	err = w.Tables.db.Transact(ctx, func(ctx context.Context) error {
		if tx != nil {
			w.noteRepeated(*tx)
		}
		tx = w.begin()
		return w.work(ctx, w.Tables, tx)
	})
	return tx, err
}

// noteRepeated notes an attempt that Transact has given up. It too must have seen one moment.
func (w *Worker) noteRepeated(tx Transaction) {
	w.Note(Entry{tx, Refused})
	if !w.AlwaysWrites {
		reader := w.begin()
		reader.Reads = tx.Reads
		w.Note(Entry{*reader, Committed})
	}
}

func (w *Worker) begin() *Transaction {
	w.begun++
	return &Transaction{ID: w.Number*idsPerWorker + w.begun, After: w.acknowledged}
}

func (w *Worker) work(ctx context.Context, a access, tx *Transaction) (err error) {
	for _, read := range w.chooseReads() {
		if read.Rows, err = a.read(ctx, read); err != nil {
			return err
		}
		tx.Reads = append(tx.Reads, read)
	}
	for _, write := range w.chooseWrites(tx) {
		found, err := a.write(ctx, write, tx.ID)
		if err != nil {
			return err
		}
		if found {
			tx.Writes = append(tx.Writes, write)
		}
	}
	if len(tx.Writes) > 0 {
		err = a.sign(ctx, tx.ID)
	}
	w.Note(Entry{*tx, Unknown})
	return err
}

// chooseReads starts with a range of k, and may go on with ranges and keys.
func (w *Worker) chooseReads() []Read {
	reads := make([]Read, 1+w.random.IntN(3))
	for i := range reads {
		low := w.random.Int64N(domain)
		switch kind := w.random.IntN(3); {
		case i == 0 || kind == 0:
			reads[i] = Read{Column: "k", Low: low, High: low + w.random.Int64N(3)}
		case kind == 1:
			reads[i] = Read{Column: "id", Low: low * idsPerValue, High: (low+2)*idsPerValue - 1}
		default:
			reads[i] = Read{Column: "id", Low: w.known, High: w.known}
		}
	}
	return reads
}

// chooseWrites fills or thins the range that was read first, and may move a row that was read last.
func (w *Worker) chooseWrites(tx *Transaction) []Write {
	if !w.AlwaysWrites && w.random.IntN(4) == 0 {
		return nil
	}
	first, last := tx.Reads[0], tx.Reads[len(tx.Reads)-1]
	write := Write{ID: w.random.Int64N(domain)*idsPerValue + tx.ID, K: first.Low}
	if len(first.Rows) >= wantedRows {
		write = w.chooseChange(first.Rows)
		write.Deletes = w.random.IntN(3) > 0
	}
	writes := []Write{write}
	others := slices.DeleteFunc(slices.Clone(last.Rows), func(row Row) bool { return row.ID == write.ID })
	if len(others) > 0 && w.random.IntN(2) == 0 {
		writes = append(writes, w.chooseChange(others))
	}
	w.known = writes[len(writes)-1].ID
	return writes
}

func (w *Worker) chooseChange(rows []Row) Write {
	row := rows[w.random.IntN(len(rows))]
	return Write{ID: row.ID, K: w.random.Int64N(domain), Replaces: row.Version}
}
