package relkey_test

import (
	"context"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

type Member struct {
	ID     int64 `relkey:"id,pk,auto"`
	Points int   `relkey:"points,score"`
}

type MemberOrder struct {
	Member int64 `relkey:"member,pk,ref=member,ondelete=cascade"`
	Number int   `relkey:"number,pk"`
}

type MemberName struct {
	Name   string `relkey:"name,pk,nocase"`
	Member int64
}

func TestPartitionsAndGroupsOnCluster(t *testing.T) {
	db := open(t, servertest.Cluster(t))
	members := define[Member](t, db, "member", relkey.WithPartitions(6))
	orders := define[MemberOrder](t, db, "member_order", relkey.WithPartitions(6, "member"))
	names := define[MemberName](t, db, "member_name", relkey.WithGroup("auth"))
	for points := range 25 {
		ok(t, db.Transact(ctx, func(ctx context.Context) error {
			m := Member{Points: points}
			if err := members.Insert(ctx, &m); err != nil {
				return err
			}
			return orders.Insert(ctx, &MemberOrder{m.ID, 1})
		}))
	}
	var listed []int
	for cursor := ""; ; {
		page, err := members.Query().OrderByDesc("points").Page(ctx, 7, cursor)
		ok(t, err)
		for _, m := range page.Rows {
			listed = append(listed, 24-m.Points)
		}
		if cursor = page.Next; cursor == "" {
			break
		}
	}
	equal(t, len(listed), 25)
	for i, place := range listed {
		equal(t, place, i)
	}
	rank, err := members.RankDesc(ctx, 20, "points")
	ok(t, err)
	equal(t, rank, 6)

	bought, err := relkey.OneToMany(ctx, members, orders, "member")
	ok(t, err)
	loaded, err := bought.Load(ctx, []Member{{ID: 3}, {ID: 4}})
	ok(t, err)
	equal(t, loaded, [][]MemberOrder{{{3, 1}}, {{4, 1}}})

	called, err := relkey.OneToMany(ctx, members, names, "member")
	ok(t, err)
	ok(t, names.Insert(ctx, &MemberName{"Ann", 3}))
	name, err := called.Of(3).First(ctx)
	ok(t, err)
	equal(t, name.Name, "Ann")

	fails(t, db.Transact(ctx, func(ctx context.Context) error {
		if err := names.Insert(ctx, &MemberName{"fk", 1}); err != nil {
			return err
		}
		return members.Delete(ctx, 1)
	}), relkey.ErrUnsupported, "nothing was changed")
	fails(t, members.InsertMany(ctx, make([]Member, 2)), relkey.ErrUnsupported, "nothing was changed")
	ok(t, members.Delete(ctx, 2))
	left, err := orders.Query().Count(ctx)
	ok(t, err)
	equal(t, left, 24)

	define[Member](t, db, "member")
	define[Member](t, db, "member", relkey.WithPartitions(6, "id"))
	_, err = relkey.Define[Member](ctx, db, "member", relkey.WithPartitions(8))
	fails(t, err, relkey.ErrSchema, "6 partitions by (id)")
	_, err = relkey.Define[MemberName](ctx, db, "member_name", relkey.WithPartitions(8))
	fails(t, err, relkey.ErrSchema, "not partitioned")
	_, err = relkey.Define[MemberName](ctx, db, "member_name", relkey.WithGroup("other"))
	fails(t, err, relkey.ErrSchema, "not in group other")
}
