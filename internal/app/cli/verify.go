package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	_ "github.com/relkey/relkey/embedded" // The default URL is a file.
	"github.com/relkey/relkey/internal/admin/verify"
	"github.com/relkey/relkey/internal/core"
	"github.com/relkey/relkey/internal/move/follow"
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
	if err == nil && len(summaries) == 0 {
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
	case err != nil || left == 0:
		return err
	case repair:
		return fmt.Errorf("%s could not be repaired", quantity(left, "problem", "problems"))
	case repairable == 0:
		return fmt.Errorf("found %s", quantity(left, "problem", "problems"))
	default:
		return fmt.Errorf("found %s; --repair can mend %d", quantity(left, "problem", "problems"), repairable)
	}
}

// verifyAgainst is verify --against.
func (a *app) verifyAgainst(ctx context.Context, db *core.DB, source string, tables []string) error {
	results, err := follow.Verify(ctx, db, source, tables, func(line string) error { return a.printLine("%s", line) })
	if err != nil {
		return err
	}
	var differences int64
	for _, r := range results {
		var outcomes []string
		if differences += r.Differences; r.Differences > 0 {
			outcomes = append(outcomes, quantity(r.Differences, "difference", "differences"))
		}
		if r.Moving > 0 {
			outcomes = append(outcomes, fmt.Sprintf("%d changing too fast to compare", r.Moving))
		}
		a.notice("%s: %s, %s", r.Table, countRows(r.Rows), cmp.Or(strings.Join(outcomes, ", "), "same as the source"))
	}
	if differences > 0 {
		return fmt.Errorf("found %s from the source", quantity(differences, "difference", "differences"))
	}
	return nil
}

func (a *app) printProblem(p verify.Problem) error {
	if p.Repaired {
		return a.printLine("%s (repaired)", p)
	}
	return a.printLine("%s", p)
}
