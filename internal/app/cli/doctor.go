package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/relkey/relkey/internal/admin/doctor"
	"github.com/relkey/relkey/internal/core"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the server's settings for what could lose data",
		Long: `Checks each primary's version, eviction policy, memory and persistence, this
user's ACL rights, oversized keys and unfinished builds. It prints a remedy for
each finding, and changes no setting. The exit status is 1 if any is a danger.`,
		Example: `  relkey --url redis://localhost:6379 doctor`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.withDB(cmd, a.doctor) },
	}
}

func (a *app) doctor(ctx context.Context, db *core.DB) error {
	findings, err := doctor.Examine(ctx, db.Conn(), db.Space(), db.Catalog())
	var dangers int64
	for _, f := range findings {
		err = cmp.Or(err, a.printLine("%-8s %-12s %s", f.Grade, f.Check, f.Message))
		if f.Remedy != "" {
			err = cmp.Or(err, a.printLine("%21s remedy: %s", "", f.Remedy))
		}
		if f.Grade == doctor.Danger {
			dangers++
		}
	}
	if err == nil && dangers > 0 {
		err = fmt.Errorf("found %s", quantity(dangers, "danger", "dangers"))
	}
	return err
}
