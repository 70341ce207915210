package catalog

import (
	"context"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// scanStep is how many keys one SCAN looks at.
const scanStep = 1000

// guard refuses a change that would put a table where its keys are not safe, or are not its own.
func (c *Catalog) guard(ctx context.Context, d *draft) error {
	if tables, some := d.bringsRows(); some {
		unsafe, what := store.UnsafeEviction(tables...)
		if err := c.conn.RefuseEvictionNow(ctx, unsafe, what); err != nil {
			return err
		}
	}
	if d.adopted {
		return nil
	}
	return c.checkNamedKeys(ctx, d)
}

// bringsRows reports whether the change makes a table, or begins or ends an import, a copy or an adoption,
// and returns the tables of the entries concerned.
func (d *draft) bringsRows() (tables []*schema.Table, some bool) {
	for stored, now := range d.entries {
		was := d.base.entries[stored]
		switch {
		case now.Table != nil && was.Table == nil,
			now.Load != nil && now.Token != was.Token,
			now.Source != nil && was.Source == nil,
			now.Adoption != nil && now.Adoption != was.Adoption:
			tables, some = append(tables, now.all()...), true
		}
	}
	return tables, some
}

// checkNamedKeys refuses an index or a counter that key= or seq= puts in another program's
// key. Writes would change that key, and dropping the table would remove it.
func (c *Catalog) checkNamedKeys(ctx context.Context, d *draft) error {
	for stored, now := range d.entries {
		was := d.base.entries[stored]
		if now.Table == was.Table && now.Load == was.Load {
			continue
		}
		owned := c.namedClaims(was.all()...)
		wanted := c.namedClaims(now.Table)
		if now.Load != nil && now.Token != was.Token {
			wanted = append(wanted, c.namedClaims(now.Load.Staged(""))...)
		}
		for _, claim := range wanted {
			same := func(own keys.Claim) bool { return own.Pattern.String() == claim.Pattern.String() }
			if slices.ContainsFunc(owned, same) {
				continue
			}
			err := c.checkUnused(ctx, d.base, claim, was.Table == nil)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// namedClaims returns the indexes and counters of some tables whose keys a template names.
func (c *Catalog) namedClaims(tables ...*schema.Table) []keys.Claim {
	var claims []keys.Claim
	for _, t := range tables {
		if t == nil {
			continue
		}
		// The preview of the change has found any fault in the templates.
		whole, _ := c.space.Table(t.Physical())
		claims = append(claims, whole.Claims()...)
		for _, part := range whole.Parts() {
			if part != whole {
				claims = append(claims, part.Claims()...)
			}
		}
	}
	return slices.DeleteFunc(claims, func(claim keys.Claim) bool { return !claim.Custom || claim.Row })
}

// checkUnused fails if a key of the claim exists. A write never takes a unique key that
// exists, and an index that is added to a table may take over sets that were made by hand.
func (c *Catalog) checkUnused(ctx context.Context, s *snapshot, claim keys.Claim, newTable bool) error {
	var key string
	var found bool
	var err error
	switch {
	case claim.Index == nil || claim.Index.NamedColumns() == nil:
		key = claim.Pattern.Key(nil)
		found, err = c.exists(ctx, key)
	case claim.Index.Traits().RedisType == "set" && newTable, claim.Index.IsMirror():
		key, found, err = c.findSet(ctx, s, claim)
	}
	if err != nil || !found {
		return err
	}
	kind := fault.ErrDuplicate
	if newTable {
		// From Create, that kind would say that the table exists.
		kind = fault.ErrDamaged
	}
	refusal := fault.New(kind, "key %q exists and is not the table's; rename or remove it, "+
		"or take it over with relkey adopt", key)
	if claim.Index != nil {
		return refusal.InIndex(claim.Table.Name(), claim.Index.Name)
	}
	return refusal.InTable(claim.Table.Name())
}

// findSet looks for a set or sorted set that fits a claim and belongs to no table.
func (c *Catalog) findSet(ctx context.Context, s *snapshot, claim keys.Claim) (key string, found bool, err error) {
	nodes, err := c.conn.Primaries(ctx)
	if err != nil {
		return "", false, err
	}
	fits, parser := claim.Pattern.Regexp(), s.view.Parser()
	for _, node := range nodes {
		for page, err := range node.Scan(ctx, claim.Pattern.Glob(), claim.Type(), scanStep) {
			if err != nil {
				return "", false, err
			}
			for _, key := range page {
				_, ours := parser.Find(key)
				if !ours && fits.MatchString(key) {
					return key, true, nil
				}
			}
		}
	}
	return "", false, nil
}
