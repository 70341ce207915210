package relkey_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type document struct {
	ID      int64 `relkey:"id,pk,auto"`
	Body    string
	Version int64
	Created time.Time  `relkey:",created"`
	Updated *time.Time `relkey:",updated"`
}

func save(ctx context.Context, docs *relkey.Table[document], doc *document) error {
	return docs.Update(ctx, doc, relkey.If(relkey.Eq("version", doc.Version)), relkey.Add("version", 1))
}

func TestOptimisticLockHoldsAcrossARetry(t *testing.T) {
	each(t, func(t *testing.T, db *relkey.DB) {
		docs := define[document](t, db, "doc")
		mine := document{Body: "first"}
		ok(t, docs.Insert(ctx, &mine))
		theirs := mine
		mine.Body, theirs.Body = "mine", "theirs"
		err := db.Transact(ctx, func(inside context.Context) error {
			if err := save(inside, docs, &mine); err != nil || theirs.Version > 0 {
				return err
			}
			return save(ctx, docs, &theirs)
		})
		fails(t, err, relkey.ErrConflict)
		equal(t, mine.Version, 0)
		equal(t, must(docs.Get(ctx, 1)), theirs)
	})
}

func TestStructsAreRestoredUnlessTheWriteCommits(t *testing.T) {
	db := open(t, servertest.Redis(t))
	docs := define[document](t, db, "doc")
	stored := document{Body: "stored"}
	ok(t, docs.Insert(ctx, &stored))
	fresh := func() []document { return []document{stored, {ID: stored.ID}, {}, {}, {}, {}} }
	rows := fresh()
	write := func(ctx context.Context) {
		ok(t, save(ctx, docs, &rows[0]))
		ok(t, save(ctx, docs, &rows[0]))
		must(docs.Upsert(ctx, &rows[1], relkey.Only()))
		must(docs.Upsert(ctx, &rows[2]))
		ok(t, docs.Insert(ctx, &rows[3]))
		ok(t, docs.InsertMany(ctx, rows[4:]))
		for _, row := range rows[1:] {
			equal(t, row, must(docs.Get(ctx, row.ID)))
		}
		equal(t, rows[0].Version, 2)
	}
	refuse := func(ctx context.Context) error { write(ctx); return errRefused }

	fails(t, db.Transact(ctx, refuse), errRefused)
	equal(t, rows, fresh())

	func() {
		defer func() { equal(t, recover(), any(errRefused)) }()
		_ = db.Transact(ctx, func(ctx context.Context) error { panic(refuse(ctx)) })
	}()
	equal(t, rows, fresh())

	ending, end := context.WithCancel(ctx)
	fails(t, db.Transact(ending, func(ctx context.Context) error { write(ctx); end(); return nil }), context.Canceled)
	equal(t, rows, fresh())

	// The savepoint succeeds, and the transaction around it does not.
	err := db.Transact(ctx, func(ctx context.Context) error {
		return errors.Join(db.Transact(ctx, func(ctx context.Context) error { write(ctx); return nil }), errRefused)
	})
	fails(t, err, errRefused)
	equal(t, rows, fresh())

	var kept document
	ok(t, db.Transact(ctx, func(ctx context.Context) error {
		ok(t, docs.Insert(ctx, &kept))
		fails(t, db.Transact(ctx, refuse), errRefused)
		equal(t, rows, fresh())
		return nil
	}))
	equal(t, must(docs.OrderBy("id").All(ctx)), []document{stored, kept})
}

func TestARowThatCannotBeDecodedLeavesTheStruct(t *testing.T) {
	type small struct {
		ID   int8 `relkey:"id,pk,auto"`
		Name string
	}
	db := open(t, "mem:")
	runSQL(t, db, "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, name TEXT NOT NULL) AUTO_INCREMENT=127")
	table := define[small](t, db, "t")
	rows := make([]small, 2)
	fails(t, table.InsertMany(ctx, rows), relkey.ErrOutcomeUnknown)
	equal(t, rows, make([]small, 2))

	// In a transaction the write can still be taken back.
	ok(t, db.Transact(ctx, func(ctx context.Context) error {
		fails(t, table.Insert(ctx, &rows[0]), relkey.ErrSchema)
		return nil
	}))
	equal(t, must(table.Count(ctx)), 2)
}

func TestAStructHoldsWhatWasStored(t *testing.T) {
	type note struct {
		Text  string
		draft bool
	}
	type row struct {
		ID      int64           `relkey:"id,pk,auto"`
		Name    string          `relkey:",unique"`
		Price   float64         `relkey:",type=decimal(10,2)"`
		Exact   decimal.Decimal `relkey:",type=decimal(10,2)"`
		Text    *string         `relkey:",type=decimal(10,2)"`
		Ratio   float64         `relkey:",type=float"`
		At      time.Time
		Day     time.Time     `relkey:",type=date"`
		Lap     time.Duration `relkey:",type=time"`
		Year    int           `relkey:",type=year"`
		Code    string        `relkey:",type=char(4)"`
		State   string        `relkey:",nocase,type=enum(new,paid)"`
		Digest  []byte        `relkey:",type=binary(3)"`
		Created time.Time     `relkey:",created"`
		Note    note
	}
	at := time.Date(2026, 3, 4, 5, 6, 7, 123456789, time.FixedZone("", 3600))
	price := "1.005"
	rough := func(id int64, name string) row {
		return row{
			ID: id, Name: name, Price: 1.005, Exact: decimal.RequireFromString(price), Text: &price, Ratio: 0.1,
			At: at, Day: at, Lap: 1200 * time.Millisecond, Year: 99, Code: "a ", State: "PAID", Digest: []byte{1},
		}
	}
	each(t, func(t *testing.T, db *relkey.DB) {
		table := define[row](t, db, "t")
		write := func(ctx context.Context) error {
			rows := []row{rough(0, "a"), rough(0, "b"), rough(0, "c"), rough(0, "a"), rough(0, "d")}
			ok(t, table.Insert(ctx, &rows[0]))
			ok(t, table.InsertMany(ctx, rows[1:3]))
			ok(t, table.By("name").Update(ctx, &rows[3]))
			must(table.Upsert(ctx, &rows[4]))
			for _, written := range rows {
				equal(t, written, must(table.By("name").Get(ctx, written.Name)))
			}
			equal(t, rows[0].Price, 1.01)
			equal(t, price, "1.005")

			// What is not written, or not stored at all, stays as it is.
			partly := rough(rows[0].ID, "a")
			partly.Note.draft = true
			ok(t, table.Update(ctx, &partly, relkey.Only("code", "note")))
			equal(t, []any{partly.Code, partly.Price, partly.Note.draft}, []any{"a", 1.005, true})
			return errRefused
		}
		fails(t, db.Transact(ctx, write), errRefused)
		fails(t, write(ctx), errRefused)
	})
}

func TestCallsThatCannotJoinATransactionAreRefused(t *testing.T) {
	db := open(t, "mem:")
	ok(t, db.Transact(ctx, func(ctx context.Context) error {
		fails(t, errOf(db.Repair(ctx)), relkey.ErrInvalid, "Repair", "transaction")
		fails(t, errOf(db.Verify(ctx)), relkey.ErrInvalid, "Verify", "transaction")
		var last error
		for _, err := range db.Scan(ctx, "", "") {
			last = err
		}
		fails(t, last, relkey.ErrInvalid, "Scan", "transaction")
		return nil
	}))
}
