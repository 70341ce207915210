package relkey

import (
	"context"

	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/core"
)

// Problem is one piece of damage that [DB.Verify] or [DB.Repair] has found.
type Problem struct {
	// Kind is the class of damage, such as "missing entry". docs/maintenance.md lists them.
	Kind string
	// Table, Index and Column are SQL names, and empty where they do not apply.
	// Index also names a foreign key.
	Table, Index, Column string
	// Key is the Redis key.
	Key     string
	Message string
	// Repairable says that the rows tell what is right, and Repaired that it was put so.
	Repairable, Repaired bool
}

// String returns the problem on one line, as relkey verify prints it.
func (p Problem) String() string { return verify.Problem(p).String() }

// Verify checks the named tables, or all: every index entry against its row and
// back, unique values, foreign keys, stored values, key types and id counters. It
// changes nothing, works in short server calls, and raises no false alarm beside
// writers. Damage is no error: it is the result, which an error cuts short.
func (db *DB) Verify(ctx context.Context, tables ...string) ([]Problem, error) {
	return db.verify(ctx, "Verify", tables, false)
}

// Repair is Verify that also mends what can be derived from the rows. It never
// deletes a row or guesses a value. Damage that is left has Repaired unset.
func (db *DB) Repair(ctx context.Context, tables ...string) ([]Problem, error) {
	return db.verify(ctx, "Repair", tables, true)
}

func (db *DB) verify(
	ctx context.Context, operation string, tables []string, repair bool,
) (problems []Problem, err error) {
	o := verify.Options{Repair: repair, Report: func(p verify.Problem) error {
		problems = append(problems, Problem(p))
		return nil
	}}
	err = observe(ctx, (*core.DB)(db), operation, "", func(ctx context.Context) error {
		if err := core.RefuseInTransaction(ctx, operation, ""); err != nil {
			return err
		}
		_, err := verify.Tables(ctx, (*core.DB)(db).Catalog(), tables, o)
		return err
	})
	return problems, err
}
