// Package doctor looks for settings and states of a server that put tables at
// risk, and says what to do about each. It changes no setting.
package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/fault"
	"github.com/relkey/relkey/internal/redis/conn"
	"github.com/relkey/relkey/internal/storage/catalog"
	"github.com/relkey/relkey/internal/storage/keys"
	"github.com/relkey/relkey/internal/storage/store"
)

// Grade says how a check came out.
type Grade string

// The grades.
const (
	OK Grade = "ok"
	// Warning is a risk that may be meant, or a check that could not be made.
	Warning Grade = "warning"
	// Danger means that data can be lost or calls fail.
	Danger Grade = "danger"
)

// Finding is the outcome of one check. It has a Remedy unless it is OK.
type Finding struct {
	Grade                  Grade
	Check, Message, Remedy string
}

// Sizes beyond which a key is reported. A row is read and written whole; an index
// is read in pages, and is slow only to migrate or to hand to another client's DEL.
const (
	bigRow   = 1 << 20
	bigIndex = 512 << 20
)

// Examine runs every check, on each primary.
func Examine(ctx context.Context, c *conn.Conn, space keys.Space, cat *catalog.Catalog) ([]Finding, error) {
	findings, err := examineServers(ctx, c, space)
	if err != nil {
		return findings, err
	}
	for _, check := range []struct {
		name string
		run  func() ([]Finding, error)
	}{
		{"jobs", func() ([]Finding, error) { return jobs(ctx, cat) }},
		{"key sizes", func() ([]Finding, error) { return sizes(ctx, c, space, cat) }},
	} {
		more, err := check.run()
		_, refused := conn.Reply(err)
		if refused || errors.Is(err, fault.ErrDamaged) || errors.Is(err, fault.ErrUnsupported) {
			more = []Finding{{Danger, check.name, err.Error(), "mend that, and run relkey doctor again"}}
		} else if err != nil {
			return findings, err
		}
		findings = append(findings, more...)
	}
	return findings, nil
}

func jobs(ctx context.Context, cat *catalog.Catalog) (findings []Finding, err error) {
	all, err := cat.Jobs(ctx)
	for _, job := range all {
		findings = append(findings, Finding{
			Warning, "jobs", "table " + job.Table + ": " + job.What, "if its process has ended, " + job.Remedy,
		})
	}
	return orOK(findings, "jobs", "no build, import or adoption is unfinished"), err
}

func orOK(findings []Finding, check, message string) []Finding {
	if len(findings) == 0 {
		return []Finding{{Grade: OK, Check: check, Message: message}}
	}
	return findings
}

func sizes(ctx context.Context, c *conn.Conn, space keys.Space, cat *catalog.Catalog) (findings []Finding, err error) {
	if c.Embedded() {
		return nil, nil
	}
	var usages []keyspace.Usage
	err = cat.Do(ctx, func(v *store.View) (err error) {
		usages, err = keyspace.Tally(ctx, v, space, v.Tables())
		return err
	})
	for _, usage := range usages {
		for _, part := range usage.Parts {
			limit, remedy := int64(bigRow), "keep large values outside the row, or in a table of their own"
			if part.What != "row" {
				limit, remedy = bigIndex, "drop the index if no query needs it, or split the table; "+
					"never DEL or MIGRATE the key on a live server"
			}
			if key := part.Largest; key.Bytes > limit {
				message := fmt.Sprintf("table %s: key %q takes %s",
					usage.Table, key.Name, humanize.IBytes(uint64(key.Bytes)))
				findings = append(findings, Finding{Warning, "key sizes", message, remedy})
			} else if part.Keys > 0 && key.Bytes == 0 {
				return []Finding{{
					Warning, "key sizes", "not checked: the server refuses MEMORY USAGE", "allow it to this user",
				}}, nil
			}
		}
	}
	return orOK(findings, "key sizes", fmt.Sprintf("no row is over %s, and no index key over %s",
		humanize.IBytes(bigRow), humanize.IBytes(bigIndex))), err
}
