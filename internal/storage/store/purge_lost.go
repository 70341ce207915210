package store

// A purge finds a row's unique, set and bitmap entries through its values, so it cannot find
// those of a row whose key was lost. It leaves such rows in ##rows, until a SCAN has found
// the entries that lead to them. Otherwise a new table of that name would take those for its own.

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/script"
)

// What op_purge does with a lost row.
const (
	keepLost   = "keep"
	removeLost = "remove"
)

// purgeRows removes the rows of a table or partition, and their entries.
func (v *View) purgeRows(ctx context.Context, t *table) error {
	byValue := func(ix *schema.Index) bool { return ix.NamedColumns() != nil }
	if t.Table.Layout != schema.Link && slices.ContainsFunc(t.physical.Table.Indexes, byValue) {
		err := v.walkWith(ctx, t, tableScan{routine: script.OpPurge, args: []string{keepLost}})
		if err != nil {
			return err
		}
		left := &Inspection{Reads: []Command{{"ZCARD", t.keys.Index(t.Table.Primary, nil)}}}
		err = v.Upkeep().Look(ctx, t.Table, []*Inspection{left})
		if err != nil || left.Seen[0].First().Text == "0" {
			return err
		}
		err = v.removeLostEntries(ctx, t)
		if err != nil {
			return err
		}
	}
	return v.walkWith(ctx, t, tableScan{routine: script.OpPurge, args: []string{removeLost}})
}

// removeLostEntries removes the entries that lead to the rows which are left in ##rows.
func (v *View) removeLostEntries(ctx context.Context, t *table) error {
	parser := keys.NewParser([]*keys.Table{t.physical.keys})
	glob := keys.QuoteGlob(t.keys.Space().Prefix()) + "*"
	return v.scan(ctx, t, Command{"SCAN"}, glob, func(names []string) error {
		for _, key := range names {
			seen, found := parser.Find(key)
			if !found || seen.Index == nil || seen.Values == nil {
				continue
			}
			err := v.removeLostFrom(ctx, t, key, seen)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *View) removeLostFrom(ctx context.Context, t *table, key string, seen keys.Match) error {
	switch traits := seen.Index.Traits(); {
	case traits.Chunked:
		// No template names a bitmap, so all its keys are the table's.
		return v.unlink(ctx, t, key)
	case traits.RedisType == "set", seen.Index.Kind == schema.MirrorZSet:
		// ZSCAN's scores pass for members that the key does not have.
		scan := strings.ToUpper(traits.RedisType[:1]) + "SCAN"
		return v.scan(ctx, t, Command{scan, key}, "*", func(members []string) error {
			return v.removeListed(ctx, t, key, seen, members)
		})
	case traits.RedisType == "string":
		holder := &Inspection{Reads: []Command{{"GET", key}}}
		err := v.Upkeep().Look(ctx, t.Table, []*Inspection{holder})
		if err != nil || !holder.Seen[0].First().Present {
			return err
		}
		return v.removeListed(ctx, t, key, seen, []string{holder.Seen[0].First().Text})
	default:
		return nil
	}
}

// removeListed removes those members of an index's key that lead to a listed row. Others are another program's.
func (v *View) removeListed(ctx context.Context, t *table, key string, seen keys.Match, members []string) error {
	var looks []*Inspection
	for _, member := range members {
		probe, err := t.physical.keys.Locate(seen.Index, schema.Pick(seen.Values, seen.Index.NamedColumns()), member)
		if err != nil {
			continue
		}
		entry := Entry{Type: seen.Type(), Key: key, Member: member}
		listing := v.Upkeep().Entries(t.Table, t.Table.Primary, probe)[0]
		reads := []Command{listing.Read(), entry.Read()}
		looks = append(looks, &Inspection{Reads: reads, Fix: []Command{entry.Remove()}})
	}
	err := v.Upkeep().Look(ctx, t.Table, looks)
	if err != nil {
		return err
	}
	unlisted := func(look *Inspection) bool { return !look.Seen[0].First().Present }
	return v.Upkeep().Mend(ctx, t.Table, slices.DeleteFunc(looks, unlisted))
}

// scan passes each page of a SCAN or SSCAN, on the server that has the table, to visit.
func (v *View) scan(ctx context.Context, t *table, start Command, glob string, visit func([]string) error) error {
	count := inspectWork
	if v.conn.Embedded() {
		// Its cursor is a position, which a removal would move.
		count = math.MaxInt32
	}
	for cursor := "0"; ; {
		command := slices.Concat(start, Command{cursor, "MATCH", glob, "COUNT", strconv.Itoa(count)})
		page := &Inspection{Reads: []Command{command}}
		err := v.Upkeep().Look(ctx, t.Table, []*Inspection{page})
		if err != nil || page.Seen[0].WrongType {
			return err
		}
		texts := mapped(page.Seen[0].Cells, func(cell Cell) string { return cell.Text })
		cursor = texts[0]
		err = visit(texts[1:])
		if err != nil || cursor == "0" {
			return err
		}
	}
}
