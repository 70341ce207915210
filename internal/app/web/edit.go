package web

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/query"
	"github.com/relkey/relkey/internal/query/exec"
	"github.com/relkey/relkey/internal/query/expr"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
	"github.com/relkey/relkey/internal/storage/txn"
)

// previewedRows is for how many rows of each table an edit lists the keys.
const previewedRows = 20

var errChanged = fault.New(fault.ErrConflict, "the row has changed since it was read, so nothing was written")

type editRequest struct {
	Table string `json:"table"`
	// ID is empty for a new row. Version is that of the row as the user has seen it.
	ID      string `json:"id"`
	Version string `json:"version"`
	Delete  bool   `json:"delete"`
	// Values are the columns to set, as cells show them. Nil is NULL.
	Values map[string]*string `json:"values"`
	// Commit is false for a preview.
	Commit bool `json:"commit"`
}

type editReport struct {
	Keys []keyChange `json:"keys"`
	// Unlisted counts the further rows that foreign keys change.
	Unlisted int `json:"unlisted"`
	// ID names the row afterwards, unless it has gone.
	ID string `json:"id"`
	// Generated has the AUTO_INCREMENT value of a new row. A commit that sets it writes the keys of the preview.
	Generated map[string]string `json:"generated"`
}

type keyChange struct {
	place
	Table string `json:"table"`
	// Change is "added", "changed" or "removed".
	Change string `json:"change"`
}

