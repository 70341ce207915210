package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// The formats have the same rows and indexes. But clients of format 1 do not log their
// changes, so none of them may write once a client of format 2 has.
//
// Any change of the catalog therefore upgrades it, and the first write of a row makes one
// for that purpose. The new format turns away the clients that read the catalog later.
// Those that have read it are turned away by a new revision for every table.

const (
	formatField = "format"
	// Format is the version of what this release stores, in ##catalog and in followers' hashes.
	Format = "2"
	// OldFormat is the version that it reads and upgrades.
	OldFormat = "1"
)

// errUpgraded ends an upgrade that another client has made first.
var errUpgraded = errors.New("the catalog is upgraded already")

// readFormat reports whether the fields of ##catalog are of the old format.
func (c *Catalog) readFormat(fields map[string]string) (old bool, err error) {
	found := fields[formatField]
	if len(fields) > 0 && found != Format && found != OldFormat {
		return false, fault.New(fault.ErrUnsupported,
			"the catalog in %q has format %q, and this release of relkey reads formats %s and %s; upgrade relkey",
			c.space.Catalog(), found, OldFormat, Format)
	}
	return found == OldFormat, nil
}

// Upgrade brings the namespace to the current format. It is for work that cannot start
// again when its first write does so.
func (c *Catalog) Upgrade(ctx context.Context) error {
	_, err := c.upgrade(ctx)
	return err
}

// RefreshToWrite is Refresh for a transaction that cannot start again, and that may or may
// not write. It upgrades the namespace if the server lets it.
func (c *Catalog) RefreshToWrite(ctx context.Context) (*store.View, error) {
	s, err := c.fresh(ctx)
	if err != nil {
		return nil, err
	}
	if !s.oldFormat || slices.Contains(s.denied, "hset") {
		return s.view, nil
	}
	upgraded, err := c.upgrade(ctx)
	if err != nil {
		// A replica refuses, and can still be read.
		return c.Refresh(ctx)
	}
	return upgraded.view, nil
}

// upgrade returns a snapshot of the current format.
func (c *Catalog) upgrade(ctx context.Context) (*snapshot, error) {
	var current *snapshot
	upgraded, err := c.change(ctx, func(d *draft) error {
		if current = d.base; !current.oldFormat {
			return errUpgraded
		}
		return nil
	})
	switch {
	case errors.Is(err, errUpgraded):
		return current, nil
	case errors.Is(err, fault.ErrOutcomeUnknown):
		// The write that needed the upgrade was not sent. It finds out by trying again.
		return c.fresh(ctx)
	case err != nil:
		return nil, fmt.Errorf("upgrading the tables from format %s to %s: %w", OldFormat, Format, err)
	}
	return upgraded, nil
}

// upgradeWrites returns what a change of the old format writes first, as commit.lua takes it.
func (d *draft) upgradeWrites(space keys.Space) []string {
	if !d.base.oldFormat {
		return nil
	}
	var args []string
	// An old follower then stops with its position intact, and leaves the lease to a new one.
	for _, name := range d.base.entries.followers() {
		args = append(args, space.Follower(name), formatField, Format)
	}
	args = append(args, space.Catalog(), formatField, Format)
	for _, field := range slices.Sorted(maps.Keys(d.base.revisions)) {
		if field != versionField {
			args = append(args, space.Version(), field, newToken())
		}
	}
	return args
}

// followers returns the names of the followers that keep some table.
func (es entries) followers() []string {
	names := map[string]bool{}
	for _, e := range es {
		for _, t := range e.all() {
			names[t.Def.Options.Follow] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}
