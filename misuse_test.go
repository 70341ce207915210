package relkey_test

import (
	"context"
	"testing"

	"github.com/relkey/relkey"
)

func TestAnEmptyConditionChangesNoRow(t *testing.T) {
	accounts := define[account](t, open(t, "mem:"), "account")
	ok(t, accounts.InsertMany(ctx, []account{{ID: 1, Owner: "a"}, {ID: 2, Owner: "b"}}))
	var keep []int64
	for _, conditions := range [][]relkey.Condition{
		nil, {relkey.And()}, {relkey.And(relkey.And()), relkey.And()}, {relkey.Or(relkey.Eq("id", 1), relkey.And())},
		{relkey.Not(relkey.Or())}, {relkey.Not(relkey.In("id", keep))},
	} {
		q := accounts.Where(conditions...)
		fails(t, errOf(q.Delete(ctx)), relkey.ErrInvalid, "no condition", "EveryRow")
		fails(t, errOf(q.Patch(ctx, relkey.Set("balance", 9))), relkey.ErrInvalid, "no condition", "EveryRow")
		finds(t, q.Where(relkey.Eq("balance", 0)).OrderBy("id"), 1, 2)
	}
	equal(t, must(accounts.Where(relkey.Or()).Delete(ctx)), 0)
	equal(t, must(accounts.Where(relkey.And(), relkey.Eq("id", 1)).Patch(ctx, relkey.Set("balance", 9))), 1)
	equal(t, must(accounts.Where(relkey.And()).EveryRow().Delete(ctx)), 2)
}

func TestNilGivesAnError(t *testing.T) {
	var (
		noContext  context.Context
		noDB       *relkey.DB
		noTable    *relkey.Table[account]
		noRelation *relkey.Relation[account, account]
	)
	db := open(t, "mem:")
	accounts := define[account](t, db, "account")
	scan := func(ctx context.Context, db *relkey.DB) error {
		for _, err := range db.Scan(ctx, "", "") {
			return err
		}
		return nil
	}
	for _, err := range []error{
		errOf(relkey.Open(noContext, "mem:")), errOf(relkey.Define[account](noContext, db, "account")), errOf(db.Verify(noContext)),
		errOf(accounts.Get(noContext, 1)), errOf(accounts.Query().All(noContext)), accounts.Truncate(noContext), scan(noContext, db),
		db.Transact(noContext, func(context.Context) error { return nil }),
	} {
		fails(t, err, relkey.ErrInvalid, "context is nil")
	}
	for _, err := range []error{
		errOf(noTable.Get(ctx, 1)), errOf(noTable.By("owner").Cached().Get(ctx, "a")), errOf(noTable.Cached().Count(ctx)),
		noTable.Insert(ctx, &account{}), noTable.Drop(ctx), errOf(noTable.Where(relkey.Eq("id", 1)).Delete(ctx)),
		noRelation.Link(ctx, 1, 2), errOf(noRelation.Reverse().Load(ctx, nil)), errOf(noRelation.Of(1).All(ctx)),
		errOf(accounts.Where(noRelation.HasAll(1), noRelation.HasWhere()).All(ctx)), errOf(noDB.Verify(ctx)), scan(ctx, noDB),
	} {
		fails(t, err, relkey.ErrInvalid, "is nil")
	}
	ok(t, noDB.Close())
	ok(t, new(relkey.DB).Close())
}