// versionOf returns text that differs once a row, or the meaning of its columns, does.
func versionOf(t *schema.Table, row schema.Row) string {
	digest := sha256.New()
	for i, c := range t.Def.Columns {
		text := ""
		if !row[i].IsNull() {
			text = "=" + c.Type.Format(row[i])
		}
		_, _ = fmt.Fprintf(digest, "%q %q %d %s", c.Name, c.Type, len(text), text) // A hash takes all.
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// edit adds, changes or deletes one row. A preview is the same transaction with no commit.
func (s *server) edit(ctx context.Context, in editRequest) (editReport, error) {
	return withTable(ctx, s, in.Table, func(v *store.View, t *schema.Table) (out editReport, err error) {
		tx := txn.Begin(v, txn.Options{})
		defer tx.Close(ctx)
		statement, err := editStatement(ctx, tx, t, in, s.db.Zone())
		if err != nil {
			return out, err
		}
		result, err := s.run(ctx, statement, exec.Env{Tx: tx, Zone: s.db.Zone()})
		if err != nil {
			return out, err
		}
		result.Close()
		if out, err = reportEdit(ctx, tx, t, in); err != nil || !in.Commit {
			return out, err
		}
		// The commit checks that the row is still the one whose version was compared.
		if _, err = tx.Commit(ctx); errors.Is(err, fault.ErrConflict) {
			err = fmt.Errorf("another client has changed or locked what this edit reads, so nothing was written: %w", err)
		}
		return out, err
	})
}

// editStatement returns a statement for the zone of SQL sessions, so that defaults such as NOW() are those of the console.
func editStatement(ctx context.Context, tx *txn.Tx, t *schema.Table, in editRequest, zone value.Zone) (query.Statement, error) {
	insert := &query.Insert{Table: t.Name(), Columns: []string{}, Rows: [][]expr.Expr{{}}}
	update := &query.Update{}
	for _, name := range slices.Sorted(maps.Keys(in.Values)) {
		typed, err := typedValue(t, name, in.Values[name])
		if err == nil {
			position, _ := t.Column(name)
			typed, err = inZone(zone, t.Columns[position].Type, typed)
		}
		if err != nil {
			return nil, err
		}
		literal := &expr.Literal{Value: typed}
		insert.Columns, insert.Rows[0] = append(insert.Columns, name), append(insert.Rows[0], literal)
		update.Set = append(update.Set, query.Assignment{Column: name, Value: literal})
	}
	if in.ID == "" && !in.Delete {
		return insert, nil
	}
	row, err := findRow(ctx, tx, t, in.ID)
	if err != nil {
		return nil, err
	} else if versionOf(t, row) != in.Version {
		return nil, errChanged
	}
	update.Table = query.Table{Name: t.Name()}
	key := slices.Clone(t.KeyOf(row))
	for i, position := range t.Key {
		if key[i], err = inZone(zone, t.Columns[position].Type, key[i]); err != nil {
			return nil, err
		}
	}
	update.Where = equalTo(t, t.Key, key)
	if in.Delete {
		return &query.Delete{Target: update.Target}, nil
	} else if len(update.Set) == 0 {
		return nil, fault.New(fault.ErrInvalid, "no value is changed")
	}
	return update, nil
}

// inZone converts a TIMESTAMP, which the page shows and takes in UTC. What is no time is left for its column to refuse.
func inZone(zone value.Zone, t value.Type, v value.Value) (value.Value, error) {
	if zone.IsUTC() || t.Base != value.TypeTimestamp || v.IsNull() {
		return v, nil
	}
	moment, clean := t.Temporal(v)
	if !clean {
		return v, nil
	}
	local := zone.Local(moment)
	if zone.UTC(local).Repeat > 0 {
		return v, fault.New(fault.ErrUnsupported, "the clocks of %s show %s twice; use the console, after SET time_zone = '+00:00'", zone, local)
	}
	return local, nil
}

// typedValue reads what a user has typed for a column. The statement converts it further, as SQL does.
func typedValue(t *schema.Table, name string, text *string) (value.Value, error) {
	positions, err := t.Positions([]string{name})
	if err != nil || text == nil {
		return value.Value{}, err
	}
	switch columnType := t.Columns[positions[0]].Type; {
	case columnType.Kind() == value.KindBytes:
		data, err := hex.DecodeString(strings.TrimPrefix(*text, "0x"))
		if err != nil || *text != "" && !strings.HasPrefix(*text, "0x") {
			return value.Value{}, fault.New(fault.ErrInvalid, "write bytes in hexadecimal, such as 0x00ff").InColumn(t.Name(), name)
		}
		return value.Bytes(string(data)), nil
	case columnType.Base == value.TypeBit:
		// SQL would take the bits of the text.
		number, err := value.ParseDecimal(*text)
		if err != nil {
			return number, schema.PlaceError(err, t.Name(), name)
		}
		return number, nil
	}
	return value.Text(*text), nil
}

func reportEdit(ctx context.Context, tx *txn.Tx, edited *schema.Table, in editRequest) (editReport, error) {
	out, v := editReport{Keys: []keyChange{}, Generated: map[string]string{}}, tx.View()
	others := slices.DeleteFunc(slices.Clone(v.Tables()), func(t *schema.Table) bool { return t == edited })
	for _, t := range slices.Concat([]*schema.Table{edited}, others) {
		changes, total, err := tx.Changes(ctx, t, previewedRows)
		if err != nil {
			return out, err
		}
		out.Unlisted += total - len(changes)
		for _, c := range changes {
			out.Keys = append(out.Keys, keyChanges(t, v.Keys(t), c)...)
			// The row itself is written before those that foreign keys change.
			if t != edited || c.New == nil || in.Delete || out.ID != "" {
				continue
			}
			out.ID = rowID(t, c.New)
			if auto := t.Auto(); auto >= 0 && auto < t.Visible() && in.ID == "" {
				out.Generated[t.Columns[auto].Name] = c.New[auto].String()
			}
		}
	}
	return out, nil
}

// keyChanges lists the keys and index entries in which two versions of a row differ.
func keyChanges(t *schema.Table, k *keys.Table, c txn.Change) (out []keyChange) {
	entriesOf := func(row schema.Row) []keys.Entry {
		if row == nil {
			return nil
		}
		// Rows share their entry in a bitmap's list of chunks.
		return slices.DeleteFunc(k.Entries(row), func(e keys.Entry) bool { return e.Index != nil && e.Index.Traits().Chunked && !e.IsBit() })
	}
	note := func(e keys.Entry, change string) {
		out = append(out, keyChange{placesOf(t, []keys.Entry{e})[0], t.Name(), change})
	}
	before := entriesOf(c.Old)
	for _, e := range entriesOf(c.New) {
		at := slices.IndexFunc(before, func(old keys.Entry) bool { return old.Key == e.Key && old.Member == e.Member })
		if at < 0 {
			note(e, "added")
			continue
		}
		if before[at].Score != e.Score || e.What == "row" && holdsChange(k, e.Key, c) {
			note(e, "changed")
		}
		before = slices.Delete(before, at, at+1)
	}
	for _, e := range before {
		note(e, "removed")
	}
	return out
}

// holdsChange reports whether one of a row's own keys has a value that changes.
func holdsChange(k *keys.Table, key string, c txn.Change) bool {
	for _, cell := range k.Cells() {
		if cell.Pattern.Key(c.New) == key {
			return c.Old[cell.Column] != c.New[cell.Column]
		}
	}
	return !slices.Equal(c.Old, c.New)
}
