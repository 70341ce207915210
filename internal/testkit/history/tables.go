package history

import (
	"context"
	"database/sql"
	"errors"

	"github.com/relkey/relkey"
)

// access is a way to reach the tables within a transaction.
type access interface {
	read(ctx context.Context, r Read) ([]Row, error)
	// write reports whether the row was there to change.
	write(ctx context.Context, w Write, version int64) (found bool, err error)
	// sign leaves a transaction's ID behind, which settles an unknown outcome.
	sign(ctx context.Context, id int64) error
}

type signature struct {
	ID int64 `relkey:"id,pk"`
}

// Tables are the workload's tables, as one client has them.
type Tables struct {
	db         *relkey.DB
	sql        *sql.DB
	rows       *relkey.Table[Row]
	signatures *relkey.Table[signature]
}

// Define creates the tables unless they exist. The pool must lead to the same database.
func Define(ctx context.Context, db *relkey.DB, pool *sql.DB) (*Tables, error) {
	rows, err := relkey.Define[Row](ctx, db, "register")
	if err != nil {
		return nil, err
	}
	signatures, err := relkey.Define[signature](ctx, db, "signature")
	return &Tables{db, pool, rows, signatures}, err
}

func (t *Tables) read(ctx context.Context, r Read) ([]Row, error) {
	if r.Column != "id" || r.Low != r.High {
		return t.rows.Where(relkey.Between(r.Column, r.Low, r.High)).All(ctx)
	}
	row, err := t.rows.Get(ctx, r.Low)
	if errors.Is(err, relkey.ErrNotFound) {
		return nil, nil
	}
	return []Row{row}, err
}

func (t *Tables) write(ctx context.Context, w Write, version int64) (bool, error) {
	row := &Row{w.ID, w.K, version}
	switch {
	case w.Deletes:
		return true, t.rows.Delete(ctx, w.ID)
	case w.Replaces != 0:
		return true, t.rows.Update(ctx, row)
	}
	return true, t.rows.Insert(ctx, row)
}

func (t *Tables) sign(ctx context.Context, id int64) error {
	return t.signatures.Insert(ctx, &signature{id})
}

type sqlAccess struct{ tx *sql.Tx }

func (a sqlAccess) read(ctx context.Context, r Read) ([]Row, error) {
	query, args := "SELECT id, k, version FROM register WHERE k BETWEEN ? AND ?", []any{r.Low, r.High}
	if r.Column == "id" && r.Low == r.High {
		query, args = "SELECT id, k, version FROM register WHERE id = ?", args[:1]
	} else if r.Column == "id" {
		query = "SELECT id, k, version FROM register WHERE id BETWEEN ? AND ?"
	}
	answer, err := a.tx.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	var rows []Row
	for answer.Next() {
		var row Row
		if err := answer.Scan(&row.ID, &row.K, &row.Version); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, answer.Err()
}

func (a sqlAccess) write(ctx context.Context, w Write, version int64) (bool, error) {
	statement, args := "INSERT INTO register (id, k, version) VALUES (?, ?, ?)", []any{w.ID, w.K, version}
	if w.Deletes {
		statement, args = "DELETE FROM register WHERE id = ?", args[:1]
	} else if w.Replaces != 0 {
		statement, args = "UPDATE register SET k = ?, version = ? WHERE id = ?", []any{w.K, version, w.ID}
	}
	result, err := a.tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	changed, err := result.RowsAffected()
	return changed > 0, err
}

func (a sqlAccess) sign(ctx context.Context, id int64) error {
	_, err := a.tx.ExecContext(ctx, "INSERT INTO signature VALUES (?)", id)
	return err
}
