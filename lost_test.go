package relkey_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/relkey/relkey"
	"github.com/relkey/relkey/internal/testkit/servertest"
)

func TestReadsReportARowWhoseKeyHasGone(t *testing.T) {
	server := servertest.StartRedis(t)
	server.Do(t, "ACL", "SETUSER", "reader", "on", ">secret", "~*", "&*", "+@all", "-@write", "-eval", "-evalsha")
	accounts := define[account](t, connect(t, server.URL), "account")
	ok(t, accounts.InsertMany(ctx, []account{{ID: 1, Owner: "a"}, {ID: 2, Owner: "b"}}))
	caching := connect(t, server.URL, relkey.WithCache(1<<20))
	cached := define[account](t, caching, "account").Cached()
	must(cached.Get(ctx, 1))

	server.Do(t, "DEL", "account:1")
	servertest.Eventually(t, "the cache notices the loss", func() bool {
		return errors.Is(errOf(cached.Get(ctx, 1)), relkey.ErrDamaged)
	})
	reader := connect(t, strings.Replace(server.URL, "//", "//reader:secret@", 1))
	for _, table := range []*relkey.Table[account]{accounts, cached, define[account](t, reader, "account")} {
		fails(t, errOf(table.Get(ctx, 1)), relkey.ErrDamaged)
		fails(t, errOf(table.GetMany(ctx, 2, 1)), relkey.ErrDamaged)
		fails(t, errOf(table.By("owner").Get(ctx, "a")), relkey.ErrDamaged)
		fails(t, errOf(table.Where().All(ctx)), relkey.ErrDamaged)
		fails(t, errOf(table.Get(ctx, 3)), relkey.ErrNotFound)
		equal(t, must(table.Get(ctx, 2)).Owner, "b")
	}
	err := caching.Transact(ctx, func(ctx context.Context) error { return errOf(cached.Get(ctx, 1)) })
	fails(t, err, relkey.ErrDamaged)
}
