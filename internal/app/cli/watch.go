package cli

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/base/schema"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/rowtext"
	"github.com/relkey/relkey/internal/storage/watch"
)

func (a *app) watchCommand() *cobra.Command {
	var from string
	var limit uint
	var position bool
	cmd := &cobra.Command{
		Use:   "watch TABLE",
		Short: "Print a table's changes as they are committed",
		Long: `Prints a line of JSON for each row that is inserted, updated or deleted, in the
order of the commits, until it is interrupted. A line has the kind of change,
its time, the old and the new row, and the position from which to go on.

A table keeps its changes for 10 seconds, or longer with the comment
'relkey: retention=24h'. An older position is an error, never a silent gap.`,
		Example: `  relkey watch orders
  relkey watch orders --position > start
  relkey watch orders --from "$(cat start)"`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from") && from == "" {
				return usageError("the position is empty; leave --from out to start at the present")
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				if position {
					return a.printPosition(ctx, db, args[0])
				}
				return a.printChanges(ctx, db, args[0], from, limit)
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "start after this `POSITION` (default: the present)")
	cmd.Flags().UintVar(&limit, "limit", 0, "stop after `N` changes")
	cmd.Flags().BoolVar(&position, "position", false, "print the present position, and stop")
	cmd.MarkFlagsMutuallyExclusive("position", "from")
	cmd.MarkFlagsMutuallyExclusive("position", "limit")
	return cmd
}

func (a *app) printPosition(ctx context.Context, db *core.DB, table string) error {
	position, err := watch.Position(ctx, db.Catalog(), table)
	if err == nil {
		_, err = a.stdout.Write([]byte(position + "\n"))
	}
	return err
}

// changeLine is a change as watch prints it.
type changeLine struct {
	Kind     string          `json:"kind"`
	Time     time.Time       `json:"time"`
	Old      json.RawMessage `json:"old"`
	New      json.RawMessage `json:"new"`
	Position string          `json:"position"`
}

func (a *app) printChanges(ctx context.Context, db *core.DB, table, from string, limit uint) error {
	out := json.NewEncoder(a.stdout)
	out.SetEscapeHTML(false)
	var printed uint
	for c, err := range watch.Changes(ctx, db.Catalog(), table, from) {
		if ctx.Err() != nil {
			break // An interrupt is the usual way to stop.
		} else if err != nil {
			return err
		}
		line := changeLine{"update", c.Time, rowObject(c.Table, c.Old), rowObject(c.Table, c.New), c.Position}
		if c.Old == nil {
			line.Kind = "insert"
		} else if c.New == nil {
			line.Kind = "delete"
		}
		printed++
		if err := out.Encode(line); err != nil || printed == limit {
			return err
		}
	}
	return nil
}

// rowObject returns a row's declared columns as JSON, or nil for no row.
func rowObject(t *schema.Table, row schema.Row) json.RawMessage {
	if row == nil {
		return nil
	}
	columns := make([]rowtext.Column, t.Visible())
	for i, c := range t.Def.Columns {
		columns[i] = rowtext.Column{Name: c.Name, Type: c.Type}
	}
	return rowtext.Object(columns, row[:len(columns)], rowtext.Options{Stored: true})
}
