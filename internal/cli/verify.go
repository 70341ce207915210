package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/rowtext"
	"github.com/relkey/relkey/internal/verify"
)

func (a *app) verifyCommand() *cobra.Command {
	var repair bool
	var against string
	cmd := &cobra.Command{
		Use:   "verify [TABLE]...",
		Short: "Check rows against their indexes, and mend them with --repair",
		Long: `Checks the named tables, or all, while others go on writing: every index entry
against its row and back, unique values, foreign keys, stored values, key types
and id counters. It prints one line for each problem.

--repair mends what can be derived from the rows. It never deletes a row or
guesses a value. The exit status is 1 if any damage is left.

--against instead compares followed tables with their source, row by row.`,
		Example: `  relkey verify
  relkey verify login --repair
  relkey verify --against postgres://app@db/shop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withDB(cmd, func(ctx context.Context, db *core.DB) error {
				if cmd.Flags().Changed("against") {
					return a.verifyAgainst(ctx, db, against, args)
				}
				return a.verify(ctx, db, args, repair)
			})
		},
	}
	cmd.Flags().BoolVar(&repair, "repair", false, "mend what can be derived from the rows")
	cmd.Flags().StringVar(&against, "against", "", "compare followed tables with the database at this `URL`")
	cmd.MarkFlagsMutuallyExclusive("repair", "against")
	return cmd
}

func (a *app) verify(ctx context.Context, db *core.DB, tables []string, repair bool) error {
	var left, repairable int64
	o := verify.Options{Repair: repair, Report: func(p verify.Problem) error {
		if !p.Repaired {
			if left++; p.Repairable {
				repairable++
			}
		}
		return a.printProblem(p)
	}}
	summaries, err := verify.Tables(ctx, db.Catalog(), tables, o)
	if err != nil {
		return err
	} else if len(summaries) == 0 {
		a.notice("there are no tables")
	}
	for _, s := range summaries {
		outcome := "ok"
		if s.Problems > 0 {
			outcome = quantity(s.Problems, "problem", "problems")
		}
		if s.Repaired > 0 {
			outcome += fmt.Sprintf(", %d repaired", s.Repaired)
		}
		a.notice("%s: %s, %s", s.Table, countRows(s.Rows), outcome)
	}
	switch {
	case left == 0:
		return nil
	case repair:
		return fmt.Errorf("%s could not be repaired", quantity(left, "problem", "problems"))
	case repairable == 0:
		return fmt.Errorf("found %s", quantity(left, "problem", "problems"))
	default:
		return fmt.Errorf("found %s; --repair can mend %d", quantity(left, "problem", "problems"), repairable)
	}
}

func (a *app) printProblem(p verify.Problem) error {
	if p.Repaired {
		return a.printLine("%s (repaired)", p)
	}
	return a.printLine("%s", p)
}

// printLine prints one line on standard output.
func (a *app) printLine(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, rowtext.Harmless(fmt.Sprintf(format, args...)))
	return err
}

func quantity(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
