package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
)

// ownerTime is how long the temporary tables of a dead process stay. It is long enough
// for a live one to get through a failover.
const ownerTime = time.Minute

// Owner keeps temporary tables alive. Such a table is an ordinary one that is not listed,
// with the owner's token in its definition. Any client drops it once that lease has run out.
type Owner struct {
	Token string
	// Release gives the lease up.
	Release func()
}

// NewOwner takes a lease for temporary tables, and keeps it until it is released.
func (c *Catalog) NewOwner(ctx context.Context) (*Owner, error) {
	if _, err := c.fresh(ctx); err != nil {
		return nil, err
	}
	// A short-lived process never sweeps.
	if err := c.dropOrphans(ctx); err != nil {
		return nil, err
	}
	token := newToken()
	held, err := c.acquireFor(ctx, c.space.Owner(token), ownerTime)
	if err != nil {
		return nil, err
	}
	return &Owner{Token: token, Release: held.release}, nil
}

// dropOrphans drops the temporary tables whose owners have died.
func (c *Catalog) dropOrphans(ctx context.Context) error {
	owned := map[string][]string{}
	for _, e := range c.current.Load().entries {
		if e.Table != nil && e.Table.Def.Owner != "" {
			key := c.space.Owner(e.Table.Def.Owner)
			owned[key] = append(owned[key], e.Table.Name())
		}
	}
	for key, names := range owned {
		holder, err := c.holderOf(ctx, key)
		if err == nil && holder == "" {
			err = c.Drop(ctx, names, Options{Unchecked: true})
			c.unlinkElsewhere(ctx, []string{key})
		}
		// The owner, or another client, may have dropped them first.
		if err != nil && !errors.Is(err, fault.ErrSchema) {
			return err
		}
	}
	return nil
}

// Keep makes a temporary table an ordinary one.
func (c *Catalog) Keep(ctx context.Context, r Renaming) error {
	_, err := c.change(ctx, func(d *draft) error {
		if err := d.rename(r); err != nil {
			return err
		}
		// The renaming has made this copy.
		d.entries.find(r.To).Def.Owner = ""
		return nil
	})
	return err
}

// storedAs returns what a new table would like its keys to be called.
func storedAs(def *schema.Definition) string {
	if def.Owner != "" && def.Stored != "" {
		return def.Stored
	}
	return def.Name
}
