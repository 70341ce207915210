package concurrency

import (
	"context"
	"fmt"

	"github.com/relkey/relkey"
)

// These are the calls of the races that go through the Go API.

type item struct {
	ID, Tenant, N, Hits int64
	Note                string
}

type parent struct{ ID, N int64 }

type child struct{ ID, Parent int64 }

func sumAll(ctx context.Context, c *client, _ int) error {
	table, err := relkey.Bind[item](ctx, c.db, "item")
	if err != nil {
		return err
	}
	all, err := table.Where(relkey.In("tenant", 0, 1)).All(ctx)
	var sum int64
	for _, row := range all {
		sum += row.N
	}
	if err == nil && (sum != 0 || len(all) != itemCount) {
		err = fmt.Errorf("All gave %d rows with the sum %d", len(all), sum)
	}
	return err
}

func patchTenant(ctx context.Context, c *client, _ int) error {
	table, err := relkey.Bind[item](ctx, c.db, "item")
	if err != nil {
		return err
	}
	return wholeTenant(table.Where(relkey.Eq("tenant", 1)).Patch(ctx, relkey.Add("hits", 1)))
}

func deleteTenant(ctx context.Context, c *client, tenant int) error {
	table, err := relkey.Bind[item](ctx, c.db, "item")
	if err != nil {
		return err
	}
	return wholeTenant(table.Where(relkey.Eq("tenant", tenant)).Delete(ctx))
}

func countAndInsert(ctx context.Context, c *client, _ int) error {
	children, err := relkey.Bind[child](ctx, c.db, "child")
	if err != nil {
		return err
	}
	return c.db.Transact(ctx, func(ctx context.Context) error {
		count, err := children.Where(relkey.Eq("parent", 1)).Count(ctx)
		if err != nil || count >= 3 {
			return err
		}
		return children.Insert(ctx, &child{Parent: 1})
	})
}

// addInTransact adds without seeing the row, so it has no reason to run twice.
func addInTransact(ctx context.Context, c *client, _ int) error {
	parents, err := relkey.Bind[parent](ctx, c.db, "parent")
	if err != nil {
		return err
	}
	runs := 0
	err = c.db.Transact(ctx, func(ctx context.Context) error {
		runs++
		_, err := parents.Where(relkey.Eq("id", 1)).Patch(ctx, relkey.Add("n", 1))
		return err
	})
	if err == nil && runs > 1 {
		err = fmt.Errorf("a blind addition ran %d times", runs)
	}
	return err
}
