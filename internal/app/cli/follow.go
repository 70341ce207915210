package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow"
	"github.com/relkey/relkey/internal/move/follow/feed"
)

// shortestLease leaves time for a renewal to cross a network.
const shortestLease = 100 * time.Millisecond

type followFlags struct {
	follow.Options
	daemonFlags
	drop bool
}

func (a *app) followCommand() *cobra.Command {
	var f followFlags
	cmd := &cobra.Command{
		Use:   "follow [SOURCE-URL]",
		Short: "Keep tables in step with a live MySQL, MariaDB or PostgreSQL",
		Long: `Copies the database at a mysql:// or postgres:// URL (default: $RELKEY_SOURCE),
then applies its changes until it is stopped. Run again, it goes on where it
was. A second follower stands by and takes over.

If the source lacks a setting or a right, follow prints the statements that mend it.`,
		Example: `  relkey --url redis://localhost follow mysql://app@db/shop
  relkey --url redis://localhost follow postgres://app@db/shop --tables 'order*' --metrics :9187
  relkey --url redis://localhost follow postgres://app@db/shop --drop`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source := append(args, os.Getenv("RELKEY_SOURCE"))[0]
			if source == "" {
				return usageError("name the source's URL, or set RELKEY_SOURCE")
			} else if f.Lease < shortestLease {
				return usageError("--lease takes at least %v", shortestLease)
			}
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error { return a.printFixes(a.follow(ctx, db, source, &f)) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	addFilterFlags(flags, "follow", &f.Filter)
	flags.BoolVar(&f.Replace, "replace", false, "replace tables that exist and are not followed")
	flags.StringVar(&f.Name, "name", "", "the follower's `NAME` (default: the source database's)")
	flags.DurationVar(&f.Lease, "lease", follow.DefaultLease, "the `TIME` after this follower's death at which another may take over")
	f.addFlags(flags)
	flags.BoolVar(&f.drop, "drop", false, "end following: remove the slot and the publication, and keep the tables as ordinary ones")
	return cmd
}

func (a *app) follow(ctx context.Context, db *core.DB, source string, f *followFlags) error {
	f.Log = f.logger(a.stderr)
	follower, err := follow.New(db, source, f.Options)
	if err != nil {
		return err
	}
	if f.drop {
		tables, err := follower.Drop(ctx)
		if err == nil {
			a.notice("no longer following %s; kept %s", follower.Name, quantity(int64(tables), "table", "tables"))
		}
		return err
	}
	stop, err := f.serveMetrics(ctx, follower.Handler(), f.Log)
	if err != nil {
		return err
	}
	defer stop()
	return follower.Run(ctx)
}

// printFixes prints a script that mends the source, if err has one, and returns err.
func (a *app) printFixes(err error) error {
	setup, ok := errors.AsType[*feed.SetupError](err)
	for i := 0; ok && i < len(setup.Problems); i++ {
		p := setup.Problems[i]
		_ = a.printLine("-- %s", strings.Join(strings.Fields(p.What), " ")) // The error says that there are problems.
		for line := range strings.Lines(p.Fix) {
			_ = a.printLine("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	return err
}
