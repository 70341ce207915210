package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/admin/draft"
	"github.com/relkey/relkey/internal/admin/keyspace"
	"github.com/relkey/relkey/internal/base/value"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/rowtext"
)

func (a *app) scanCommand() *cobra.Command {
	p := &printer{app: a}
	var filter keyspace.Filter
	var tree, drafts bool
	cmd := &cobra.Command{
		Use:   "scan [PATTERN]",
		Short: "List any keys of the server, fold them into patterns, or draft tables for them",
		Long: `Lists the keys that match a glob, one to a line, by SCAN on every primary. It
sees all keys, whoever wrote them and whatever --namespace says.

--tree folds the names into patterns such as user:<n>:name, each with its type,
number of keys, memory in bytes, and the percentage of keys that have a TTL.

--draft prints CREATE TABLE statements for the hand-made keys, or for those in
--namespace, to correct and give to relkey adopt. It reads a sample of them.`,
		Example: `  relkey scan 'user:*' --type hash
  relkey scan --tree
  relkey scan --draft > schema.sql`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				if filter.Pattern = args[0]; args[0] == "" {
					return usageError("the pattern is empty; leave it out to list all keys")
				}
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				if drafts {
					return a.printDraft(ctx, db, filter)
				}
				if tree {
					return p.printTree(ctx, db, filter)
				}
				return p.printKeys(ctx, db, filter, cmd.Flags().Changed("format"))
			})
		},
	}
	cmd.Flags().StringVar(&filter.Type, "type", "", "list only the keys of this Redis `TYPE`: "+either(keyspace.Types))
	cmd.Flags().BoolVar(&tree, "tree", false, "fold the keys into patterns, with counts, memory and TTL share")
	cmd.Flags().BoolVar(&drafts, "draft", false, "print CREATE TABLE statements that describe the keys, for relkey adopt")
	p.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("draft", "tree")
	cmd.MarkFlagsMutuallyExclusive("draft", "format")
	return cmd
}

func (a *app) printDraft(ctx context.Context, db *core.DB, filter keyspace.Filter) error {
	view, err := db.Catalog().Refresh(ctx)
	if err != nil {
		return err
	}
	drafted, err := draft.Run(ctx, view, db.Space().Prefix(), filter)
	if err != nil {
		return err
	}
	for line := range strings.Lines(drafted.String()) {
		if err := a.printLine("%s", strings.TrimSuffix(line, "\n")); err != nil {
			return err
		}
	}
	return nil
}

func (p *printer) printKeys(ctx context.Context, db *core.DB, filter keyspace.Filter, formatted bool) error {
	out := bufio.NewWriter(p.stdout)
	write, end, abandon := func(name string) error {
		_, err := fmt.Fprintln(out, rowtext.Harmless(name))
		return err
	}, out.Flush, out.Flush
	if formatted {
		w, err := rowtext.New(p.stdout, p.format, reportColumns("key"), p.options)
		if err != nil {
			return err
		}
		write, end, abandon = func(name string) error { return w.Write([]value.Value{value.Text(name)}) }, w.Close, w.Abandon
	}
	for names, err := range keyspace.Scan(ctx, db.Conn(), filter) {
		for i := 0; err == nil && i < len(names); i++ {
			err = write(names[i])
		}
		if err != nil {
			return errors.Join(err, abandon())
		}
	}
	return end()
}

func (p *printer) printTree(ctx context.Context, db *core.DB, filter keyspace.Filter) error {
	var tree keyspace.Tree
	for key, err := range keyspace.Measure(ctx, db.Conn(), filter, nil) {
		if err != nil {
			return err
		}
		tree.Add(key)
	}
	var rows [][]value.Value
	var estimated []string
	for _, b := range tree.Branches() {
		if b.Estimated {
			estimated = append(estimated, b.Pattern)
		}
		// Rounding up keeps a few expiring keys from showing as none.
		share := (100*b.Expiring + b.Keys - 1) / b.Keys
		rows = append(rows, []value.Value{value.Text(b.Pattern), value.Text(b.Type), value.Int(b.Keys), memory(b.Totals), value.Int(share)})
	}
	defer p.noteEstimates(estimated)
	return p.printReport(reportColumns("pattern", "type", "#keys", "#bytes", "#ttl_percent"), rows)
}
